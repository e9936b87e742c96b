"""Instability: uncertainty read from how the predictions of successive models move."""

from collections.abc import Callable

import numpy as np

from fewask.core.arrays import Array
from fewask.measures.uncertainty import entropy, outcomes

Distance = Callable[[Array, Array], Array]
"""Between two distributions whose outcomes lie along the first axis."""


def wasserstein(new: Array, old: Array) -> Array:
    """The earth mover's distance with the 0/1 ground distance. For yes or no, that is |p - q|."""
    return np.abs(new - old).sum(axis=0) / 2


def kullback_leibler(new: Array, old: Array) -> Array:
    """KL(new || old) in bits, kept finite where `old` is 0."""
    return (new * np.log2(np.maximum(new, 1e-12) / np.maximum(old, 1e-12))).sum(axis=0).clip(0)


def jensen_shannon(new: Array, old: Array) -> Array:
    """The Jensen-Shannon divergence in bits."""
    middle = (new + old) / 2
    return (kullback_leibler(new, middle) + kullback_leibler(old, middle)) / 2


DISTANCES: dict[str, Distance] = {"wasserstein": wasserstein, "kl": kullback_leibler, "js": jensen_shannon}


def unsettling_moves(history: Array, distance: Distance = wasserstein, single: bool = False) -> Array:
    """How far predictions moved while they grew less sure (He, Xie and Huang 2022; reconstructed from their prose).

    history: (models, items, labels) probabilities, oldest first. Returns (items, labels), or (items, 1) with `single`.
    """
    less_sure = np.diff(entropy(history, single), axis=0) > 0
    return (distance(outcomes(history[1:], single), outcomes(history[:-1], single)) * less_sure).sum(axis=0)
