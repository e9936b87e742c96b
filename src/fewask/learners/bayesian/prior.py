"""What is believed about each label before its first answer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtri

from fewask.core.arrays import Array, State
from fewask.core.labels import Labels
from fewask.features.kernel import Kernel
from fewask.features.views import Features

KERNEL_VARIANCE, RATE_VARIANCE, HINT_VARIANCE = 8.0, 1.5, 0.25
LATENT_SCALE = (1 + KERNEL_VARIANCE + RATE_VARIANCE) ** 0.5
LABELS_AN_ITEM = 2.0
STRAIGHT_SHARE = 0.2
ECHO_SHARE, ECHO_FROM, ECHO_RIDGE = 0.5, 1.5, 10.0


def starting_mix(kinds: list[str], smooth: bool) -> Array:
    """The variance of each of the kernel's parts before any answer."""
    tables = kinds.count("table")
    smoothed = (0.3 if tables == len(kinds) else 0.15) if smooth else 0.0
    return KERNEL_VARIANCE * np.array(
        [*[(1 - smoothed) / len(kinds)] * len(kinds), *[STRAIGHT_SHARE] * tables, smoothed + 1e-6]
    )


@dataclass(frozen=True)
class Tuning:
    """The part of the prior that the answers choose."""

    mix: Array
    """The variance of each of the kernel's parts."""
    level: Array
    """(labels,): what is added to each label's base. The roots share one value, and all others another."""
    rate_variance: float
    link: Array
    """See `linked`."""
    slip: float
    """The chance that an answer is the opposite of the truth."""
    keywords: Array
    """(labels, few): columns of the counts. Unused places have a `keyword_variance` of 0."""
    keyword_variance: Array

    @property
    def rivalry(self) -> Array:
        """The link with its competition alone, which leaves the posterior's own doubt as it is."""
        return np.array([1, 0, self.link[2] / self.link[0]])

    def state(self) -> State:
        return {f"tuning.{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        values: list[Any] = [state[f"tuning.{name}"][()] for name in cls.__dataclass_fields__]
        return cls(*values)


@dataclass(frozen=True)
class Prior:
    """A label's latent function is its base, plus its hints, plus a draw from the kernel.

    The base and the weight of the hints are uncertain too, which adds a constant and a product to the kernel.
    Hints come from an item's similarity to the label's name, and from its *echo*: its similarity to the anchors
    that are most like that name. The user's own scores take their place where there are any.
    """

    base: Tensor
    """(labels,)"""
    names: Tensor
    """(2, labels): the offset and the factor that standardise the similarity to each name. Empty without names."""
    echo: Tensor
    """(labels, anchors)"""

    @classmethod
    def fit(cls, labels: Labels, features: Features, kernel: Kernel, anchors: Array, names: bool, echo: bool) -> Self:
        family = labels.families
        siblings = np.bincount(family)[family]
        rate = np.where(labels.depth == 0, np.minimum(0.4, LABELS_AN_ITEM / siblings), np.minimum(0.5, 1 / siblings))
        for group in map(list, labels.groups):
            rate[group] = np.minimum(rate[group], 1 / max(2, len(group)))
        base = LATENT_SCALE * ndtri(kernel.plain.new_tensor(rate))
        if not (names and features.similarity):
            return cls(base, base.new_zeros(0, len(labels)), base.new_zeros(len(labels), 0))
        similarity = base.new_tensor(features.similarity(anchors))
        scale = torch.stack([similarity.mean(dim=0), 1 / (similarity.std(dim=0, correction=0) + 1e-6)])
        likely = (_against_others((similarity - scale[0]) * scale[1]) - ECHO_FROM).clamp(min=0)
        ridged = kernel.plain + ECHO_RIDGE * torch.eye(len(anchors), device=base.device)
        weights = torch.cholesky_solve(likely - likely.mean(dim=0), torch.linalg.cholesky(ridged))
        weights *= echo * ECHO_SHARE / ((kernel.plain @ weights).std(dim=0, correction=0) + 1e-3)
        scale[1] *= 1 - echo * ECHO_SHARE
        return cls(base, scale, weights.T.contiguous())

    def hints(self, features: Features, rows: Array, plain: Tensor) -> Tensor | None:
        """(labels, rows) on the latent scale. `plain` is the rows' similarity to the anchors."""
        hints = None
        if len(self.names) and features.similarity:
            by_name = (plain.new_tensor(features.similarity(rows)) - self.names[0]) * self.names[1]
            hints = _against_others(by_name + plain @ self.echo.T)
        if features.prior:
            own = LATENT_SCALE * ndtri(plain.new_tensor(features.prior(rows)).clamp(1e-3, 1 - 1e-3)) - self.base
            hints = own.nan_to_num(0) if hints is None else torch.where(own.isnan(), hints, own)
        return None if hints is None else hints.T.contiguous()

    def state(self) -> State:
        return {f"prior.{name}": value.cpu().numpy() for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, device: torch.device) -> Self:
        return cls(*(torch.tensor(state[f"prior.{name}"], device=device) for name in cls.__dataclass_fields__))


def _against_others(scores: Tensor) -> Tensor:
    """An item that is like every label is like none in particular."""
    return scores - scores.mean(dim=1, keepdim=True) if scores.shape[1] > 2 else scores
