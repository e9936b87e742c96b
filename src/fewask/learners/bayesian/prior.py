"""What is believed about each label before its first answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtri

from fewask.core.arrays import Array, State
from fewask.core.labels import Labels
from fewask.features.views import Features

LABELS_AN_ITEM = 2.0
RATE_VARIANCE = 1.5
HINT_VARIANCE = 0.25


@dataclass(frozen=True)
class Prior:
    """A label's latent function is its base, plus its hints, plus a draw from the kernel.

    The base and the weight of the hints are uncertain too, which adds a constant and a product to the kernel.
    """

    weights: Array
    """Of the kernel's parts."""
    base: Array
    """(labels,)"""
    name_scale: Array
    """(2, labels): the pool's mean and deviation of the similarity to each label's name."""

    @classmethod
    def initial(cls, labels: Labels, features: Features, anchors: Array, weights: Array, names: bool) -> Self:
        first = np.array([above[0] + 1 if above else 0 for above in labels.parents])
        siblings = np.bincount(first)[first]
        rate = np.where(first == 0, np.minimum(0.4, LABELS_AN_ITEM / siblings), np.minimum(0.5, 1 / siblings))
        for group in map(list, labels.groups):
            rate[group] = np.minimum(rate[group], 1 / len(group))
        base = ndtri(torch.tensor(rate)).numpy() * np.sqrt(1 + weights.sum() + RATE_VARIANCE)
        name_scale = np.zeros((0, len(labels)))
        if names and features.similarity:
            similarity = features.similarity(anchors)
            name_scale = np.stack([similarity.mean(axis=0), similarity.std(axis=0) + 1e-6])
        return cls(weights, base, name_scale)

    def hints(self, features: Features, rows: Array, device: torch.device) -> Tensor | None:
        """(labels, rows): what the labels' names and the user's own scores say, on the latent scale."""
        hints = None
        if len(self.name_scale) and features.similarity:
            scores = (features.similarity(rows) - self.name_scale[0]) / self.name_scale[1]
            hints = scores - scores.mean(axis=1, keepdims=True) * (len(self.base) > 1)
        if features.prior:
            z = ndtri(torch.tensor(features.prior(rows)).clamp(1e-3, 1 - 1e-3)).numpy()
            own = z * np.sqrt(1 + self.weights.sum() + RATE_VARIANCE) - self.base
            hints = np.where(np.isnan(own), 0 if hints is None else hints, own)
        return None if hints is None else torch.tensor(hints.T, dtype=torch.float32, device=device).contiguous()

    def with_weights(self, weights: Array) -> Self:
        return replace(self, weights=weights)

    def state(self) -> State:
        return {f"prior.{name}": value for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**{name: state[f"prior.{name}"] for name in cls.__dataclass_fields__})
