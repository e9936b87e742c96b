"""Labels with the same parent compete for an item: the more it has of the others, the less likely one more is."""

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array

FLOOR = 0.05


def crowding(proba: Tensor, families: Array, chosen: Array | slice = slice(None)) -> Tensor:
    """(chosen, items): the logarithm of how many of each label's siblings an item is expected to have."""
    distinct, family = np.unique(families, return_inverse=True)
    if len(distinct) == 1:
        totals = proba.sum(dim=0)
    else:
        index = torch.as_tensor(family, device=proba.device)
        totals = proba.new_zeros(len(distinct), proba.shape[1]).index_add_(0, index, proba)[family[chosen]]
    return (totals - proba[chosen]).clamp_(min=0).add_(FLOOR).log_()


def competed(proba: Tensor, excess: Tensor, strength: float) -> Tensor:
    """Probabilities whose log odds fall by `strength` times the `excess` of the crowding over the label's usual one."""
    return proba / (proba + (1 - proba) * (strength * excess).exp_())
