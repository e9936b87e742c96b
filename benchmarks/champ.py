"""CHAMP against cross-entropy on the five Clus sets, with the same network and seeds.

    python benchmarks/champ.py [SET ...] [--data DIR] [--device cuda] [--jobs 16] [--seeds 5] [--betas 0.2 2]

The length of training is chosen for cross-entropy, on a fifth of the training part, and all losses then use it.
AUPRC is micro average precision. Severity is the mean distance from a false yes to the nearest true label, over the
taxonomy's diameter: at the threshold 0.5, and at the cut that says yes as often as the truth does, since CHAMP
also changes how often the network says yes. A change is the mean paired difference, with its standard error.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from full_sets import CLUS, SETS, STRONG, folds, parse, pooled, staged, stages, workers

import fewask
from fewask.quality.hierarchy import mistake_severity

NETWORK = STRONG | {"shared": (512,), "dropout": 0.5, "input_dropout": 0.1, "scale": "standard"}


def best_steps(name, runs, device):
    train, _ = SETS[name]
    fit, held = map(train.take, folds(len(train), 1)[0])
    model = fewask.SerialParallelClassifier(loss="cross_entropy", labels=train.labels, device=device, **NETWORK)
    scores = [pooled(held.labels, held.truth, p).average_precision[0] for p in staged(model, fit, held.items, runs)]
    return sum(runs[: np.argmax(scores) + 1])


def scores(name, steps, loss, beta, seed, device):
    train, test = SETS[name]
    settings = {"loss": loss, "beta": beta, "steps": steps, "random_state": seed, "device": device}
    model = fewask.SerialParallelClassifier(labels=train.labels, **settings, **NETWORK)
    proba = model.fit(train.items, train.truth).predict_proba(test.items)
    cuts = (0.5, np.quantile(proba, 1 - test.truth.mean()))
    severities = [mistake_severity(test.truth, proba >= cut, test.labels) for cut in cuts]
    return pooled(test.labels, test.truth, proba).average_precision[0], *severities


def report(name, pool, options):
    steps = pool.apply(best_steps, (name, stages(SETS[name][0], options), options.device))
    losses = [("cross_entropy", 0), *((f"champ_{kind}", beta) for beta in options.betas for kind in ("hard", "soft"))]
    jobs = [(name, steps, *loss, seed, options.device) for loss in losses for seed in range(options.seeds)]
    results = np.reshape(pool.starmap(scores, jobs, chunksize=1), (len(losses), options.seeds, 3))
    lines = [f"{name}, {steps} steps: AUPRC | severity at 0.5 | severity at the true count"]
    for (loss, beta), result in zip(losses, results, strict=True):
        change = result - results[0]
        columns = zip(result.mean(0), change.mean(0), change.std(0, ddof=1) / np.sqrt(options.seeds), strict=True)
        lines.append(f"  {loss:13} {beta:3}  " + " | ".join("{:.4f} ({:+.4f} ± {:.4f})".format(*c) for c in columns))
    print("\n".join(lines), flush=True)


def arguments(parser):
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--betas", type=float, nargs="+", default=[0.2, 2])


if __name__ == "__main__":
    options = parse(__doc__, CLUS, arguments)
    with workers(options) as pool, ThreadPoolExecutor(len(CLUS)) as sets:
        list(sets.map(lambda name: report(name, pool, options), options.sets))
