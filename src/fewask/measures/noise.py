"""Noise content: items that a simple map from features to labels cannot fit."""

import numpy as np

from fewask.core.arrays import Array, Matrix
from fewask.measures.geometry import inner


def low_rank_fit(known: Matrix, vectors: Array, points: Matrix, rank: int, ridge: float = 1.0) -> tuple[Array, Array]:
    """Reduced-rank ridge regression from the `known` points to their label `vectors` (known, labels).

    Returns its predictions for `points` (points, labels), and the labels' loadings (labels, rank) on its factors.
    """
    rates, gram = vectors.mean(axis=0), inner(known, known).astype(np.float64)
    dual = np.linalg.solve(gram + ridge * np.eye(len(gram)), vectors - rates)
    _, strengths, factors = np.linalg.svd(gram @ dual, full_matrices=False)
    strengths, factors = strengths[:rank], factors[:rank]
    return rates + inner(points, known) @ (dual @ factors.T) @ factors, factors.T * strengths


def noise_content(proba: Array, fitted: Array) -> Array:
    """(items,) from 0 to 1: the root mean square gap between an item's probabilities and its `low_rank_fit`.

    Higher means noisier, so ask by 1 minus this. Reconstructed from Guo, Wu et al. 2017.
    """
    return np.sqrt(((proba - fitted.clip(0, 1)) ** 2).mean(axis=1))
