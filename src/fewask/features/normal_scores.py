"""Columns of any scale and shape, made comparable: each value becomes the normal quantile of its rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from fewask.core.arrays import Array

LEVELS = ndtr(np.linspace(-3, 3, 41))
"""The quantiles between which a column's curve is straight."""
STRAIGHT = 0.01
"""A column whose curve is within this share of its variance of one straight line takes the line, which is faster."""
REACH = 4.0


@dataclass(frozen=True)
class NormalScores:
    """A missing number counts as its column's median, and a constant column counts for nothing."""

    centre: Array
    slope: Array
    weight: Array
    bent: Array
    """The columns that follow a curve through `knots` and `heights`, both (bent, levels), and not their slope."""
    knots: Array
    heights: Array

    @classmethod
    def fit(cls, sample: Array, owners: Array) -> Self:
        """`owners` gives each column's source. Those of one source, such as a category's, share its variance."""
        width = sample.shape[1]
        centre, slope, variance = np.zeros((3, width))
        knots, heights = np.zeros((2, width, len(LEVELS)))
        bent, shared = np.zeros(width, bool), np.bincount(owners)[owners] > 1
        for j, column in enumerate(np.sort(sample.T.astype(np.float64), axis=1)):
            column = column[np.isfinite(column)]
            if not len(column):
                continue
            centre[j] = column[len(column) // 2]
            if (span := column[-1] - column[0]) <= 1e-14 * abs(centre[j]):
                continue
            even = column[:: len(column) // 250 + 1]
            even = np.append(even, column[[0, -1]]) if even[0] == even[-1] else even
            offsets, scores = (even - centre[j]) / span, _scores(column, even)
            variance[j] = scores.var()
            if shared[j] and span <= 2:  # one of a category's columns, or a point on a circle
                slope[j], variance[j] = 1, column.var()
                continue
            fitted = np.cov(offsets, scores, bias=True)[0, 1] / offsets.var()
            slope[j], bent[j] = fitted / span, (scores - fitted * offsets).var() > STRAIGHT * variance[j]
            knots[j] = column[np.r_[0, (LEVELS[1:-1] * len(column)).astype(int), -1]]
            heights[j] = _scores(column, knots[j])
        total = np.bincount(owners, variance)[owners]
        weight = np.where(shared, 1 / np.sqrt(total.clip(0.25)), 1)
        weight /= np.sqrt(max(1e-9, (weight**2 * variance).sum()))
        return cls(centre, slope, weight.astype(np.float32), np.flatnonzero(bent), knots[bent], heights[bent])

    def filled(self, block: Array) -> Array:
        missing = np.isnan(block)
        return np.where(missing, self.centre, block) if missing.any() else block

    def apply(self, block: Array) -> Array:
        """(rows, columns) float32 with a squared length of about 1, from a `filled` block."""
        kind = np.float32 if block.dtype == np.float32 and np.abs(self.slope).max() < 1e30 else np.float64
        scores = block - self.centre.astype(kind)
        scores *= self.slope.astype(kind)
        scores = scores.clip(-REACH, REACH, out=scores).astype(np.float32, copy=False)
        for j, knots, heights in zip(self.bent, self.knots, self.heights, strict=True):
            scores[:, j] = np.interp(block[:, j], knots, heights)
        scores *= self.weight
        return scores


def _scores(ordered: Array, values: Array) -> Array:
    """The normal quantile of each value's middle rank."""
    return ndtri((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(ordered)))
