"""With all labels known: each learner against the best published figure.

    python benchmarks/published.py [SET ...] [--data DIR] [--device cuda] [--jobs 16]

Each learner's settings, the threshold, and the choice among the learners and their averages are made on the training
part alone: by five-fold validation, or on one fifth of a set of over 3,000 items. The test part is only scored.
Flat sets: micro-F1, against the best of 28 methods in Bogatinovski et al. 2022 (their splits may differ).
Taxonomies: micro average precision, against C-HMCNN (Giunchiglia and Lukasiewicz 2020).
"""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
from full_sets import MULAN, SETS, STRONG, folds, parse, pooled, staged, stages, workers

import fewask
from fewask.learners.registry import make_learner
from fewask.quality.ranking import threshold_curves

PUBLISHED = {
    **dict(zip(MULAN, (0.719, 0.682, 0.777, 0.813, 0.610, 0.457, 0.369), strict=True)),
    "eisen_FUN": 0.306,
    "derisi_FUN": 0.195,
    "eisen_GO": 0.455,
    "Enron_corr": 0.756,
    "ImCLEF07A": 0.956,
}
SETTINGS = {
    "network": [
        {"shared": shared, "scale": scale, "input_dropout": inputs, "dropout": 0.5}
        for shared, scale, inputs in [
            ((1024,), "standard", 0.2),
            ((1024,), "standard", 0.5),
            ((1024,), "minmax", 0.3),
            ((1024, 1024), "standard", 0.05),
            ((1024, 1024), "standard", 0.3),
        ]
    ],
    "forest": [{"leaf": 1}, {"leaf": 4}, {"leaf": 2, "features": 0.3}],
    "bayesian": [{}],
}
FOLDS = 5
FINAL_SEEDS = {"network": 5, "forest": 16, "bayesian": 1}
"""The final prediction is the mean over so many seeds. One seed of the forest has 25 trees."""


class Forest(fewask.BayesianClassifier):
    """The `forest` learner behind the same estimator interface."""

    settings = None

    def _learner(self):
        return make_learner(f"forest(trees=25, {', '.join(f'{k}={v}' for k, v in self.settings.items())})")


def predict(name, learner, settings, runs, seed, fold, device):
    """Probabilities for a fold's validation rows, or else for the test part; for the network, after each run."""
    train, held = SETS[name]
    if fold is not None:
        train, held = train.take(fold[0]), train.take(fold[1])
    common = {"labels": train.labels, "random_state": seed, "device": device}
    if learner == "network":
        model = fewask.SerialParallelClassifier(loss="cross_entropy", **STRONG, **settings, **common)
        return staged(model, train, held.items, runs)[0 if fold else -1 :]
    model = Forest(**common) if learner == "forest" else fewask.BayesianClassifier(**common)
    model.settings = settings
    return [model.fit(train.items, train.truth).predict_proba(held.items)]


def tuned(name, learner, pool, options):
    """The learner's best settings by validation, with its probabilities for the validation rows and the test part."""
    train, _ = SETS[name]
    splits, runs = validation(train), stages(train, options)
    seeds = range(3 if learner == "forest" else 1)

    def start(settings, runs, seed, fold):
        return pool.apply_async(predict, (name, learner, settings, runs, seed, fold, options.device))

    # Trying three tenths of the features at every split is too slow on a large, wide table.
    tried = [s for s in SETTINGS[learner] if "features" not in s or np.prod(train.items.shape) < 2_000_000]
    jobs = [[[start(settings, runs, seed, fold) for seed in seeds] for fold in splits] for settings in tried]
    best = (-1,)
    for settings, by_fold in zip(tried, jobs, strict=True):
        by_run = np.concatenate([np.mean([job.get() for job in by_seed], axis=0) for by_seed in by_fold], axis=1)
        for count, proba in enumerate(by_run, start=1):
            best = max(best, (validated(name, proba), settings, count, proba), key=lambda entry: entry[0])
    _, settings, count, proba = best
    final = [start(settings, runs[:count], seed, None) for seed in range(FINAL_SEEDS[learner])]
    described = settings | ({"steps": sum(runs[:count])} if learner == "network" else {})
    return described, proba, sum(job.get()[-1] for job in final) / len(final)


def validation(train):
    return folds(len(train), FOLDS if len(train) < 3000 else 1)


def validation_truth(name):
    train, _ = SETS[name]
    return train.truth[np.concatenate([held for _, held in validation(train)])]


def validated(name, proba):
    ranked = pooled(SETS[name][0].labels, validation_truth(name), proba)
    return (ranked.peak_f1 if name in MULAN else ranked.average_precision)[0]


def tested(name, validation_proba, proba):
    _, test = SETS[name]
    if name not in MULAN:
        return pooled(test.labels, test.truth, proba).average_precision[0]
    curve = threshold_curves(validation_truth(name), validation_proba, points=400)
    # The middle of the cuts that are nearly the best is steadier than the very best.
    decided = proba >= np.median(curve["threshold"][curve["f1"] >= curve["f1"].max() - 0.005])
    return 2 * (decided & (test.truth == 1)).sum() / (decided.sum() + (test.truth == 1).sum())


def report(name, pool, options, began):
    with ThreadPoolExecutor(3) as threads:
        results = threads.map(lambda learner: tuned(name, learner, pool, options), options.learners)
        results = dict(zip(options.learners, results, strict=True))
    rows = {}
    for mix in (mix for size in (1, 2, 3) for mix in combinations(results, size)):
        valid, test = (np.mean([results[learner][part] for learner in mix], axis=0) for part in (1, 2))
        rows[mix] = validated(name, valid), tested(name, valid, test)
    chosen = max(rows, key=lambda mix: rows[mix][0])
    lines = [f"{name}: {'+'.join(chosen)} {rows[chosen][1]:.3f}, published {PUBLISHED[name]:.3f}"]
    lines[0] += f" ({rows[chosen][1] - PUBLISHED[name]:+.3f})  [{time.perf_counter() - began:.0f} s]"
    for mix, (valid, test) in rows.items():
        settings = results[mix[0]][0] if len(mix) == 1 else ""
        lines.append(f"  {'+'.join(mix):24} validation {valid:.3f}  test {test:.3f}  {settings}")
    print("\n".join(lines), flush=True)


def arguments(parser):
    parser.add_argument("--learners", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--quick", action="store_true", help="one fold, the first settings only, and few seeds")


if __name__ == "__main__":
    began = time.perf_counter()
    options = parse(__doc__, PUBLISHED, arguments)
    if options.quick:
        SETTINGS = {learner: settings[:1] for learner, settings in SETTINGS.items()}
        FOLDS, FINAL_SEEDS = 1, {"network": 1, "forest": 4, "bayesian": 1}
    with workers(options) as pool, ThreadPoolExecutor(2) as sets:
        list(sets.map(lambda name: report(name, pool, options, began), options.sets))
