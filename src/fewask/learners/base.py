"""What every learner and every fitted model can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import torch

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State, blocks
from fewask.core.labels import Labels
from fewask.features.views import Features

MapRows = Callable[[Callable[[Features, Array], Any], Iterable[Array]], Iterable[Any]]
"""Applies a function of the pool's features and some rows to blocks of rows, and gives the results in order."""


class Model(ABC):
    """A fitted model. It does not change when its learner learns more."""

    labels: Labels
    threshold: float = 0.5
    """The probability from which a cell is decided yes."""

    @abstractmethod
    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        """(rows, labels) float32 for one block of rows. The model may use `known`, or ignore it."""

    @abstractmethod
    def state(self) -> State:
        """All that `Learner.load` needs to rebuild this model."""

    def proba(self, features: Features, rows: Array | None = None, answers: Answers | None = None) -> Array:
        """Coherent probabilities (rows, labels). With `answers`, known cells stand as they are known."""
        rows = np.arange(len(features)) if rows is None else rows
        result = np.empty((len(rows), len(self.labels)), np.float32)
        for block in blocks(len(rows), max(1024, len(self.labels))):
            known = None if answers is None else answers.matrix(rows[block])
            result[block] = self.raw_proba(features, rows[block], known)
            if known is not None:
                np.copyto(result[block], known, where=~np.isnan(known))
            self.labels.cohere(result[block])
            if known is not None:
                np.copyto(result[block], known, where=~np.isnan(known))
        return result

    def embed(self, features: Features, rows: Array) -> Array | None:
        """(rows, width) in the model's own learned space, if it has one."""
        return None


class Learner(ABC):
    """Turns answers into models. The constructor takes settings; `start` binds it to one pool."""

    offers: ClassVar[frozenset[str]] = frozenset()
    """What it can do beyond probabilities, for strategies to name in their `needs`."""

    idempotent: ClassVar[bool] = False
    """Whether `learn` changes nothing when the answers have not moved."""
    notes: Mapping[str, Array] = MappingProxyType({})
    """The strategy's memory, for a learner that trains in the strategy's stages."""

    def start(self, features: Features | None, labels: Labels, seed: int, device: torch.device) -> None:
        """Called once, before anything else. `features` is `None` where only `load` will follow."""
        self.labels, self.seed, self.device = labels, seed, device
        if features is not None:
            self.features = features
        self.map_rows: MapRows = lambda function, parts: (function(self.features, rows) for rows in parts)
        """For passes over the whole pool. A cluster puts its own in place of this loop."""

    @abstractmethod
    def fit(self, rows: Array, truth: Array) -> Model:
        """A model of these pool rows, with `truth` (rows, labels) of 1, 0 and NaN. It changes nothing.

        It must work with no rows, and with labels that have no answer or answers of one kind only.
        """

    @abstractmethod
    def load(self, state: State) -> Model:
        """The model that gave this `Model.state`."""

    def learn(self, answers: Answers) -> Model:
        """The model of all answers so far. Called when the log has moved; it may start from the last one."""
        return self.fit(*answers.training_set())

    def state(self) -> State:
        """What `learn` carries from one call to the next, so that a reopened project goes on alike."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """Go on from a `state`, which may be older than the answers."""
