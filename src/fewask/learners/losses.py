"""Losses on partly labelled items: cross-entropy, and CHAMP's weights for a taxonomy (Vaswani et al. 2022)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewask.core.arrays import Array
from fewask.core.dataset import checked_truth
from fewask.core.distances import Distances
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels, Names, Parents
from fewask.learners.settings import number

CHAMP_LOSSES = ("champ_hard", "champ_soft")


def cell_weights(truth: Array, labels: Labels, loss: str, beta: float) -> Array:
    """(items, labels): each cell's weight in the loss. 0 if unknown, 1 + s(j) for a no under CHAMP, else 1."""
    weights = (~np.isnan(truth)).astype(np.float32)
    if loss in CHAMP_LOSSES:
        weights += beta * (truth == 0) * Distances(labels).severity(truth == 1, soft=loss == "champ_soft")
    return weights


def cross_entropy(logits: Tensor, yes: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of -y log p - (1 - y) log(1 - p), with p the sigmoid of the logit. All shapes are alike."""
    return functional.binary_cross_entropy_with_logits(logits, yes, weights, reduction="sum")


def class_cross_entropy(logits: Tensor, possible: Tensor) -> Tensor:
    """The sum over items of -log of the softmax's share on the classes not ruled out. Both are (items, classes)."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~possible, -torch.inf).logsumexp(dim=1)).sum()


class SeverityLoss(nn.Module):
    """CHAMP's severity term alone, to add to any loss: the mean over known cells of -s(j) (1 - y) log(1 - p).

    s(j) is `beta` times label j's distance from the item's most specific true labels, over the taxonomy's diameter.
    The distance is the least one or, if `soft`, the harmonic mean. Call it with logits and targets, both
    (items, labels); a target is 1, 0 or NaN for unknown. A yes counts for the label's ancestors too.
    """

    def __init__(
        self, labels: Names | Labels, parents: Parents | None = None, beta: float = 0.2, soft: bool = False
    ) -> None:
        super().__init__()
        self.labels = labels if isinstance(labels, Labels) else Labels(labels, parents)
        self.distances, self.beta, self.soft = Distances(self.labels), number("beta", beta, zero=True), soft

    def severity(self, target: Tensor) -> Tensor:
        """s(j) for every cell: (items, labels), on the device of `target`."""
        return torch.as_tensor(self._severity(self._truth(target)), device=target.device)

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        if logits.shape != target.shape:
            raise FewaskError(
                f"The logits are {tuple(logits.shape)} and the targets {tuple(target.shape)}. Match them."
            )
        truth = self._truth(target)
        yes, weights = (torch.as_tensor(part).to(logits) for part in (truth == 1, self._weights(truth)))
        return cross_entropy(logits, yes, weights) / max(1, int((~np.isnan(truth)).sum()))

    def _truth(self, target: Tensor) -> Array:
        return self.labels.close(checked_truth(target.detach().float().cpu().numpy(), len(target), len(self.labels)))

    def _severity(self, truth: Array) -> Array:
        return self.beta * self.distances.severity(truth == 1, self.soft)

    def _weights(self, truth: Array) -> Array:
        return (truth == 0) * self._severity(truth)


class ChampLoss(SeverityLoss):
    """Cross-entropy over the known cells plus `SeverityLoss`. With `beta=0` it is cross-entropy."""

    def _weights(self, truth: Array) -> Array:
        return ~np.isnan(truth) + super()._weights(truth)
