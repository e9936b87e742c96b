"""The append-only log of answers, and what it makes known."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fewask.core.arrays import Array, blocks
from fewask.core.labels import Labels

YES, NO, UNKNOWN = 1, -1, 0

Votes = dict[str | None, dict[int, bool | None]]
"""Each person's standing answers about one item, by label. `None` is a skip."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One entry of the log: a person's answers about one item, or the undoing of an earlier entry."""

    item: int
    values: Mapping[int, bool | None] = field(default_factory=dict)
    by: str | None = None
    withdrawn: tuple[int, ...] = ()
    """The labels whose earlier answers by this person the turn replaces."""
    undoes: int | None = None
    """The position in the log of the turn that this one takes back."""
    at: float = 0.0
    seconds: float | None = None
    why: str = ""


class Answers:
    """The log holds only what people said. Everything else here is derived from it, item by item.

    Where people disagree about a cell, the side with more `weights` stands.
    """

    def __init__(self, items: int, labels: Labels) -> None:
        self.labels = labels
        self.log: list[Turn] = []
        self.undone: set[int] = set()
        self.weights: dict[str | None, float] = {}
        """Each person's say in a disagreement, in the order in which they first answered."""
        self.changed = np.zeros(len(labels), np.int64)
        """For each label, a number that moves whenever one of its cells does."""
        self.skipped: dict[int, dict[int, list[int]]] = {}
        """By item, then label: the log positions of the standing skips."""
        self.count = 0
        """How many yeses and noes stand, without the implied ones."""
        self._turns: dict[int, list[int]] = defaultdict(list)
        self._given: dict[int, int] = {}
        self._slot = np.zeros(items, np.int32)  # 0, a row that stays unknown, for an untouched item
        self._items = np.zeros(64, np.int64)
        self._values = np.zeros((64, len(labels)), np.int8)
        self._used = 1

    @property
    def position(self) -> int:
        """The length of the log. Whatever was computed at another position is stale."""
        return len(self.log)

    @property
    def size(self) -> int:
        """How many items the pool has."""
        return len(self._slot)

    @property
    def items(self) -> Array:
        """The items that the log touches, in the order of their first turn."""
        return self._items[1 : self._used]

    @property
    def values(self) -> Array:
        """(touched items, labels) of YES, NO and UNKNOWN, implied cells included."""
        return self._values[1 : self._used]

    def signs(self, rows: Array) -> Array:
        """(rows, labels) of YES, NO and UNKNOWN for any items."""
        return self._values[self._slot[rows]]

    def matrix(self, rows: Array) -> Array:
        """(rows, labels) float32 of 1, 0 and NaN for any items."""
        return np.array([np.nan, 1, 0], np.float32)[self.signs(rows)]

    def training_set(self) -> tuple[Array, Array]:
        """The items with a known cell, and their `matrix`."""
        rows = self.items[self.values.any(axis=1)]
        return rows, self.matrix(rows)

    def turns(self, item: int) -> list[int]:
        """The log positions of the item's turns that stand, oldest first."""
        return [at for at in self._turns.get(item, ()) if at not in self.undone]

    def votes(self, item: int) -> Votes:
        """What each person now says about the item. A skip never hides an answer."""
        votes: Votes = {}
        for turn in map(self.log.__getitem__, self.turns(item)):
            said = votes.setdefault(turn.by, {})
            for label in turn.withdrawn:
                said.pop(label, None)
            said.update({k: v for k, v in turn.values.items() if v is not None or k not in said})
        return votes

    def conflict(self, first: Mapping[int, bool | None], second: Mapping[int, bool | None]) -> bool:
        """Whether two sets of answers about one item cannot both be true."""
        if self.labels.independent:
            return any({first.get(label), value} == {True, False} for label, value in second.items())
        yes, no = self._masks([first, second])
        yes, no = self.labels.settle(yes.any(axis=0, keepdims=True), no.any(axis=0, keepdims=True))
        return bool((yes & no).any())

    def extend(self, turns: Iterable[Turn]) -> None:
        """Append turns that are already checked, and derive what follows."""
        touched: dict[int, None] = {}
        for turn in turns:
            if turn.undoes is None:
                self._turns[turn.item].append(len(self.log))
                self.weights.setdefault(turn.by, 1.0)
            else:
                self.undone.add(turn.undoes)
            self.log.append(turn)
            touched[turn.item] = None
        self.derive(list(touched))

    def derive(self, items: list[int]) -> None:
        """Work out the known cells of these items again, as after a change of `weights`."""
        # A hair more weight for whoever answered first breaks ties, the same way for a whole item.
        say = {by: weight + 1e-6 / (rank + 1) for rank, (by, weight) in enumerate(self.weights.items())}
        for block in blocks(len(items), len(self.labels) * len(say)):
            part = items[block]
            ballots = [(row, by, said) for row, item in enumerate(part) for by, said in self._tally(item)]
            yes, no = self.labels.settle(*self._masks([said for _, _, said in ballots]))
            total = np.zeros((len(part), len(self.labels)))
            weights = np.array([say[by] for _, by, _ in ballots])[:, None]
            np.add.at(total, [row for row, _, _ in ballots], weights * yes - weights * no)
            slots, signs = [self._place(item) for item in part], np.sign(total).astype(np.int8)
            self.changed += (self._values[slots] != signs).any(axis=0)
            self._values[slots] = signs

    def _tally(self, item: int) -> list[tuple[str | None, dict[int, bool | None]]]:
        """The item's votes. Brings its share of `count` and `skipped` up to date."""
        votes = self.votes(item)
        given = sum(value is not None for said in votes.values() for value in said.values())
        self.count += given - self._given.get(item, 0)
        self._given[item] = given
        self.skipped.pop(item, None)
        for at in self.turns(item):
            for label in (label for label, value in self.log[at].values.items() if value is None):
                self.skipped.setdefault(item, {}).setdefault(label, []).append(at)
        return list(votes.items())

    def _masks(self, ballots: list[Mapping[int, bool | None]]) -> tuple[Array, Array]:
        signs = np.zeros((len(ballots), len(self.labels)), np.int8)
        for row, said in zip(signs, ballots, strict=True):
            row[list(said)] = [UNKNOWN if value is None else YES if value else NO for value in said.values()]
        return signs == YES, signs == NO

    def _place(self, item: int) -> int:
        if not self._slot[item]:
            if self._used == len(self._items):
                self._items = np.concatenate([self._items, np.zeros_like(self._items)])
                self._values = np.concatenate([self._values, np.zeros_like(self._values)])
            self._slot[item], self._items[self._used] = self._used, item
            self._used += 1
        return int(self._slot[item])
