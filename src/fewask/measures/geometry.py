"""Distances and likeness between points, which are the rows of a dense or sparse matrix."""

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, Matrix


def inner(a: Matrix, b: Matrix) -> Array:
    """(a, b) dot products, dense."""
    product = a @ b.T
    return product.toarray() if sparse.issparse(product) else product  # type: ignore[union-attr]


def squared_lengths(points: Matrix) -> Array:
    """(points,)"""
    return np.asarray((points * points).sum(axis=1))


def squared_distances(a: Matrix, b: Matrix) -> Array:
    """(a, b) squared Euclidean distances."""
    if not sparse.issparse(a) and not sparse.issparse(b) and b.shape[0]:
        centre = b.mean(axis=0)  # far from the origin, the sum below would lose its digits
        a, b = a - centre, b - centre
    distances = inner(-2 * a, b)
    distances += squared_lengths(a)[:, None]
    distances += squared_lengths(b)
    return np.maximum(distances, 0, out=distances)


def gaussian_kernel(a: Matrix, b: Matrix, width: float = 1.0) -> Array:
    """(a, b) exp(-d^2 / width). A width of 1 suits `Features.vectors`, whose squared length is about 1."""
    return np.exp(squared_distances(a, b) / -width)


def cosine(a: Matrix, b: Matrix) -> Array:
    """(a, b) cosines. Dense points are first centred on the mean of `b`."""
    if not sparse.issparse(b):
        centre = b.mean(axis=0)
        a, b = a - centre, b - centre
    return inner(a, b) / np.sqrt(np.outer(squared_lengths(a), squared_lengths(b))).clip(1e-12)
