"""The fully labelled sets that published.py and champ.py share, and their pool of worker processes."""

import argparse
import multiprocessing
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fewask.formats import read_dataset, read_split
from fewask.quality.ranking import ranking

MULAN = ("emotions", "yeast", "flags", "medical", "enron", "bibtex", "delicious")
CLUS = {
    "eisen_FUN": ("eisen_FUN.train", "eisen_FUN.test", "eisen_FUN.valid"),
    "derisi_FUN": ("derisi_FUN.train", "derisi_FUN.test", "derisi_FUN.valid"),
    "eisen_GO": ("eisen_GO.train", "eisen_GO.test", "eisen_GO.valid"),
    "Enron_corr": ("Enron_corr_trainvalid", "Enron_corr_test"),
    "ImCLEF07A": ("ImCLEF07A_Train", "ImCLEF07A_Test"),
}
GO_ROOTS = ("GO0003674", "GO0005575", "GO0008150")
STRONG = {"head": (), "activations": "relu", "rate": 0.001, "batch": 128, "averaging": 0.99, "tol": None}
"""The network's settings for fully labelled data."""
STAGES = (100, 100, 200, 400, 800, 1600, 3200, 6400)
"""Training is looked at after each of these runs of steps."""
SETS = {}
"""By name: the training part and the test part. Workers inherit it."""


def parse(description, names, more=lambda parser: None):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(names))
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--stages", type=int, default=len(STAGES), help="try fewer lengths of training")
    more(parser)
    options = parser.parse_args()
    if options.data is None or set(options.sets) - set(names):
        parser.error(f"give --data DIR, and sets from: {', '.join(names)}")
    options.sets = options.sets or list(names)
    return options


def read(data, name):
    """The training part, with any validation file joined to it, and the test part."""
    if name in MULAN:
        return read_split(*(data / "mulan" / name / f"{name}-{part}.arff" for part in ("train", "test")))
    first, second, *valid = (data / "clus" / f"{stem}.arff" for stem in CLUS[name])
    train, test = read_split(first, second)
    for part in (read_dataset(path, like=train) for path in valid):
        train = replace(train, items=np.r_[train.items, part.items], truth=np.r_[train.truth, part.truth])
    return train, test


def workers(options):
    SETS.update({name: read(options.data, name) for name in options.sets})
    return multiprocessing.get_context("fork").Pool(options.jobs, torch.set_num_threads, (1,))


def stages(train, options):
    """Small sets stop at 3,200 steps, which is hundreds of passes."""
    return STAGES[: min(options.stages, 6 if len(train) < 3000 else 8)]


def folds(count, most):
    """Pairs of rows to fit and rows to validate on: `most` of five folds."""
    parts = np.array_split(np.random.default_rng(0).permutation(count), 5)[:most]
    return [(np.setdiff1d(np.arange(count), part), part) for part in parts]


def pooled(labels, truth, proba):
    """The ranking of all cells together. The Gene Ontology's three roots, which always apply, are left out."""
    kept = ~np.isin(labels.names, GO_ROOTS)
    return ranking(truth[:, kept].reshape(-1, 1), proba[:, kept].reshape(-1, 1))


def staged(model, train, items, runs):
    """The probabilities for `items` after each run of steps."""
    model.set_params(warm_start=True)
    return [model.set_params(steps=steps).fit(train.items, train.truth).predict_proba(items) for steps in runs]
