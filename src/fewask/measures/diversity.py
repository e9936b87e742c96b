"""Diversity: how unlike the answered items, or each other, the asked items are."""

import numpy as np

from fewask.core.arrays import Array, Matrix, blocks
from fewask.measures.geometry import squared_distances


def distance_to_nearest(points: Matrix, others: Matrix) -> Array:
    """(points,) squared distance to the nearest of `others`; infinite if there are none."""
    nearest = np.empty(points.shape[0], np.float32)
    for block in blocks(len(nearest), others.shape[0]):
        nearest[block] = squared_distances(points[block], others).min(axis=1, initial=np.inf)
    return nearest


def mean_dissimilarity(similarity: Array) -> float:
    """The mean of 1 - similarity over the pairs of a batch. similarity: (batch, batch) with 1 on its diagonal."""
    return float((1 - similarity).sum() / max(1, len(similarity) * (len(similarity) - 1)))
