"""What the known cells say about each label, given that its parents apply."""

import numpy as np

from fewask.core.arrays import Array
from fewask.core.labels import Labels

SURE = 127
"""Evidence is kept as int8, from -SURE for a sure no to SURE for a sure yes."""
LEAST = 6


def unexplained(labels: Labels, signs: Array) -> Array:
    """(items, labels): the noes that may be due to the label itself or to an ancestor that is still unknown."""
    return (signs < 0) & (_over_parents(labels, signs) == 0)


def evidence(labels: Labels, signs: Array, given_parents: Array | None) -> Array:
    """(items, labels) int8 from `signs` of 1, -1 and 0 for unknown.

    A no under a parent that does not apply says nothing. A no under an unknown parent is shared out along its path,
    by the probabilities `given_parents`; without them it is left out.
    """
    above = _over_parents(labels, signs)
    result = np.where(above > 0, signs * np.int8(SURE), np.int8(0))
    if given_parents is None:
        return result
    chance = np.where(signs > 0, 1, np.where(above < 0, 0, given_parents))
    fits = (signs >= 0).astype(np.float32)  # the chance of the noes at and under a label, if it applies
    for members, parents in reversed(labels.levels):
        np.multiply.at(fits.T, parents[:, 0], (1 - chance[:, members] * (1 - fits[:, members])).T)
    reach = _over_parents(labels, labels.chain(chance.copy()))
    strength = np.rint(SURE * reach * (1 - fits)).astype(np.int8)
    return np.where((result == 0) & (above >= 0) & (strength >= LEAST), -strength, result)


def _over_parents(labels: Labels, values: Array) -> Array:
    """The least of `values` over each label's parents, and 1 for a root."""
    least = np.ones_like(values)
    for members, parents in labels.levels:
        least[:, members] = values[:, parents].min(axis=2)
    return least


def doubted(found: Array, right: Array | float) -> Array:
    """The same evidence from answers that are right only with this chance."""
    return np.rint(found * np.float32(2 - 1 / right)).astype(np.int8)
