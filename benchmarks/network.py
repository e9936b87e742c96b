"""The speed and size of MASP's parts and of the ready-made learners.

python benchmarks/network.py speed      the network against one module a label, on a tenth of the cells
python benchmarks/network.py linear     `logistic` and `svm` against one scikit-learn model a label
python benchmarks/network.py density    time and peak memory of ranking 100,000 x 100
python benchmarks/network.py masp       `masp` with a tenth of the answers
python benchmarks/network.py pictures   LeNet-5 and ResNet-18 on 1,000 MNIST digits
"""

import argparse
import os
import resource
import time
from pathlib import Path

import numpy as np
import torch
from full_sets import read
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from torch import nn

import fewask
from fewask.features.tables import TableFeaturizer
from fewask.learners.registry import make_learner
from fewask.measures.density import density_ranking

SETS = ("yeast", "medical", "enron", "bibtex")


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def plain_network(x, truth, steps, device):
    """One module a label, with every head run on every answered row."""
    rows = ~np.isnan(truth).all(axis=1)
    inputs, truth = torch.tensor(x[rows], device=device), torch.tensor(truth[rows], device=device)
    known, target = ~truth.isnan()[..., None], torch.stack([1 - truth, truth], dim=2).nan_to_num()
    shared = nn.Sequential(nn.Linear(x.shape[1], 64), nn.ReLU())
    heads = [nn.Sequential(nn.Linear(64, 12), nn.Sigmoid(), nn.Linear(12, 2), nn.Sigmoid()) for _ in truth.T]
    adam = torch.optim.Adam(nn.ModuleList([shared, *heads]).to(device).parameters(), lr=0.01)
    for _ in range(steps):
        adam.zero_grad()
        code = shared(inputs)
        loss = ((torch.stack([head(code) for head in heads], dim=1) - target) * known).square().mean()
        loss.backward()
        adam.step()
    return loss.item()


def speed(options):
    plain_network(np.ones((2, 2), np.float32), np.ones((2, 2), np.float32), 1, options.device)  # first use is slow
    model, ratios = fewask.SerialParallelClassifier(steps=options.steps, tol=None, device=options.device), []
    for name in SETS:
        train, _ = read(options.data, name)
        x = np.float32(train.items.toarray() if sparse.issparse(train.items) else train.items)
        x = (x - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-9)
        truth = np.where(np.random.default_rng(0).random(train.truth.shape) < 0.1, train.truth, np.nan)
        ours, plain = seconds(model.fit, x, truth), seconds(plain_network, x, truth, options.steps, options.device)
        ratios.append(plain / ours)
        print(f"{name:8} {ours:.2f} s against {plain:.2f} s: {plain / ours:.1f}x")
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.1f}x")


def started(spec, items, labels, device):
    learner, features = make_learner(spec), TableFeaturizer.fit(items).transform(items)
    learner.start(features, labels, 0, torch.device(device))
    return learner, features


def linear(options):
    def one_a_label(estimator, x, truth):
        return [estimator.fit(x, column) for column in truth.T if column.std()]

    for name in SETS:
        train, _ = read(options.data, name)
        rows = np.random.default_rng(0).permutation(len(train))[:300]
        for spec, estimator in (("logistic", LogisticRegression(C=10)), ("svm", LinearSVC())):
            learner, features = started(spec, train.items, train.labels, "cpu")
            x = features.vectors(rows)
            if sparse.issparse(x):
                x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
            ours = min(seconds(learner.fit, rows, train.truth[rows]) for _ in range(3))
            theirs = min(seconds(one_a_label, estimator, x, train.truth[rows]) for _ in range(3))
            print(f"{name:8} {spec:8} {1000 * ours:.1f} ms against {1000 * theirs:.1f} ms: {theirs / ours:.1f}x")


def density(options):
    rng = np.random.default_rng(0)
    cluster = rng.integers(50, size=options.items)
    x = rng.standard_normal((options.items, 100), np.float32) + rng.standard_normal((50, 100), np.float32)[cluster]
    began = time.perf_counter()
    ranking = density_ranking(x, 0.01, rng)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{time.perf_counter() - began:.1f} s, peak of the process {peak:.2f} GB")
    print(f"the first 50 items cover {len(set(cluster[ranking[:50]]))} of the 50 clusters")


def masp(options):
    for name in ("emotions", "yeast", "medical", "enron"):
        settings = {"strategy": options.strategy, "budget": "10%", "against": (), "device": options.device}
        train, test = read(options.data, name)
        runs = [fewask.simulate(train, test, seed=seed, **settings).scores for seed in range(options.seeds)]
        columns = {key: [run[key] for run in runs] for key in ("micro_f1", "peak_f1", "micro_ap", "macro_ap")}
        print(f"{name:8}", *(f"{key} {np.mean(v):.3f} ± {np.std(v):.3f}" for key, v in columns.items()), sep="  ")


def pictures(options):
    table = np.loadtxt(options.data / "mnist5k" / "mnist_5k.csv.gz", np.float32, delimiter=",")
    table = np.random.default_rng(0).permutation(table)[:2000]
    digits, labels = table[:, -1].astype(int), fewask.Labels(list("0123456789"), single=True)
    for name in ("lenet", "resnet"):
        learner, features = started(f"{name}(steps={options.steps})", table[:, :-1], labels, options.device)
        began = time.perf_counter()
        model = learner.fit(np.arange(1000), np.eye(10, dtype=np.float32)[digits[:1000]])
        right = model.proba(features, np.arange(1000, 2000)).argmax(axis=1) == digits[1000:]
        print(f"{name:6} accuracy {right.mean():.3f} on 1,000 other digits, {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, linear, density, masp, pictures)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--strategy", default="masp")
    options = parser.parse_args()
    if options.data is None and options.part != "density":
        parser.error("give --data DIR")
    parts[options.part](options)
