"""All that a strategy may see when it chooses questions. The truth is not here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewask.core.answers import UNKNOWN, Answers
from fewask.core.arrays import Array, Matrix, State, sample_rows
from fewask.core.labels import Labels
from fewask.features.views import Features
from fewask.learners.base import Learner, Model
from fewask.selectors.batch import Batch

CANDIDATE_CELLS = 2_000_000
CANDIDATES = 20_000
EXAMPLES = 2_000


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

    @cached_property
    def predicted(self) -> Array:
        """(candidates, labels) yes or no, as the model would decide now."""
        return self.labels.decide(self.proba, self.model.threshold)

    @cached_property
    def answered(self) -> Array:
        """The items with a known cell, or a sample of 2,000 of them."""
        rows = self.answers.items[self.answers.values.any(axis=1)]
        return rows[sample_rows(len(rows), EXAMPLES, self.rng)]

    @cached_property
    def answered_labels(self) -> Array:
        """(answered, labels) yes or no. The model fills in the unknown cells."""
        known = self.answers.matrix(self.answered)
        if not np.isnan(known).any():
            return known == 1
        return self.labels.decide(self.model.proba(self.features, self.answered, self.answers), self.model.threshold)

    def points(self, items: Array) -> Matrix:
        """(items, width): the items in the model's own learned space if it has one, else their feature vectors."""
        embedded = self.model.embed(self.features, items) if "embedding" in self.learner.offers else None
        return self.features.vectors(items) if embedded is None else embedded

    def refit(self, items: Array, truth: Array) -> Model:
        """The model that would follow if these items had the labels `truth` (items, labels). Nothing is recorded."""
        rows, known = self.answers.training_set()
        others = ~np.isin(rows, items)
        return self.learner.fit(np.concatenate([rows[others], items]), np.vstack([known[others], truth]))

    def size(self, whole_items: bool) -> int:
        """How many items, or cells, to ask before learning again: 20, or a tenth of those known so far."""
        if self.fill:
            return 1 << 30
        known = len(self.answers.items) if whole_items or self.batch.whole_items else self.answers.count
        return max(20, known // 10)

    def count(self, whole_items: bool) -> int:
        """How many items, or cells, this round will ask: its `size`, or fewer if the budget or the pool runs out."""
        if not whole_items and not self.batch.whole_items:
            return min(self.size(False), int(self.open.sum()), math.ceil(self._affordable(1)))
        decisions = 1 if self.labels.single else self.open.sum() / max(1, len(self.items))
        return min(self.size(True), len(self.items), math.ceil(self._affordable(decisions)))

    def _affordable(self, decisions: float) -> float:
        return self.batch.left / (self.batch.cost.read + self.batch.cost.decide * max(1, decisions))
