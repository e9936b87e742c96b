"""The ten pools that the quality benchmarks share, and simulated people to answer about them."""

import csv
from dataclasses import replace

import numpy as np

import fewask
from fewask.experiments.answerers import Crowd

TABLES = ("emotions", "yeast", "medical", "enron")
NAMES = (*TABLES, "imclef", "banking", "goemotions", "brighter", "hallmarks", "photos")
ANSWERS = fewask.Cost(read=0, decide=1)


def read(data, name):
    """The pool, and a test part."""
    if name in TABLES:
        return fewask.read_split(*(data / "mulan" / name / f"{name}-{part}.arff" for part in ("train", "test")))
    if name == "imclef":
        pool, test = fewask.read_split(*(data / "clus" / f"ImCLEF07A_{part}.arff" for part in ("Train", "Test")))
        return _shuffled(pool, 3000), test
    if name == "goemotions":
        return _goemotions(data, "train", 4000), _goemotions(data, "test", 2000)
    if name == "brighter":
        parts = (data / "brighter_zh" / f"{part}.csv" for part in ("train", "test"))
        pool, test = fewask.read_split(*parts, labels="anger:surprise", text="text", id="id")
        return _shuffled(pool, 2000), _shuffled(test, 1000)
    if name == "banking":
        whole = fewask.read_dataset(data / "nlupp_banking/banking.jsonl", "labels", text="text", group="fold")
        held = whole.groups.astype(int) % 4 == 0
        return whole.take(np.flatnonzero(~held)), whole.take(np.flatnonzero(held))
    if name == "hallmarks":
        whole = fewask.read_dataset(data / "hallmarks_of_cancer/abstracts.jsonl", "labels", text="text")
        if hasattr(whole.items, "columns"):
            whole = replace(whole, items=whole.items["text"].tolist())
        size = 1300
    else:
        with (data / "miml_scenes/miml_labels_1.csv").open() as file:
            header, *rows = csv.reader(file)
        paths = [data / "miml_scenes/images" / row[0] for row in rows]
        whole, size = fewask.Dataset(paths, np.array([row[1:] for row in rows], float), fewask.Labels(header[1:])), 1400
    whole = _shuffled(whole)
    return whole.take(np.arange(size)), whole.take(np.arange(size, len(whole)))


def _shuffled(part, most=None):
    return part.take(np.random.default_rng(0).permutation(len(part))[:most])


def _goemotions(data, part, most):
    """Its files have no header, and give each label as a line number of another file."""
    names = (data / "goemotions/emotions.txt").read_text().split()
    rows = [line.split("\t") for line in (data / f"goemotions/{part}.tsv").read_text("utf-8").split("\n")[:most]]
    truth = [[str(label) in row[1].split(",") for label in range(len(names))] for row in rows]
    return fewask.Dataset([row[0] for row in rows], np.array(truth), fewask.Labels(names))


def answer(project, pool, budget, noise=0.0, seed=0, growth=0.2):
    """Ask and tell until `budget` is spent or the questions stop, in rounds that add `growth` to what is spent."""
    crowd = Crowd(pool, {"person": noise}, seed=seed)
    while questions := project.ask(min(budget - project.spent, max(50, growth * project.spent)), fill=True):
        project.tell_many(reply for question in questions for reply in crowd.answer(question))
        if project.spent >= budget:
            break


def scores(decided, truth):
    hits, taken, true = (decided & (truth == 1)).sum(), decided.sum(), (truth == 1).sum()
    return {"f1": 2 * hits / (taken + true), "precision": hits / max(taken, 1), "recall": hits / true}
