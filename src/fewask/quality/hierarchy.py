"""Metrics that know the taxonomy. `truth` is (items, labels) of 1, 0 and NaN, and `decided` a mask of that shape."""

from functools import lru_cache

import numpy as np

from fewask.core.arrays import Array, blocks
from fewask.core.distances import Distances
from fewask.core.labels import Labels
from fewask.quality.ranking import ratio

_distances = lru_cache(maxsize=1)(Distances)  # a learning curve scores the same labels many times


def hierarchical_f1(truth: Array, decided: Array, labels: Labels) -> float:
    """F1 once every true and every predicted label has brought its ancestors along (Kiritchenko et al. 2006)."""
    yes, said = ((labels.descendants @ mask.T).T > 0 for mask in (truth == 1, decided))
    said &= yes | (truth == 0)
    return float(ratio(2 * (yes & said).sum(), yes.sum() + said.sum()))


def mistake_severity(truth: Array, decided: Array, labels: Labels) -> float:
    """The mean distance from a false yes to its item's nearest true label, over the diameter (Vaswani et al. 2022).

    It is NaN without a false yes on an item that has a true label.
    """
    yes, false = truth == 1, decided & (truth == 0)
    rows = np.flatnonzero(yes.any(axis=1) & false.any(axis=1))
    parts = (rows[block] for block in blocks(len(rows), len(labels)))
    total = sum(float(_distances(labels).severity(yes[part])[false[part]].sum()) for part in parts)
    return float(ratio(total, false[rows].sum()))
