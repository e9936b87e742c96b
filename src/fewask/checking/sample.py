"""The audit's sample: which cells were drawn, and how likely that was.

An answer is matched to its draw by the cell alone, so it may come from any process, sheet or tool, and undo needs
no repair.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from fewask.core.answers import UNKNOWN, Answers
from fewask.core.arrays import Array
from fewask.core.questions import Cost
from fewask.store.ledger import Edition
from fewask.store.records import Records

SETTING = "audit_sample"
LEAST_REACH = 0.9
"""A draw counts while the items and labels that it could have fallen on are this share of today's."""


class Entry(NamedTuple):
    """One audit question. Labels are their lasting ids."""

    item: int
    position: int
    """The length of the log when it was drawn."""
    items: int
    newest_label: int
    learner: str
    labels: list[int]
    rates: list[float]
    probas: list[float]
    """The probabilities by the model of that time."""
    said: list[int]
    """The sign of a function's answer that it checks, or 0 for a prediction."""


class Drawn(NamedTuple):
    """The cells of the entries that count, one each."""

    item: Array
    label: Array
    position: Array
    rate: Array
    proba: Array
    said: Array
    same_learner: Array
    answer: Array
    """What people say: 1, 0 or NaN."""


@dataclass
class Sample:
    entries: list[Entry] = field(default_factory=list)
    seen: list[float] = field(default_factory=lambda: [0, 0])
    """The project's reads and decisions when the allowance was last brought up to date."""
    allowed: list[float] = field(default_factory=lambda: [0, 0])
    """The audit's share of those."""
    share: float = 0.0
    """Its share since then. A new share counts from now on, and not for what is already spent."""

    @classmethod
    def read(cls, settings: Records) -> Self:
        stored = settings.get(SETTING, {})
        return cls(**stored | {"entries": [Entry(*entry) for entry in stored.get("entries", ())]})

    def write(self, settings: Records) -> None:
        settings[SETTING] = vars(self)

    def accrue(self, answers: Answers, share: float) -> None:
        now = np.array([answers.reads, answers.decisions])
        self.allowed = (self.allowed + self.share * (now - self.seen)).tolist()
        self.seen, self.share = now.tolist(), share

    def cost(self, cost: Cost, single: bool) -> float:
        """What all of its questions come to."""
        return sum(cost.of(1 if single else len(entry.labels)) for entry in self.entries)

    def owed(self, cost: Cost, single: bool) -> float:
        """How far the audit is behind its share."""
        return self.allowed[0] * cost.read + self.allowed[1] * cost.decide - self.cost(cost, single)

    def cells(self, edition: Edition, answers: Answers, learner: str = "") -> Drawn:
        """Left out: erased items, labels that are gone, and draws from before the pool or the labels grew by much."""
        places, ids = {id: place for place, id in enumerate(edition.ids)}, np.sort(edition.ids)
        reach = np.searchsorted(ids, [entry.newest_label for entry in self.entries], side="right") / len(ids)
        rows = {
            (entry.item, places[id]): (
                entry.item,
                places[id],
                entry.position,
                said,
                rate,
                proba,
                entry.learner == learner,
            )
            for entry, labels in zip(self.entries, reach.tolist(), strict=True)
            if entry.items / answers.size * labels >= LEAST_REACH and entry.item not in edition.erased
            for id, rate, proba, said in zip(entry.labels, entry.rates, entry.probas, entry.said, strict=True)
            if id in places
        }
        table = np.array(list(rows.values())).reshape(-1, 7)
        item, label, position, said = table[:, :4].astype(np.int64).T
        items, row = np.unique(item, return_inverse=True)
        signs = _peoples_signs(answers, items)[row, label]
        answer = np.where(signs == UNKNOWN, np.nan, signs > 0)
        return Drawn(item, label, position, table[:, 4], table[:, 5], said, table[:, 6] == 1, answer)


def _peoples_signs(answers: Answers, items: Array) -> Array:
    """(items, labels): a function is no judge of the labels, so its votes are left out."""
    signs = answers.signs(items)
    for row, item in enumerate(items.tolist() if answers.fees else ()):
        if (votes := answers.votes(item)).keys() & answers.fees.keys():
            people = [said for by, said in votes.items() if by not in answers.fees]
            signs[row] = np.sign(answers.implied(people).sum(axis=0))
    return signs
