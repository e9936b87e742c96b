"""The protocol of the instability paper (He, Xie and Huang 2022), and which of its claims hold.

    python benchmarks/instability.py logistic --data DIR --out OUT [--jobs N]
    python benchmarks/instability.py lenet --data DIR --out OUT --device cuda --jobs N

Single-label sets, 70/30 splits, 5 repeats, accuracy curves. Logistic regression starts from 5% of the pool and asks
200 items one at a time. LeNet-5 starts from 245 images and asks 500 in batches of 10. A pool that is smaller than the
budget is asked to its end. OUT gets the curves, as a report and as CSV.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import datasets

import fewask

RIVALS = ["random", "least_confidence", "entropy"]
WINDOWS = {f"window {n}": f"instability(window={n})" for n in (2, 3, 5)}
DISTANCES = {f"{name}, window 3": f"instability(distance={name})" for name in ("kl", "js")}
LENET = "lenet(optimizer=sgd, rate=0.01, batch=64, fall=0.1, fall_every=50, steps=100, round_steps=60)"
PROTOCOLS = {
    "logistic": {"learner": "logistic", "start": "5%", "batch": 1, "budget": 200, "points": 40},
    "lenet": {"learner": LENET, "start": 245, "batch": 10, "budget": 500, "points": 10},
}


def classes(name, items, target):
    kinds, codes = np.unique(target, return_inverse=True)
    labels = fewask.Labels([str(kind) for kind in kinds], single=True)
    return fewask.Dataset(np.asarray(items, np.float32), np.eye(len(kinds))[codes], labels, name)


def logistic_sets(folder):
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield classes(name, *getattr(datasets, f"load_{name}")(return_X_y=True))
    thyroid = np.loadtxt(folder / "new_thyroid/new-thyroid.data", delimiter=",", skiprows=1)
    yield classes("new_thyroid", thyroid[:, 1:], thyroid[:, 0])
    musk = np.loadtxt(folder / "clean1/clean1.data", delimiter=",", usecols=range(2, 169))
    yield classes("clean1", musk[:, :-1], musk[:, -1])


def lenet_sets(folder):
    digits = pd.read_csv(folder / "mnist5k/mnist_5k.csv.gz", header=None).to_numpy()
    yield classes("mnist", digits[:, :-1], digits[:, -1])
    with np.load(folder / "fashion_mnist10k/fashion_mnist_10k.npz") as fashion:
        yield classes("fashion_mnist", fashion["X"], fashion["y"])


def verdicts(areas, first, second):
    """On how many sets `first` has the higher mean, and wins, ties and losses by a paired t-test at 5%."""
    gaps = (areas[first] - areas[second]).groupby("set")
    sure = gaps.apply(lambda gap: gap.std() > 0 and stats.ttest_1samp(gap, 0).pvalue < 0.05)
    wins, losses = (sure & (gaps.mean() > 0)).sum(), (sure & (gaps.mean() < 0)).sum()
    return f"ahead on {(gaps.mean() > 0).sum()} of {len(sure)}; {wins}/{len(sure) - wins - losses}/{losses}"


def main(options):
    sets = list({"logistic": logistic_sets, "lenet": lenet_sets}[options.model](options.data))
    sets = [data for data in sets if not options.sets or data.name in options.sets]
    strategies = {name: name for name in RIVALS} | WINDOWS | (DISTANCES if options.model == "logistic" else {})
    changes = {name: value for name in ("learner", "budget") if (value := getattr(options, name))}
    settings = {"seeds": options.seeds, "out": options.out, "jobs": options.jobs, "device": options.device}
    protocol = PROTOCOLS[options.model] | changes
    runs = fewask.compare(sets, strategies, cost="items", baseline=False, reach=1, **protocol, **settings).runs
    areas = runs.drop_duplicates(["set", "seed", "strategy", "cost"]).pivot_table(
        "accuracy", ["set", "seed"], "strategy"
    )
    print("Mean accuracy along the curve")
    print(areas.groupby("set").mean()[list(strategies)].T.round(4).to_string())
    print("\nSets with the higher mean; wins/ties/losses by a paired t-test at 5%")
    ours, against = [name for name in strategies if name not in RIVALS], [*RIVALS, "window 5"]
    print(pd.DataFrame({b: {a: verdicts(areas, a, b) for a in ours if a != b} for b in against}).fillna("").to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=PROTOCOLS)
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--out", type=Path)
    parser.add_argument("--sets", nargs="*", help="only the sets with these names")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--budget", type=int, help="items to ask, if not the paper's")
    parser.add_argument("--learner", help="a learner with its settings, if not the paper's")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    main(parser.parse_args())
