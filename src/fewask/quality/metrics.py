"""Predictions scored against true labels, of which some may be unknown."""

from typing import Any

import numpy as np

from fewask.core.arrays import Array, blocks
from fewask.core.dataset import checked_truth
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.quality.hierarchy import hierarchical_f1, mistake_severity
from fewask.quality.ranking import ranking, ratio, top_k

METRICS = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "peak_f1": "Peak F1",
    "micro_ap": "Micro AP",
    "macro_ap": "Macro AP",
    "micro_auc": "Micro ROC AUC",
    "macro_auc": "Macro ROC AUC",
    "precision": "Precision",
    "recall": "Recall",
    "hamming_loss": "Hamming loss",
    "exact_match": "Exact match",
    **{f"{name.lower()}_at_{k}": f"{name}@{k}" for name in ("Precision", "F1") for k in (1, 3, 5)},
    "hierarchical_f1": "Hierarchical F1",
    "severity": "Severity of mistakes",
}
"""Each metric's key and title."""
LOSSES = frozenset({"hamming_loss", "severity"})
"""The metrics on which lower is better."""


def evaluate(truth: Any, proba: Any, decided: Any = None, labels: Labels | None = None) -> dict[str, float]:
    """The `METRICS` over the known cells; NaN where one is undefined. The last two need a taxonomy.

    truth: (items, labels) of 1, 0 and NaN. proba: scores of that shape. decided: yes or no; by default from 0.5 up.
    A macro mean leaves out the labels for which its figure is undefined. Accuracy is the share of right cells,
    or of right items in a single-label task.
    """
    truth, proba, decided = _checked(truth, proba, decided, labels)
    each = _by_label(truth, proba, decided)
    hits, false, missed = (each[count].sum() for count in ("hits", "false", "missed"))
    micro = ranking(truth.reshape(-1, 1), proba.reshape(-1, 1))
    hamming = ratio(false + missed, each["known"].sum())
    judged = (truth == 1).any(axis=1) if labels and labels.single else ~np.isnan(truth).all(axis=1)
    exact = ratio((judged & ~(truth == ~decided).any(axis=1)).sum(), judged.sum())
    scores = {
        "accuracy": exact if labels and labels.single else 1 - hamming,
        "micro_f1": f1(hits, false, missed),
        "macro_f1": _mean(each["f1"]),
        "peak_f1": micro.peak_f1[0],
        "micro_ap": micro.average_precision[0],
        "macro_ap": _mean(each["ap"]),
        "micro_auc": micro.roc_auc[0],
        "macro_auc": _mean(each["auc"]),
        "precision": ratio(hits, hits + false),
        "recall": ratio(hits, hits + missed),
        "hamming_loss": hamming,
        "exact_match": exact,
    }
    for k in (1, 3, 5):
        scores[f"precision_at_{k}"], scores[f"f1_at_{k}"] = top_k(truth, proba, k)
    if labels and not labels.flat:
        scores["hierarchical_f1"] = hierarchical_f1(truth, decided, labels)
        scores["severity"] = mistake_severity(truth, decided, labels)
    return {name: float(scores[name]) for name in METRICS if name in scores}


def evaluate_labels(truth: Any, proba: Any, decided: Any = None, labels: Labels | None = None) -> dict[str, Array]:
    """One value a label of: known, hits, false and missed (counts of cells), precision, recall, f1, ap and auc."""
    return _by_label(*_checked(truth, proba, decided, labels))


def f1(hits: Any, false: Any, missed: Any) -> Array:
    """F1 from the counts of right, false and missed yeses; NaN where there is none of any."""
    return ratio(2 * hits, 2 * hits + false + missed)


def _by_label(truth: Array, proba: Array, decided: Array) -> dict[str, Array]:
    yes, no = truth == 1, truth == 0
    hits, false, missed = (yes & decided).sum(axis=0), (no & decided).sum(axis=0), (yes & ~decided).sum(axis=0)
    parts = [ranking(truth[:, part], proba[:, part]) for part in blocks(truth.shape[1], len(truth))]
    return {
        "known": (yes | no).sum(axis=0),
        "hits": hits,
        "false": false,
        "missed": missed,
        "precision": ratio(hits, hits + false),
        "recall": ratio(hits, hits + missed),
        "f1": f1(hits, false, missed),
        "ap": np.concatenate([part.average_precision for part in parts]),
        "auc": np.concatenate([part.roc_auc for part in parts]),
    }


def _mean(values: Array) -> Array:
    return ratio(np.nansum(values), np.isfinite(values).sum())


def _checked(truth: Any, proba: Any, decided: Any, labels: Labels | None) -> tuple[Array, Array, Array]:
    proba = np.asarray(proba, np.float32)
    if proba.ndim != 2 or np.isnan(proba).any():
        raise FewaskError("The scores must be a table of numbers with a row an item, a column a label and no NaN.")
    truth = checked_truth(truth, *proba.shape)
    if labels and len(labels) != proba.shape[1]:
        raise FewaskError(f"There are {len(labels)} labels, but {proba.shape[1]} columns of scores. Give one a label.")
    if decided is None:
        decided = labels.decide(proba, 0.5) if labels else proba >= 0.5
    if np.shape(decided) != proba.shape:
        raise FewaskError(f"The decisions have the shape {np.shape(decided)}, but need that of the scores.")
    return truth, proba, np.asarray(decided, bool)
