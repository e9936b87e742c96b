"""QUIRE, in closed form."""

import math
from collections.abc import Iterator

import numpy as np

from fewask.core.arrays import Array, Matrix
from fewask.learners.settings import number
from fewask.measures.geometry import gaussian_kernel
from fewask.measures.representativeness import quire_score, ridge_posterior
from fewask.selectors.spread import condition_on_picks
from fewask.selectors.top import best_first
from fewask.strategies.base import register
from fewask.strategies.granularity import by_cells, in_order
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

SHORTLIST = 200
COVARIANCES = 10_000_000
"""Each label's shortlist is cut so that the covariances within them are at most this many numbers."""


@register
def quire(ridge: float = 1.0, width: float = 1.0) -> Strategy:
    """The cells that are both informative and representative, by a min-max view of kernel ridge regression.

    Huang, Jin and Zhou 2014, without their label correlation matrix, and in a closed form that needs no N x N matrix.
    The paper asks one cell a round; in a batch, each pick lowers the variance of its label's other cells.
    Where whole items are asked, an item scores as its best cell.
    """
    ridge = max(1e-9, number("ridge", ridge))
    number("width", width)

    def score(round: Round) -> Array:
        count, labels = round.count(False), len(round.labels)
        points = round.features.vectors(round.items).astype(np.float64)
        size = min(SHORTLIST, 5 * count - 4, len(round.items), math.isqrt(COVARIANCES // labels))
        scores, rows = np.zeros(round.open.shape), np.zeros((labels, size), int)
        means, covariances = np.zeros((labels, size)), np.zeros((labels, size, size))
        for label, mean, variance, whitened in _posteriors(round, points, ridge, width):
            scores[:, label] = quire_score(mean, variance)
            if not round.batch.whole_items:
                rows[label] = best = best_first(np.where(round.open[:, label], scores[:, label], -np.inf), size)
                prior = gaussian_kernel(points[best], points[best], width) + ridge * np.eye(size)
                means[label], covariances[label] = mean[best], prior - whitened[:, best].T @ whitened[:, best]
        if round.batch.whole_items:
            return scores
        label, place = condition_on_picks(quire_score, means, covariances, round.open[rows.T, range(labels)].T, count)
        return in_order(round, rows[label, place] * labels + label)

    return by_cells(score, "Unsure, in a part of the pool with few answers.", learner="bayesian", candidates=2000)


def _posteriors(round: Round, points: Matrix, ridge: float, width: float) -> Iterator[tuple[int, Array, Array, Array]]:
    """Each label with its `ridge_posterior` and variance. Labels known for the same items share the work."""
    known, signs = round.features.vectors(round.answered).astype(np.float64), round.answers.signs(round.answered)
    kernel, cross = gaussian_kernel(known, known, width), gaussian_kernel(known, points, width)
    alike: dict[bytes, list[int]] = {}
    for label, column in enumerate(signs.T):
        alike.setdefault((column != 0).tobytes(), []).append(label)
    for labels in alike.values():
        has = np.flatnonzero(signs[:, labels[0]])
        means, whitened = ridge_posterior(kernel[np.ix_(has, has)], cross[has], signs[has][:, labels], ridge)
        variance = 1 + ridge - np.einsum("ij,ij->j", whitened, whitened)
        for label, mean in zip(labels, means.T, strict=True):
            yield label, mean, variance, whitened
