"""Distances and likeness between points, which are the rows of a dense or sparse matrix."""

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, Matrix

STRIP = 384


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


def distances_within(points: Array) -> Array:
    """`squared_distances(points, points)` for dense points in half the time: each pair is worked out once."""
    points = points - points.mean(axis=0)
    lengths = squared_lengths(points)[:, None]
    left = np.hstack([-2 * points, lengths, np.ones_like(lengths)])
    right = np.hstack([points, np.ones_like(lengths), lengths])
    distances = np.empty((len(points), len(points)), points.dtype)
    for start in range(0, len(points), STRIP):
        strip = slice(start, start + STRIP)
        np.matmul(left[start:], right[strip].T, out=distances[start:, strip])
        for top in range(strip.stop, len(points), STRIP):  # square tiles are turned inside the cache
            distances[strip, top : top + STRIP] = distances[top : top + STRIP, strip].T
    return distances


def gaussian_kernel(a: Matrix, b: Matrix, width: float = 1.0) -> Array:
    """(a, b) exp(-d^2 / width). A width of 1 suits `Features.vectors`, whose squared length is about 1."""
    return np.exp(squared_distances(a, b) / -width)


def cosine(a: Matrix, b: Matrix) -> Array:
    """(a, b) cosines. Dense points are first centred on the mean of `b`."""
    if not sparse.issparse(b):
        centre = b.mean(axis=0)
        a, b = a - centre, b - centre
    return inner(a, b) / np.sqrt(np.outer(squared_lengths(a), squared_lengths(b))).clip(1e-12)
