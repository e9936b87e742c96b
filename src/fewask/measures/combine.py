"""The five ways of combining measures (Wu et al. 2020). Scores of one call have one shape, or broadcast to one."""

from collections.abc import Sequence

import numpy as np
import scipy

from fewask.core.arrays import Array


def rescaled(scores: Array, axis: int | None = None) -> Array:
    """Scores stretched to run from 0 to 1; all 0 if they are all equal."""
    return (scores - scores.min(axis, keepdims=True)) / np.ptp(scores, axis, keepdims=True).clip(1e-30)


def ranks(scores: Array, axis: int | None = None) -> Array:
    """Ranks from 1 for the lowest score, in the shape of `scores`. Ties share their mean rank."""
    return scipy.stats.rankdata(scores, axis=axis).reshape(scores.shape)


def convex_sum(first: Array, second: Array, weight: float = 0.5) -> Array:
    """weight * first + (1 - weight) * second, each `rescaled`."""
    return weight * rescaled(first) + (1 - weight) * rescaled(second)


def weighted_product(first: Array, second: Array, weight: float = 0.5) -> Array:
    """first^weight * second^(1 - weight), for scores of 0 or more."""
    return first**weight * second ** (1 - weight)


def rank_sum(scores: Sequence[Array] | Array, weights: Sequence[float] | None = None) -> Array:
    """Borda's count: the weighted mean of each measure's `ranks`."""
    stacked = np.stack(np.broadcast_arrays(*scores))
    return np.average(ranks(stacked.reshape(len(stacked), -1), axis=1), 0, weights).reshape(stacked.shape[1:])


def filtered(first: Array, second: Array, keep: int) -> Array:
    """The `keep` best by `first` in the order of `second`, and below them the rest in the order of `first`."""
    first, second = np.broadcast_arrays(first, second)
    places = scipy.stats.rankdata(-first, method="ordinal").reshape(first.shape)
    return np.where(places <= keep, ranks(second), -places)


def one_at_random(scores: Sequence[Array], rng: np.random.Generator, chances: Sequence[float] | None = None) -> Array:
    """One of the measures, drawn afresh at each call."""
    return scores[rng.choice(len(scores), p=chances)]
