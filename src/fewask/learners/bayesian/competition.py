"""Labels with the same parent compete for an item: the more it has of the others, the less likely one more is."""

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array

FLOOR = 0.05


def crowding(proba: Tensor, families: Array) -> Tensor:
    """(labels, items): the logarithm of how many of the label's siblings the item is expected to have."""
    family = torch.as_tensor(np.unique(families, return_inverse=True)[1], device=proba.device)
    totals = proba.new_zeros(int(family.max()) + 1, proba.shape[1]).index_add_(0, family, proba)
    return totals[family].sub_(proba).clamp_(min=0).add_(FLOOR).log_()


def competed(proba: Tensor, excess: Tensor, strength: float) -> Tensor:
    """Probabilities whose log odds fall by `strength` times the `excess` of the crowding over the label's usual one."""
    return proba / (proba + (1 - proba) * (strength * excess).exp_())
