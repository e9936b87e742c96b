"""The audit's part of a batch of questions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fewask.checking.assessment import Frame
from fewask.checking.sample import Entry, Sample
from fewask.core.questions import Cells, Cost, Question
from fewask.quality.draws import SPOT_CHECK, draw_rates, draws
from fewask.selectors.batch import Batch
from fewask.store.ledger import Ledger

if TYPE_CHECKING:
    from fewask.engine.keeper import Bench

FRAME_CELLS, FRAME_ITEMS = 200_000, 1000
"""A round draws from a fresh random part of a large pool: this many cells or this many items, whichever is more."""
FINISHING_CEILING = 0.1
"""On the way to a target, cells that are more in doubt get asked anyway, and tell little about those that are left."""


class Auditor:
    """Adds audit questions to the others, so that they come to `share` of all that is spent.

    away: cells that are already with someone.
    """

    def __init__(self, ledger: Ledger, bench: Bench, cost: Cost, share: float, away: Cells, finishing: bool) -> None:
        self._ledger, self._bench, self._cost, self._share = ledger, bench, cost, share
        self._answers, self._away, self._finishing = bench.engine.answers, away, finishing
        self._sample, self._new = Sample.read(ledger.settings), list[Entry]()
        self._sample.accrue(self._answers, share)
        single = self._answers.labels.single
        coming = sum(cost.of(1 if single else len(asked)) for asked in away.values())
        self._owed = self._sample.owed(cost, single) + share * coming
        self.waiting: Cells = {}
        """Cells that were drawn and have no answer yet. The strategy may not ask them: it would pick and choose."""
        cells = self._sample.cells(bench.edition, self._answers)
        for item, label in np.c_[cells.item, cells.label][np.isnan(cells.answer)].tolist():
            if label not in self._answers.skipped.get(item, ()) and item not in bench.unusable:
                self.waiting.setdefault(item, set()).add(label)

    def questions(self, budget: float, others: Callable[[float, Cells], Batch]) -> list[Question]:
        """The audit's questions, spread among those of `others(budget, cells to leave out)`."""
        labels, least = self._answers.labels, self._cost.of(1)
        batch = Batch(labels, self._cost, budget)
        self._repeat(batch, leave=budget * min(0.5, 1 - self._share))
        self._draw(batch, budget, leave=budget * (1 - self._share) / 2)
        due = self._due(budget)
        offer = min(batch.left, max(batch.left - (due + least / 2 if due > 0 else 0), least))
        theirs = others(offer, self.waiting) if self._share < 1 else Batch(labels, self._cost, offer)
        batch.left -= offer - theirs.left
        self._draw(batch, budget, taken=theirs.cells)
        if not batch and not theirs:
            self._repeat(batch)
        self._save()
        parts = (batch.questions(), theirs.questions())
        spread = [((at + 0.5) / len(part), question) for part in parts for at, question in enumerate(part)]
        return [question for _, question in sorted(spread, key=lambda pair: pair[0])]

    def _repeat(self, batch: Batch, leave: float = 0) -> None:
        """Ask again what was drawn and never answered."""
        for item, waiting in self.waiting.items():
            labels = sorted(waiting - self._away.get(item, set()))
            if not batch or (batch.left >= leave and batch.room(item) >= len(labels)):
                batch.add(item, labels, SPOT_CHECK)

    def _due(self, more: float) -> float:
        """What the audit is owed once `more` is spent too. Above 0 if one more question brings it nearer its share."""
        return self._owed + self._share * more - self._cost.of(1) / 2 if self._share < 1 else np.inf

    def _draw(self, batch: Batch, budget: float, leave: float = 0, taken: dict[int, list[int]] | None = None) -> None:
        """Draw while something is due. What does not fit in the batch waits its turn."""
        entries = self._entries(taken or {})
        while self._due(budget - batch.left + self._cost.of(1)) > 0 and batch.room() and batch.left > leave:
            if (drawn := next(entries, None)) is None:
                return
            entry, labels = drawn
            self._sample.entries.append(entry)
            self._new.append(entry)
            self.waiting.setdefault(entry.item, set()).update(labels)
            self._owed -= self._cost.of(1 if batch.labels.single else len(labels))
            if batch.room(entry.item) < len(labels):  # in two parts, the item would be read twice
                return
            batch.add(entry.item, labels, SPOT_CHECK)

    def _entries(self, taken: dict[int, list[int]]) -> Iterator[tuple[Entry, list[int]]]:
        answers, ids, frame, seed = self._answers, self._bench.edition.ids, self._frame, self._bench.engine.seed
        is_open, learner = frame.is_open.copy(), type(self._bench.engine.learner).__name__
        for held in (self._away, self.waiting, answers.skipped, taken):
            for row in np.flatnonzero(np.isin(frame.rows, list(held))).tolist():
                is_open[row, list(held[frame.rows[row]])] = False
        rates = draw_rates(frame.proba, frame.yes, is_open, FINISHING_CEILING if self._finishing else 0.5)
        whole, count = answers.labels.single or not self._cost.decide, len(self._sample.entries)
        rng = np.random.default_rng([seed, answers.position, count, 7])
        for row, labels, chances in draws(frame.proba, rates, self._cost, whole, seed, count, rng):
            said = answers.signs(frame.rows[[row]])[0, labels].tolist()
            chances, probas = ([float(f"{x:.4g}") for x in part] for part in (chances, frame.proba[row, labels]))
            drawn = ([ids[label] for label in labels], chances, probas, said)
            yield Entry(int(frame.rows[row]), answers.position, answers.size, max(ids), learner, *drawn), labels

    @cached_property
    def _frame(self) -> Frame:
        answers, rng = self._answers, np.random.default_rng([self._bench.engine.seed, self._answers.position, 8])
        return Frame.of(self._bench, max(FRAME_ITEMS, FRAME_CELLS // len(answers.labels)), rng)

    def _save(self) -> None:
        """Before anyone sees the questions. Another process may have drawn meanwhile, so add to what is stored."""
        with self._ledger.database.transaction(durable=bool(self._new)):
            stored = Sample.read(self._ledger.settings)
            replace(self._sample, entries=stored.entries + self._new).write(self._ledger.settings)
