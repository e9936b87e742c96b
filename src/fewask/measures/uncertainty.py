"""Uncertainty: how unsure the model is.

The functions that take `single` score each cell of (..., labels) probabilities. With `single`, the last axis is one
distribution over classes instead, and they return (..., 1).
"""

import numpy as np

from fewask.core.arrays import Array
from fewask.core.labels import Labels

TINY = 1e-30


def outcomes(proba: Array, single: bool = False) -> Array:
    """Each answer's distribution along a new first axis: (2, ..., labels), or (classes, ..., 1) with `single`."""
    return np.moveaxis(proba, -1, 0)[..., None] if single else np.stack([1 - proba, proba])


def surprise(p: Array) -> Array:
    """-p log2 p for each element, and 0 at p = 0."""
    return -p * np.log2(np.maximum(p, TINY))


def entropy(proba: Array, single: bool = False) -> Array:
    """The entropy of the answer, in bits."""
    return surprise(outcomes(proba, single)).sum(axis=0)


def least_confidence(proba: Array, single: bool = False) -> Array:
    """The probability that the likeliest answer is wrong."""
    return 1 - outcomes(proba, single).max(axis=0)


def narrow_margin(proba: Array, single: bool = False) -> Array:
    """1 minus the gap between the two likeliest answers. For a cell that is 1 - |2p - 1|."""
    if not single:
        return 1 - np.abs(2 * proba - 1)
    return 1 - np.diff(np.partition(proba, -2, axis=-1)[..., -2:], axis=-1)


def signed_scores(proba: Array, threshold: float = 0.5) -> Array:
    """The decision values f: log odds above those of the threshold. For the `svm` learner, that is its own output."""
    p = proba.astype(np.float64).clip(1e-7, 1 - 1e-7)
    return np.log(p / (1 - p) * (1 - threshold) / threshold)


def separation_uncertainty(f: Array) -> Array:
    """1 / (lowest f among predicted yes - highest f among predicted no); a missing side counts 0 (Li and Guo 2013).

    f: (items, labels) signed scores. Returns (items,).
    """
    lowest_yes, highest_no = np.where(f > 0, f, np.inf).min(axis=1), np.where(f > 0, -np.inf, f).max(axis=1)
    return 1 / np.maximum(np.nan_to_num(lowest_yes, posinf=0) - np.nan_to_num(highest_no, neginf=0), 1e-12)


def settled_uncertainty(uncertainty: Array, likely_yes: Array, labels: Labels) -> Array:
    """A cell's uncertainty plus that of the cells which its likely answer would settle (Yan and Huang 2018).

    A yes settles the ancestors, and a no the descendants. All arrays are (items, labels).
    """
    return np.where(likely_yes, (labels.ancestors @ uncertainty.T).T, (labels.descendants @ uncertainty.T).T)
