"""Batches whose items are unlike each other. Each function returns positions, in the order to ask them."""

import itertools
from collections.abc import Callable

import numpy as np

from fewask.core.arrays import Array, Matrix
from fewask.measures.combine import rescaled
from fewask.measures.diversity import mean_dissimilarity
from fewask.measures.geometry import inner, squared_lengths

KMEANS_STEPS = 30


def farthest_first(points: Matrix, nearest: Array, count: int) -> Array:
    """Greedy k-centre: each pick is the point farthest from all that is covered (Sener and Savarese 2018).

    nearest: (points,) squared distance to what is covered already.
    """
    nearest, lengths, picks = nearest.copy(), squared_lengths(points), []
    for _ in range(min(count, len(nearest))):
        picks.append(pick := int(nearest.argmax()))
        np.minimum(nearest, lengths + lengths[pick] - 2 * inner(points, points[[pick]])[:, 0], out=nearest)
        nearest[pick] = -np.inf
    return np.array(picks, int)


def greedy_spread(scores: Array, similarity: Array, count: int, weight: float) -> Array:
    """Greedily maximise the batch's mean score plus `weight` times its `mean_dissimilarity`.

    scores: (items,). similarity: (items, items) from 0 to 1.
    """
    gains, picks = scores.astype(np.float64), []
    for _ in range(min(count, len(gains))):
        picks.append(pick := int(gains.argmax()))
        gains += 2 * weight / max(1, count - 1) * (1 - similarity[pick])
        gains[pick] = -np.inf
    return np.array(picks, int)


def condition_on_picks(
    score: Callable[[Array, Array], Array], means: Array, covariances: Array, is_open: Array, count: int
) -> Array:
    """Cells by `score(mean, variance)`, each pick lowering the variance of the cells that covary with it.

    means and is_open: (labels, items). covariances: (labels, items, items), which is used up.
    Returns (2, picks): the labels and the items.
    """
    variances, picks = np.einsum("lii->li", covariances), []
    scores = np.where(is_open, score(means, variances), -np.inf)
    for _ in range(min(count, int(is_open.sum()))):
        label, item = np.unravel_index(scores.argmax(), scores.shape)
        picks.append((label, item))
        column = covariances[label, item] / np.sqrt(variances[label, item])
        covariances[label] -= np.outer(column, column)
        scores[label, item] = -np.inf
        left = scores[label] > -np.inf
        scores[label, left] = score(means[label, left], variances[label, left])
    return np.array(picks, int).T


def kernel_kmeans(kernel: Array, seeds: Array) -> Array:
    """(items,) clusters by k-means in the kernel's space, from one seed item each. No cluster ends empty."""
    clusters = np.full(len(kernel), -1)
    clusters[seeds] = np.arange(len(seeds))
    for _ in range(KMEANS_STEPS):
        members = clusters[:, None] == np.arange(len(seeds))
        weights = (members / members.sum(axis=0)).astype(kernel.dtype)
        likeness = kernel @ weights
        distances = (weights * likeness).sum(axis=0) - 2 * likeness
        moved = distances.argmin(axis=1)
        moved[np.where(members, distances, np.inf).argmin(axis=0)] = np.arange(len(seeds))
        if (moved == clusters).all():
            break
        clusters = moved
    return clusters


def cluster_leaders(scores: Array, kernel: Array, count: int) -> Array:
    """The best-scored item of each of `count` kernel k-means clusters, best first."""
    seeds, closest = [], rescaled(-scores.astype(np.float64)) - 2
    for _ in range(min(count, len(scores))):
        seeds.append(seed := int(closest.argmin()))
        closest = np.maximum(closest, kernel[seed])
        closest[seed] = np.inf
    order = np.argsort(-scores, kind="stable")
    _, firsts = np.unique(kernel_kmeans(kernel, np.array(seeds))[order], return_index=True)
    return order[np.sort(firsts)]


def nearest_to_ideal(objectives: Array) -> int:
    """The non-dominated row of (options, objectives) nearest the best of each objective, scaled over those rows."""
    at_least, above = objectives[:, None] >= objectives, objectives[:, None] > objectives
    front = np.flatnonzero(~(at_least.all(axis=2) & above.any(axis=2)).any(axis=0))
    return int(front[(rescaled(-objectives[front], axis=0) ** 2).sum(axis=1).argmin()])


def best_trade_off(first: Array, second: Array, similarity: Array, count: int, steps: int = 4) -> Array:
    """The batch that is `nearest_to_ideal` in two mean scores and in diversity.

    The options are the `greedy_spread` batches for a grid of weights on the three objectives.
    """
    one, two, alike = rescaled(first), rescaled(second), rescaled(similarity)
    grid = [(a, b) for a, b in itertools.product(range(steps + 1), repeat=2) if a + b <= steps]
    options = [greedy_spread(a * one + b * two, alike, count, steps - a - b) for a, b in grid]
    objectives = [(first[o].mean(), second[o].mean(), mean_dissimilarity(similarity[np.ix_(o, o)])) for o in options]
    return options[nearest_to_ideal(np.array(objectives))]
