"""How often a label applies, for a learner with nothing else to go on."""

import numpy as np

from fewask.core.arrays import Array
from fewask.core.labels import Labels


def prior_rate(labels: Labels) -> float:
    """A label's rate before any answer: about two labels an item, or one in a single-label task."""
    return 1 / len(labels) if labels.single else min(0.4, 2 / len(labels))


def smoothed_rates(truth: Array, labels: Labels) -> Array:
    """(labels,) float32: each label's share of yeses, with the prior rate counted as one more answer."""
    yes, known = (truth == 1).sum(axis=0), (~np.isnan(truth)).sum(axis=0)
    return ((yes + prior_rate(labels)) / (known + 1)).astype(np.float32)
