"""Labels with the same parent compete for an item: the more it has of the others, the less likely one more is."""

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array

FLOOR = 0.05


def family_totals(proba: Tensor, families: Array) -> tuple[Tensor, Array]:
    """How many labels of each family an item is expected to have, (families, items); and each label's row in that."""
    distinct, family = np.unique(families, return_inverse=True)
    if len(distinct) == 1:
        return proba.sum(dim=0, keepdim=True), family
    index = torch.as_tensor(family, device=proba.device)
    return proba.new_zeros(len(distinct), proba.shape[1]).index_add_(0, index, proba), family


def crowding(proba: Tensor, totals: Tensor, family: Array) -> Tensor:
    """(labels, items): the logarithm of how many of each label's siblings an item is expected to have."""
    return ((totals if len(totals) == 1 else totals[family]) - proba).clamp_(min=0).add_(FLOOR).log_()


def linked(proba: Tensor, excess: Tensor, link: Array) -> Tensor:
    """Calibrated probabilities. `link` is the slope and the offset of the log odds, and the strength with which they
    fall by the `excess` of the crowding over the label's usual one.
    """
    slope, offset, competition = link.tolist()
    return proba.clamp(1e-20, 1 - 1e-7).logit_().mul_(slope).add_(offset).sub_(excess, alpha=competition).sigmoid_()
