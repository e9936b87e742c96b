"""How much of the pool's error an answer should remove, under a Gaussian posterior with a probit link.

An answer about item i shrinks the variance at item r by g(i) cov(i, r)^2. Weighted by how much r's decision hangs on
that variance, and summed over r, this is the gain: g(i) times the *reach* of i.
"""

import torch
from torch import Tensor

from fewask.learners.bayesian.propagation import log_density

RARITY = 0.4


def information(z: Tensor, proba: Tensor, above: Tensor | float, slip: float) -> Tensor:
    """The Fisher information about z of an answer. The truth is yes with the chance `above` * `proba`, where `proba`
    is Phi(z), and the answer is its opposite with the chance `slip`.
    """
    slope = (1 - 2 * slip) * above
    yes = slip + slope * proba
    return slope**2 * (2 * log_density(z)).exp() / (yes * (1 - yes) + 1e-7 * above + 1e-30)


def certainty_information(z: Tensor, chance: Tensor) -> Tensor:
    """The same for an answer that turned out one way, which had this `chance`: the squared slope of its logarithm."""
    return (log_density(z).exp() / chance).square()


def stakes(z: Tensor, variance: Tensor, threshold: float, rate: Tensor) -> Tensor:
    """How much each cell's decision hangs on its variance. `threshold` is on the z scale; rare labels count more."""
    return (log_density(z) + log_density(z - threshold)).exp() / (1 + variance) / (rate + 0.01) ** RARITY


def priority_sample(weights: Tensor, draws: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`count` positions a row, with new weights that keep any weighted sum unbiased (Duffield et al. 2007).

    draws: uniform on (0, 1], like `weights` in shape.
    """
    if count >= weights.shape[1]:
        return torch.arange(weights.shape[1], device=weights.device).expand(weights.shape), weights
    priority, chosen = (weights / draws).topk(count + 1, dim=1)
    return chosen[:, :-1], weights.gather(1, chosen[:, :-1]).maximum(priority[:, -1:])


def reach(covariance: Tensor, references: Tensor, weights: Tensor) -> Tensor:
    """(items,): the weighted sum of each item's squared covariance (references, items) with the others."""
    squares = covariance.square()
    squares[torch.arange(len(references)), references] = 0
    return weights @ squares


def prior_reach(gram: Tensor, own: Tensor, weights: Tensor) -> Tensor:
    """`reach` (labels, items) over all items, where each label's covariance is `gram` + own own'. Both are like it."""
    squares = weights @ gram.square()
    if own.any():
        squares += own * (2 * (weights * own) @ gram + own * (weights * own.square()).sum(dim=1, keepdim=True))
    return (squares - weights * (gram.diagonal() + own.square()).square()).clamp_(min=0)
