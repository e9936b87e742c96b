"""All that a strategy may see when it chooses questions. The truth is not here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewask.core.answers import UNKNOWN, Answers
from fewask.core.arrays import Array, State, sample_rows
from fewask.core.labels import Labels
from fewask.features.views import Features
from fewask.learners.base import Learner, Model
from fewask.selectors.batch import Batch

CANDIDATE_CELLS = 2_000_000
CANDIDATES = 20_000


@dataclass
class Round:
    """One call of `ask`. A strategy reads from it, and adds its questions to `batch`."""

    features: Features
    answers: Answers
    learner: Learner
    current_model: Callable[[], Model]
    batch: Batch
    rng: np.random.Generator
    memory: State
    """The strategy's own notes. They last from round to round, and are stored with the project."""
    withheld: dict[int, set[int]] = field(default_factory=dict)
    """By item, unknown labels that must not be asked now: skipped, set aside, or already with someone."""
    pending: dict[int, set[int]] = field(default_factory=dict)
    """The part of `withheld` whose answers are on their way."""
    spent: float = 0.0
    planned: float | None = None
    """The total that the user means to spend, if they said."""
    fill: bool = False
    """Whether to spend the whole budget, rather than stop where answers would help to choose."""

    @property
    def labels(self) -> Labels:
        return self.answers.labels

    @property
    def model(self) -> Model:
        """The model of all answers so far. It is fitted only if a strategy asks for it."""
        return self.current_model()

    def is_open(self, items: Array) -> Array:
        """(items, labels): the cells that may be asked. This is the one place where cells are masked."""
        is_open = self.answers.signs(items) == UNKNOWN
        for row in np.flatnonzero(np.isin(items, list(self.withheld))):
            is_open[row, list(self.withheld[items[row]])] = False
        return is_open

    def sample(self, most: int) -> Array:
        """All the items with an open cell, or a fresh sample of `most` of them. Sorted."""
        touched = np.union1d(self.answers.items, np.array(list(self.withheld), np.int64))
        closed = touched[~self.is_open(touched).any(axis=1)]
        ranks = sample_rows(self.answers.size - len(closed), most, self.rng)
        return ranks + np.searchsorted(closed - np.arange(len(closed)), ranks, side="right")

    @cached_property
    def items(self) -> Array:
        """This round's candidates. Their number is bounded, so a round's cost does not grow with the pool."""
        return self.sample(min(CANDIDATES, max(500, CANDIDATE_CELLS // len(self.labels))))

    @cached_property
    def open(self) -> Array:
        """`is_open` for the candidates."""
        return self.is_open(self.items)

    @cached_property
    def proba(self) -> Array:
        """(candidates, labels) probabilities, with known cells at 0 or 1."""
        return self.model.proba(self.features, self.items, self.answers)

    def size(self, whole_items: bool) -> int:
        """How many items, or cells, to ask before learning again: 20, or a tenth of those known so far."""
        if self.fill:
            return 1 << 30
        known = len(self.answers.items) if whole_items or self.labels.single else self.answers.count
        return max(20, known // 10)
