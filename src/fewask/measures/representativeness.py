"""Representativeness: how well an item stands for the rest of the pool."""

import numpy as np
from scipy import linalg, special

from fewask.core.arrays import Array, Matrix, blocks
from fewask.measures.geometry import gaussian_kernel
from fewask.measures.uncertainty import entropy


def mean_similarity(points: Matrix, pool: Matrix, width: float = 1.0) -> Array:
    """(points,) mean Gaussian similarity to the points of `pool`."""
    parts = blocks(points.shape[0], pool.shape[0])
    return np.concatenate([gaussian_kernel(points[block], pool, width).mean(axis=1) for block in parts])


def ridge_posterior(known: Array, cross: Array, signs: Array, ridge: float) -> tuple[Array, Array]:
    """Kernel ridge regression read as a Gaussian process.

    known: (known, known) kernel. cross: (known, items) kernel. signs: (known, labels) of +1 and -1.
    Returns the means (items, labels), and V (known, items) such that the items' covariance is their kernel - V'V.
    """
    lower = np.linalg.cholesky(known + ridge * np.eye(len(known), dtype=known.dtype))
    solved = linalg.solve_triangular(lower, np.hstack([signs, cross]), lower=True, check_finite=False)
    whitened = solved[:, signs.shape[1] :]
    return whitened.T @ solved[:, : signs.shape[1]], whitened


def quire_score(mean: Array, variance: Array) -> Array:
    """Minus QUIRE's min-max objective, up to a constant (Huang, Jin and Zhou 2014).

    With M = (K + ridge I)^-1, minimising y'My over the other unknown labels leaves a Schur complement. It is
    a constant plus (y - mean)^2 / variance, with the `ridge_posterior` and the ridge added to its variance.
    So the N x N matrix M is never needed, and the worst answer y gives (1 + |mean|)^2.
    """
    return -((1 + np.abs(mean)) ** 2) / variance


def round_trips(similarity: Array, groups: Array) -> tuple[Array, Array, float]:
    """Walks from a random answered item to an open one and back, by the softmax of similarity (Li et al. 2020).

    similarity: (answered, items). groups: (answered, groups), true where the item has that class or label.
    Returns the chance that each item is visited, the entropy of the group in which a walk back from it ends,
    and the share of round trips that end in a group of their start. Reconstructed from the paper's abstract.
    """
    shares = (groups / groups.sum(axis=1, keepdims=True)).astype(similarity.dtype)
    out, ending = special.softmax(similarity, axis=1), special.softmax(similarity, axis=0).T @ shares
    returned = ((out @ ending) * groups).sum(axis=1).mean()
    return out.mean(axis=0), entropy(ending, single=True)[:, 0], min(1.0, float(returned))


def label_groups(vectors: Array) -> Array:
    """(items, labels + 1): an item is in the group of each of its labels, and in the last if it has none."""
    return np.column_stack([vectors, ~vectors.any(axis=1)])
