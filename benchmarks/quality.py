"""Whether fewask's account of its own labels holds. Every run is a whole project with a seed of its own.

coverage     how often the audit's 95% interval holds the true score, and how wide it is
finish       how often a target that is reported as met is met, and what that costs
calibration  the error of the probabilities, against logistic regression on the same answers
noise        with 10% of answers flipped: the saving, and `review` against cleanlab (which must be installed)
"""

import argparse
import multiprocessing
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from quality_sets import ANSWERS, NAMES, answer, read, scores
from scipy import stats
from sklearn.metrics import average_precision_score

import fewask
from fewask.experiments.answerers import Crowd
from fewask.experiments.baseline import LEARNERS, _vectors, logistic
from fewask.experiments.protocol import row_costs
from fewask.features.featurize import featurize

PLANS = (
    (ANSWERS, 1000, 0.2),
    (ANSWERS, 600, 0.1),
    (fewask.Cost(), 3000, 0.1),
    (ANSWERS, 2000, 0.1),
    (fewask.Cost(read=1, decide=0), 100, 0.25),
)
"""The cost, budget and audit share of the coverage projects, taken in turn."""
SHARES = (0.02, 0.05, 0.1)
NOISE = 0.1
parts = cache(read)


def start(options, name, seed, cost=ANSWERS, **settings):
    pool, _ = parts(options.data, name)
    settings |= {
        "cost": cost,
        "seed": seed,
        "device": options.device,
        "learner": options.learner,
        "strategy": options.strategy,
    }
    return pool, fewask.Project(pool.items, pool.labels, **settings)


def coverage(options, name, seed):
    cost, budget, share = PLANS[seed % len(PLANS)]
    pool, project = start(options, name, seed, cost, audit=share)
    answer(project, pool, budget, growth=0.35)
    quality, decided = project.quality(), project.predict()
    truth, row = scores(decided, pool.truth), {"audit": quality["audit_answers"], "number": bool(quality["f1"])}
    if not quality["f1"]:
        return [row]
    row |= {measure: quality[measure]["low"] <= true <= quality[measure]["high"] for measure, true in truth.items()}
    row |= {"error": quality["f1"]["value"] - truth["f1"], "width": quality["f1"]["high"] - quality["f1"]["low"]}
    held = [
        one["f1"]["low"] <= scores(decided[:, label], pool.truth[:, label])["f1"] <= one["f1"]["high"]
        for one in quality["by_label"]
        if pool.truth[:, (label := pool.labels.index(one["name"]))].any()
    ]
    row["by_label"] = np.mean(held) if held else np.nan
    if cost == ANSWERS and row["audit"] >= 190:
        row["against_simple"] = row["width"] / simple_width(decided, pool.truth, row["audit"])
    promised = quality["gains"][-1]["f1"] - quality["f1"]["value"]
    if seed % len(PLANS) == 1 and seed < options.first + 2 * len(PLANS):
        answer(project, pool, budget + 1000, growth=0.35)
        row |= {"promised": promised, "gained": scores(project.predict(), pool.truth)["f1"] - truth["f1"]}
    return [row]


def simple_width(decided, truth, count):
    """The mean width of the 95% interval from a simple random sample of as many cells.

    F1 is 2J / (1 + J), where J is the share of hits among the cells that are not true noes. J gets Wilson's interval.
    """
    hit, wrong = (decided & (truth == 1)).mean(), (decided != (truth == 1)).mean()
    hits, wrongs, _ = np.random.default_rng(0).multinomial(count, [hit, wrong, 1 - hit - wrong], 2000).T
    z, trials = stats.norm.ppf(0.975), hits + wrongs
    half = z * np.sqrt(hits * wrongs / trials.clip(1) + z**2 / 4)
    low, high = ((hits + z**2 / 2 + side * half) / (trials + z**2) for side in (-1, 1))
    return np.mean(2 * high / (1 + high) - 2 * low / (1 + low))


def finish(options, name, seed):
    rows = []
    for target in options.targets:
        pool, project = start(options, name, seed, options.cost)
        project.finish(target)
        everything = row_costs(pool, options.cost).sum()
        answer(project, pool, 3 * everything, growth=0.1)
        summary, f1 = project.summary(), scores(project.predict(), pool.truth)["f1"]
        row = {"at": target, "stopped": summary["target"]["met"], "met": f1 >= target, "true_f1": f1}
        rows.append(row | {"cost": project.spent / everything, "of_it_audit": summary["quality"]["cost_share"]})
    return rows


@cache
def vectors(data, name):
    pool, test = parts(data, name)
    featurizer, features = featurize(pool.items, pool.labels, seed=0, device="cpu")
    return _vectors(features), _vectors(featurizer.transform(test.items))


def calibration_error(proba, truth):
    """The mean gap between probability and share of yeses, in 15 bins of equal width (Naeini et al. 2015)."""
    bins = np.minimum(proba * 15, 14).astype(int).ravel()
    return np.abs(np.bincount(bins, (proba - truth).ravel())).sum() / truth.size


def calibration(options, name, seed):
    (pool, project), (_, test), (x, new) = (
        start(options, name, seed),
        parts(options.data, name),
        vectors(options.data, name),
    )
    answer(project, pool, 0.05 * row_costs(pool, ANSWERS).sum())
    found = {"ours": project.predict_proba(test.items)}
    for strength in (1, 30):
        found[f"C={strength}"] = pool.labels.cohere(logistic(x, project.known(), seed, C=strength)(new))
    row = {f"ece {who}": calibration_error(proba, test.truth) for who, proba in found.items()}
    return [row | {f"brier {who}": np.mean((proba - test.truth) ** 2) for who, proba in found.items()}]


def average_precisions(truth, proba):
    present = truth.any(axis=0)
    return [average_precision_score(truth[:, present], proba[:, present], average=a) for a in ("micro", "macro")]


def noise(options, name, seed):
    """The saving is how many times more the better of two logistic regressions spends to reach our score."""
    (pool, project), (_, test), (x, new) = (
        start(options, name, seed),
        parts(options.data, name),
        vectors(options.data, name),
    )
    costs, ours = row_costs(pool, ANSWERS), []
    for share in SHARES:
        answer(project, pool, share * costs.sum(), NOISE, seed, growth=0.1)
        ours.append(average_precisions(test.truth, project.predict_proba(test.items)))
    order, grid = np.random.default_rng(seed).permutation(len(pool)), np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1])
    said = Crowd(pool, {"person": NOISE}, seed=seed).rows(order)
    rivals = (LEARNERS["logistic"], lambda x, y, seed: logistic(x, y, seed, C=3))
    curve = [
        np.max([average_precisions(test.truth, fit(x[order[:n]], said[:n], seed)(new)) for fit in rivals], axis=0)
        for n in np.ceil(grid * len(pool)).astype(int)
    ]
    curve = np.maximum.accumulate(curve) + 1e-9 * grid[:, None]
    savings = [
        np.exp(np.interp(score, curve[:, metric], np.log(grid))) / share
        for share, point in zip(SHARES, ours, strict=True)
        for metric, score in enumerate(point)
    ]
    return [{"saving": stats.gmean(savings)} | flips_found(project, pool, x, seed)]


def flips_found(project, pool, x, seed):
    """The average precision with which each ranks the wrong answers first."""
    from cleanlab.rank import get_label_quality_scores

    known, given = project.known(), project.origins() == 2
    ours, proba = np.zeros(known.shape), np.zeros((2, *known.shape))
    for doubt in project.review(int(given.sum())):
        ours[doubt.item, pool.labels.index(doubt.label)] = doubt.wrong
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(given.any(axis=1)))
    for fold in np.array_split(rows, 5):
        rest = np.setdiff1d(rows, fold)
        for at, strength in enumerate((3, 30)):
            proba[at, fold] = logistic(x[rest], known[rest], seed, C=strength)(x[fold])
    said, flipped = known[given].astype(int), (known != pool.truth)[given]
    theirs = [1 - get_label_quality_scores(said, np.c_[1 - p[given], p[given]]) for p in proba]
    best = max(average_precision_score(flipped, doubt) for doubt in theirs)
    return {"flipped": flipped.mean(), "review": average_precision_score(flipped, ours[given]), "cleanlab": best}


TASKS = {task.__name__: task for task in (coverage, finish, calibration, noise)}


def run(job):
    options, name, seed = job
    return [{"set": name, "seed": seed} | row for row in TASKS[options.task](options, name, seed)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("sets", nargs="*", metavar="SET[:RUNS]", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--runs", type=int, default=1, help="for each set that names no number")
    parser.add_argument("--first", type=int, default=100, help="the first seed")
    parser.add_argument("--targets", type=float, nargs="+", default=(0.9, 0.95))
    parser.add_argument("--cost", type=lambda text: fewask.Cost(*map(float, text.split(","))), default=ANSWERS)
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a CSV file of the runs, written as they finish")
    options = parser.parse_args()
    counts = {name: int(runs or options.runs) for name, _, runs in (each.partition(":") for each in options.sets)}
    if options.data is None or counts.keys() - set(NAMES):
        parser.error(f"give --data DIR, and sets from: {', '.join(NAMES)}")
    jobs = [
        (options, name, options.first + n) for n in range(max(counts.values())) for name in counts if n < counts[name]
    ]
    rows = []
    with multiprocessing.get_context("spawn").Pool(options.jobs, torch.set_num_threads, (1,)) as workers:
        for found in workers.imap_unordered(run, jobs):
            rows += found
            if options.out:
                pd.DataFrame(rows).to_csv(options.out, index=False)
    show(pd.DataFrame(rows))


def show(runs):
    """Means by set, and over all runs."""
    runs = runs.drop(columns="seed")
    keys = ["at", "set"] if "at" in runs else ["set"]
    groups = (
        pd.concat([runs, runs.assign(set="~all")]).astype(dict.fromkeys(runs.columns.drop("set"), float)).groupby(keys)
    )
    print(groups.mean().assign(runs=groups.size()).round(3).to_string())
    if "saving" in runs:
        print(f"Geometric mean of the savings: {stats.gmean(runs.groupby('set').saving.agg(stats.gmean)):.2f}")
    if "number" in runs:
        print(f"The most audit answers without a number: {runs.audit[~runs.number.astype(bool)].max()}")


if __name__ == "__main__":
    main()
