"""`fewask.evaluate` against scikit-learn on the same figures: micro and macro F1, average precision and ROC AUC.

fewask's time also covers its other metrics.
"""

import argparse
import time

import numpy as np
from sklearn import metrics

from fewask import evaluate


def by_scikit_learn(truth: np.ndarray, proba: np.ndarray) -> dict[str, float]:
    scores = {}
    for average in ("micro", "macro"):
        scores[f"{average}_f1"] = metrics.f1_score(truth, proba >= 0.5, average=average)
        scores[f"{average}_ap"] = metrics.average_precision_score(truth, proba, average=average)
        scores[f"{average}_auc"] = metrics.roc_auc_score(truth, proba, average=average)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1000x14", "100000x14", "3000x1000"], metavar="ITEMSxLABELS")
    for size in parser.parse_args().sizes:
        shape, rng = tuple(map(int, size.split("x"))), np.random.default_rng(0)
        proba = rng.random(shape, np.float32) ** max(2, shape[1] / 20)
        truth, seconds, scores = rng.random(shape) < proba, [], []
        for score in (evaluate, by_scikit_learn):
            began = time.perf_counter()
            scores.append(score(truth, proba))
            seconds.append(time.perf_counter() - began)
        gap = max(abs(scores[0][name] - value) for name, value in scores[1].items())
        ours, theirs = seconds
        print(f"{size:>10}: {ours:.3f} s, scikit-learn {theirs:.3f} s, {theirs / ours:.0f}x; largest gap {gap:.0e}")


if __name__ == "__main__":
    main()
