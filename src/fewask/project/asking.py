"""One call of `ask`, but for the audit: the strategy's questions, and second opinions where they are worth more."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from fewask.checking.review import SECOND_OPINION, second_opinions
from fewask.core.answers import Answers
from fewask.core.questions import Cells, Cost, Question
from fewask.core.turns import checked_item
from fewask.selectors.batch import Batch

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

SKIP_REST = 200
"""A skipped cell rests for this many turns, or until nothing else is left. One skipped twice is not asked again."""
LEAST_DOUBT, MOST_SECOND = 0.2, 0.25
"""A second opinion takes at least this chance of a wrong answer. All together they take at most this share."""
People = str | Iterable[str | None] | None


class Asking:
    def __init__(
        self, bench: Bench, cost: Cost, planned: float | None, pending: Iterable[Question], fill: bool, by: People
    ) -> None:
        self._bench, self._cost, self._planned, self._fill = bench, cost, planned, fill
        self._people = [name or None for name in ([by] if isinstance(by, str) else by or ())]
        labels, size = bench.edition.labels, bench.engine.answers.size
        self.away = _merged(*({checked_item(q.item, size): map(labels.index, q.labels)} for q in pending))
        """The cells that are already with someone."""

    def batch(self, budget: float, reserved: Cells) -> Batch:
        """Questions within the budget, on none of the `reserved` cells."""
        away, batch = _merged(self.away, reserved), Batch(self._bench.edition.labels, self._cost, budget)
        for rest in (SKIP_REST, 0) if self._bench.engine.answers.skipped else (0,):
            if not batch:
                self._choose(batch, away, rest)
        return self._with_second_opinions(batch, budget, away) if self._people else batch

    def _choose(self, batch: Batch, away: Cells, rest: int) -> None:
        engine, budget = self._bench.engine, batch.left
        unusable = dict.fromkeys(self._bench.unusable, set(range(len(batch.labels))))  # noqa: RUF024 (one set for all)
        resting, spent = _resting(engine.answers, rest), engine.answers.spent(batch.cost)
        while batch.room() and (self._fill or not batch):
            left, held = batch.left, _merged(away, batch.cells)
            context = {"spent": spent + budget - left, "planned": self._planned, "fill": self._fill}
            engine.choose(batch, withheld=_merged(held, resting) | unusable, pending=held, **context)
            if batch.left == left:
                break

    def _with_second_opinions(self, new: Batch, budget: float, away: Cells) -> Batch:
        """An answer is asked again if it is likelier to be wrong than the model is on the new questions."""
        engine = self._bench.engine
        if not any(engine.answers.people.keys() - {by} for by in self._people):
            return new
        worth, most = LEAST_DOUBT, budget
        if new:
            proba = engine.proba(np.array(list(new.cells)))
            doubt = [np.minimum(p, 1 - p)[labels].max() for p, labels in zip(proba, new.cells.values(), strict=True)]
            worth, most = max(worth, float(np.mean(doubt))), MOST_SECOND * (budget - new.left)
        batch = Batch(new.labels, new.cost, budget)
        for item, label in second_opinions(self._bench, self._people, worth):
            if budget - batch.left >= most:
                break
            if label not in away.get(item, ()) and item not in new.cells:
                batch.add(item, range(len(new.labels)) if new.labels.single else [label], SECOND_OPINION)
        if not batch:
            return new
        for question in new.questions():
            batch.add(question.item, map(new.labels.index, question.labels), question.why)
        return batch


def _resting(answers: Answers, rest: int) -> Cells:
    now = answers.position
    return {
        item: {label for label, at in skips.items() if len(at) > 1 or now - at[-1] <= rest}
        for item, skips in answers.skipped.items()
    }


def _merged(*cells: Mapping[int, Iterable[int]]) -> Cells:
    merged: Cells = {}
    for part in cells:
        for item, labels in part.items():
            merged.setdefault(item, set()).update(labels)
    return merged
