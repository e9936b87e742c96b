"""What the default method saves, and what each of its parts adds. Every figure is from `fewask.compare`.

    python benchmarks/saving.py saving --out OUT     against random, published strategies and scikit-learn
    python benchmarks/saving.py parts --out OUT      each part switched off in turn
    python benchmarks/saving.py unseen --out OUT     the same on sets that shaped few or none of the defaults
    python benchmarks/saving.py cost --out OUT       the default cost: mixed questions against cells and whole items

Each takes [SET ...] [--data DIR] [--seeds N] [--jobs N]. A run that is already in OUT is not repeated.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

import fewask
from fewask.formats import read_split

MAIN = ["emotions", "yeast", "medical", "enron", "banking", "scenes"]
UNSEEN = ["flags", "cal500", "bibtex", "delicious", "eisen_FUN", "goemotions_tree"]
PARTS = {"auto": "auto"} | {
    f"no {part}": f"auto@bayesian({part}=False)" for part in ("smooth", "compete", "tune", "keywords", "names", "echo")
}
PLANS = {
    "saving": (MAIN, ["auto", "masp", "adaptive", "instability", "adaactive"], {}),
    "parts": (MAIN, PARTS, {"reach": 1, "baseline": False}),
    "unseen": (UNSEEN, PARTS, {"reach": 1, "baseline": False, "points": 5}),
    "cost": (
        MAIN,
        {"mixed": "auto", "cells": "auto(questions=cells)", "items": "auto(questions=items)"},
        {"reach": 1, "baseline": False, "cost": "4,1"},
    ),
}
UNSEEN_BUDGETS = {"flags": 90} | dict.fromkeys(UNSEEN[1:], 2000)


def read(folder, name):
    """A pool and its test part, or one set for `compare` to split."""
    if name == "banking":
        path = folder / "nlupp_banking/banking.jsonl"
        return renamed(fewask.read_dataset(path, "labels", text="text", ignore=["fold"]), name)
    if name == "scenes":
        table = pd.read_csv(folder / "miml_scenes/miml_labels_1.csv", index_col=0)
        paths = [folder / "miml_scenes/images" / file for file in table.index]
        return fewask.Dataset(paths, table.to_numpy(), fewask.Labels(list(table)), name)
    if name == "goemotions_tree":
        return tuple(emotion_tree(folder / "goemotions", *part) for part in (("train", 4000), ("test", 2000)))
    if name == "cal500":
        return fewask.read_dataset(folder / "mulan/cal500/cal500.arff")
    stem = folder / "clus/eisen_FUN." if name == "eisen_FUN" else folder / "mulan" / name / f"{name}-"
    return tuple(renamed(part, name) for part in read_split(f"{stem}train.arff", f"{stem}test.arff"))


def renamed(data, name):
    return fewask.Dataset(data.items, data.truth, data.labels, name)


def emotion_tree(folder, part, count):
    """The first comments of a part, with each emotion under its Ekman group."""
    names = (folder / "emotions.txt").read_text().split()
    groups = json.loads((folder / "ekman_mapping.json").read_text())
    labels = fewask.Labels([*names, *groups], {name: group for group, members in groups.items() for name in members})
    rows = [line.split("\t") for line in (folder / f"{part}.tsv").read_text(encoding="utf-8").split("\n")[:count]]
    truth = np.zeros((count, len(labels)))
    for row, (_, numbers, _) in zip(truth, rows, strict=True):
        row[list(map(int, numbers.split(",")))] = 1
    return fewask.Dataset([row[0] for row in rows], truth @ labels.ancestors > 0, labels, "goemotions_tree")


def applicable(strategies, data):
    """Without the parts that this set does not use."""
    items = (data[0] if isinstance(data, tuple) else data).items
    named = isinstance(items, list)
    counts = isinstance(items[0], str) if named else not isinstance(items, np.ndarray | pd.DataFrame)
    unused = ["no names", "no echo"] * (not named) + ["no keywords"] * (not counts)
    return {name: spec for name, spec in strategies.items() if name not in unused}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plan", choices=PLANS)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names, strategies, settings = PLANS[options.plan]
    sets = {name: read(options.data, name) for name in options.sets or names}
    settings |= {"seeds": options.seeds, "jobs": options.jobs, "out": options.out}
    if options.plan in ("saving", "cost"):
        print(fewask.compare(list(sets.values()), strategies, **settings).summary.round(3).to_string())
        return
    areas = []
    for name, data in sets.items():
        budget = UNSEEN_BUDGETS.get(name, "10%")
        areas.append(fewask.compare([data], applicable(strategies, data), budget=budget, **settings).summary)
        print(areas[-1].pivot(index="set", columns="strategy", values="area").round(3).to_string(), flush=True)
    print(pd.concat(areas).pivot(index="strategy", columns="set", values="area").round(3).to_string())


if __name__ == "__main__":
    main()
