"""The audit's part of a batch of questions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fewask.checking.assessment import Frame
from fewask.checking.sample import Entry, Sample
from fewask.core.questions import Cost, Question
from fewask.quality.draws import SPOT_CHECK, draw_rates, draws
from fewask.selectors.batch import Batch
from fewask.store.ledger import Ledger

if TYPE_CHECKING:
    from fewask.keeper import Bench

Cells = dict[int, set[int]]
FRAME_CELLS, FRAME_ITEMS = 200_000, 1000
"""A round draws from a fresh random part of a large pool: this many cells or this many items, whichever is more."""
FINISHING_CEILING = 0.1
"""On the way to a target, cells that are more in doubt get asked anyway, and tell little about those that are left."""


class Auditor:
    """Fills `batch` with audit questions, so that they come to `share` of all that is spent.

    away: cells that are already with someone.
    """

    def __init__(self, ledger: Ledger, bench: Bench, cost: Cost, share: float, away: Cells, finishing: bool) -> None:
        self._ledger, self._bench, self._cost, self._share = ledger, bench, cost, share
        self._answers, self._away, self._finishing = bench.engine.answers, away, finishing
        self._sample, self._new = Sample.read(ledger.settings), list[Entry]()
        self._sample.accrue(self._answers, share)
        self.waiting: Cells = {}
        """Cells that were drawn and have no answer yet. The strategy may not ask them: it would pick and choose."""
        cells = self._sample.cells(bench.edition, self._answers)
        for item, label in np.c_[cells.item, cells.label][np.isnan(cells.answer)].tolist():
            if label not in self._answers.skipped.get(item, ()) and item not in bench.unusable:
                self.waiting.setdefault(item, set()).add(label)

    def questions(self, budget: float, others: Callable[[float, Cells], Batch]) -> list[Question]:
        """The audit's questions, spread among those of `others(budget, cells to leave out)`."""
        labels, cost = self._answers.labels, self._cost
        batch = Batch(labels, cost, budget)
        for item, waiting in self.waiting.items():
            if budget - batch.left <= budget * max(0.5, self._share):
                batch.add(item, sorted(waiting - self._away.get(item, set())), SPOT_CHECK)
        coming = sum(cost.of(1 if labels.single else len(asked)) for asked in self._away.values())
        self._draw(batch, lambda: coming + budget - batch.left, leave=budget * (1 - self._share) / 2)
        offer = min(batch.left, max(budget * (1 - self._share), cost.of(1)))
        theirs = others(offer, self.waiting) if self._share < 1 else Batch(labels, cost, offer)
        batch.left -= offer - theirs.left
        total = (lambda: coming + budget - batch.left) if self._share < 1 else (lambda: np.inf)
        self._draw(batch, total, taken=theirs.cells)
        for item, waiting in () if batch or theirs else self.waiting.items():
            batch.add(item, sorted(waiting - self._away.get(item, set())), SPOT_CHECK)
        self._save()
        parts = (batch.questions(), theirs.questions())
        spread = [((at + 0.5) / len(part), question) for part in parts for at, question in enumerate(part)]
        return [question for _, question in sorted(spread, key=lambda pair: pair[0])]

    def _draw(
        self, batch: Batch, coming: Callable[[], float], leave: float = 0, taken: dict[int, list[int]] | None = None
    ) -> None:
        """Draw while the audit is owed something, once `coming` is spent too. What does not fit waits its turn."""
        single, entries = self._answers.labels.single, self._entries(taken or {})
        owed = self._sample.owed(self._cost, single) + (self._share - 0.5) * self._cost.of(1)  # to the nearest question
        while owed + self._share * coming() > 0 and batch.room() and batch.left > leave:
            if (drawn := next(entries, None)) is None:
                return
            entry, labels = drawn
            self._sample.entries.append(entry)
            self._new.append(entry)
            self.waiting.setdefault(entry.item, set()).update(labels)
            owed -= self._cost.of(1 if single else len(labels))
            batch.add(entry.item, labels, SPOT_CHECK)

    def _entries(self, taken: dict[int, list[int]]) -> Iterator[tuple[Entry, list[int]]]:
        answers, ids, frame, seed = self._answers, self._bench.edition.ids, self._frame, self._bench.engine.seed
        is_open = frame.is_open.copy()
        for held in (self._away, self.waiting, answers.skipped, taken):
            for row in np.flatnonzero(np.isin(frame.rows, list(held))):
                is_open[row, list(held[frame.rows[row]])] = False
        rates = draw_rates(frame.proba, frame.yes, is_open, FINISHING_CEILING if self._finishing else 0.5)
        whole, count = answers.labels.single or not self._cost.decide, len(self._sample.entries)
        rng = np.random.default_rng([seed, answers.position, count, 7])
        for row, labels, chances in draws(frame.proba, rates, self._cost, whole, seed, count, rng):
            said = answers.signs(frame.rows[[row]])[0, labels].tolist()
            drawn = ([ids[label] for label in labels], [float(f"{rate:.4g}") for rate in chances], said)
            yield Entry(int(frame.rows[row]), answers.position, answers.size, max(ids), *drawn), labels

    @cached_property
    def _frame(self) -> Frame:
        answers, rng = self._answers, np.random.default_rng([self._bench.engine.seed, self._answers.position, 8])
        return Frame.of(self._bench, max(FRAME_ITEMS, FRAME_CELLS // len(answers.labels)), rng)

    def _save(self) -> None:
        """Before anyone sees the questions. Another process may have drawn meanwhile, so add to what is stored."""
        with self._ledger.database.transaction(durable=bool(self._new)):
            stored = Sample.read(self._ledger.settings)
            Sample(stored.entries + self._new, self._sample.seen, self._sample.allowed).write(self._ledger.settings)
