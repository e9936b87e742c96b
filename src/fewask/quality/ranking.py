"""How well scores rank the yeses above the noes, whatever the threshold.

`truth` is (items, labels) of 1, 0 and NaN throughout, and an unknown cell counts for nothing.
"""

from typing import NamedTuple

import numpy as np

from fewask.core.arrays import Array


class Ranking(NamedTuple):
    """One value a label; NaN where the label has no yes (for `roc_auc`: no yes or no no)."""

    average_precision: Array
    roc_auc: Array
    peak_f1: Array
    """The best F1 over every cut between distinct scores (Min et al. 2022)."""


def ranking(truth: Array, scores: Array) -> Ranking:
    """Each label's figures. All three change only at a yes, so one sort and a look-up of each yes give them."""
    labels = truth.shape[1]
    keys = _sort_keys(scores)
    cells, yeses = np.sort(keys[~np.isnan(truth)]), np.sort(keys[truth == 1])
    label = (yeses >> np.uint64(32)).astype(np.intp)
    edges = np.arange(labels + 1, dtype=np.uint64) << np.uint64(32)
    cell_edges, yes_edges = np.searchsorted(cells, edges), np.searchsorted(yeses, edges)
    positives = np.diff(yes_edges)
    negatives = np.diff(cell_edges) - positives

    # For each yes: how many cells of its label, and how many yeses, score higher (`above`) or no lower (`reached`).
    above, reached = (np.searchsorted(cells, yeses, side) - cell_edges[label] for side in ("left", "right"))
    hits_above, hits = (np.searchsorted(yeses, yeses, side) - yes_edges[label] for side in ("left", "right"))

    misordered = np.bincount(label, (above - hits_above + reached - hits) / 2, labels)
    peak = np.full(labels, np.nan)
    np.fmax.at(peak, label, 2 * hits / (reached + positives[label]))
    precision = ratio(np.bincount(label, hits / reached, labels), positives)
    return Ranking(precision, 1 - ratio(misordered, positives * negatives), peak)


def threshold_curves(truth: Array, scores: Array, points: int = 200) -> dict[str, Array]:
    """The F1, ROC and precision-recall curves over all cells, at about `points` cuts from the highest score down."""
    cells, yeses = np.sort(scores[~np.isnan(truth)]), np.sort(scores[truth == 1])
    spread = np.linspace(0, 1, points // 2)
    cuts = np.unique([part[round(at * (len(part) - 1))] for part in (cells, yeses) if len(part) for at in spread])[::-1]
    reached, hits = (len(part) - np.searchsorted(part, cuts) for part in (cells, yeses))
    return {
        "threshold": cuts,
        "precision": hits / reached,
        "recall": ratio(hits, len(yeses)),
        "false_positive_rate": ratio(reached - hits, len(cells) - len(yeses)),
        "f1": 2 * hits / (reached + len(yeses)),
    }


def top_k(truth: Array, scores: Array, k: int) -> tuple[float, float]:
    """Precision@k and F1@k: each item's k likeliest known labels taken as yes, averaged over items with a yes."""
    rows = (truth == 1).any(axis=1)
    if not rows.any():
        return np.nan, np.nan
    truth, k = truth[rows], min(k, truth.shape[1])
    doubt = np.where(np.isnan(truth), np.inf, -scores[rows])
    top = np.take_along_axis(truth, np.argpartition(doubt, k - 1, axis=1)[:, :k], axis=1)
    hits, taken = (top == 1).sum(axis=1), (~np.isnan(top)).sum(axis=1)
    return float((hits / taken).mean()), float((2 * hits / (taken + (truth == 1).sum(axis=1))).mean())


def ratio(part: Array | float, whole: Array | float) -> Array:
    """part / whole, and NaN where there is no whole."""
    return part / np.where(whole == 0, np.nan, whole)


def _sort_keys(scores: Array) -> Array:
    """Integers (items, labels) that sort by label, then from the highest score down. Scores count as float32."""
    bits = (scores.astype(np.float32, copy=False) + np.float32(0)).view(np.int32)  # adding 0 turns -0 into 0
    falling = np.where(bits < 0, bits, bits ^ 0x7FFFFFFF).view(np.uint32)
    return falling | np.arange(scores.shape[1], dtype=np.uint64) << np.uint64(32)
