"""What the log of answers makes known."""

import copy
import json
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy import sparse

from fewask.core import reliability
from fewask.core.arrays import Array, State, blocks
from fewask.core.labels import Labels
from fewask.core.log import Log, Turn
from fewask.core.questions import Cost

YES, NO, UNKNOWN = 1, -1, 0
PREDICTED, IMPLIED, ANSWERED = 0, 1, 2
RULING, FEE = "fewask.ruling", "fewask.fee"
"""Keys of `Turn.extra`: the turn outranks all votes; it came from a function, at this cost."""
RULING_WEIGHT = 1000.0
WEIGHED_ITEMS = 5000
"""People are weighed on this many of the items that have several turns."""

Said = dict[int, bool | None]
"""One person's answers about one item, by label. `None` is a skip."""
Votes = dict[str | None, Said]
"""Each person's standing answers about one item. Whoever answered last comes last."""


class Answers:
    """The log holds only what people said. Everything else here is derived from it, item by item.

    Where people disagree about a cell, the side with more `weights` stands, and in a tie whoever
    answered last about the item, so that a correction takes effect. A ruling outranks all votes.
    The weights too follow from the log alone: they are estimated anew each time it has grown by about an eighth.
    """

    def __init__(self, items: int, labels: Labels) -> None:
        self.labels = labels
        self.log = Log()
        self.undone: set[int] = set()
        self.weights: dict[str | None, float] = {}
        """Each person's say in a disagreement, in the order in which they first answered."""
        self.people: dict[str | None, int] = {}
        """How many of each person's turns stand."""
        self.changed = np.zeros(len(labels), np.int64)
        """For each label, a fingerprint of its cells: it differs whenever one of them does."""
        self.skipped: dict[int, dict[int, list[int]]] = {}
        """By item, then label: the log positions of the standing skips."""
        self.count = 0
        """How many yeses and noes stand, without the implied ones."""
        self.reads, self.decisions = 0, 0
        """What the standing turns are charged for."""
        self.fees: dict[str | None, float] = {}
        """Those who answer that are functions and not people, with what their standing turns cost."""
        self._lean = np.zeros(len(labels))  # joins split votes of three or more
        self._latest: dict[int, int] = {}  # by item, the position of its latest turn
        self._before = array("q")  # by position, the same item's turn before it, or -1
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

    def spent(self, cost: Cost) -> float:
        """What the turns that stand come to at this cost."""
        return float(self.reads * cost.read + self.decisions * cost.decide + sum(self.fees.values()))

    def signs(self, rows: Array) -> Array:
        """(rows, labels) of YES, NO and UNKNOWN for any items."""
        return self._values[self._slot[rows]]

    def matrix(self, rows: Array) -> Array:
        """(rows, labels) float32 of 1, 0 and NaN for any items."""
        slots = self._slot[rows]
        matrix, touched = np.full((len(slots), len(self.labels)), np.nan, np.float32), np.flatnonzero(slots)
        matrix[touched] = as_truth(self._values[slots[touched]])
        return matrix

    def origins(self, rows: Array) -> Array:
        """(rows, labels) of ANSWERED, IMPLIED by another answer, and PREDICTED where nothing is known."""
        signs = self.signs(rows)
        origins = np.where(signs == UNKNOWN, PREDICTED, ANSWERED if self.labels.independent else IMPLIED)
        for row in () if self.labels.independent else np.flatnonzero(signs.any(axis=1)):
            given = as_signs(list(self.votes(int(rows[row])).values()), len(self.labels))
            origins[row, (given * signs[row] > 0).any(axis=0)] = ANSWERED
        return origins.astype(np.int8)

    def support(self, rows: Array) -> Array:
        """(rows, labels): the weight of the votes for yes, less that of the votes for no."""
        if len(self.weights) < 2:
            return self.signs(rows) * next(iter(self.weights.values()), 1.0)
        return self._totals(rows.tolist(), *self._ballots(map(self.votes, rows.tolist()), rows.tolist()))

    def confidence(self, rows: Array) -> Array:
        """(rows, labels): the chance that a known cell is right, by its votes alone. 1 until people are measured."""
        if set(self.weights.values()) <= {1.0}:
            return np.ones((len(rows), len(self.labels)))
        return np.where(self.signs(rows), reliability.chance(reliability.UNIT * np.abs(self.support(rows))), 1.0)

    def unchecked(self, rows: Array) -> Array:
        """(rows, labels) mask of the cells that are known only from the answers of functions."""
        unchecked = (self.signs(rows) != UNKNOWN) & bool(self.fees)
        for row in np.flatnonzero(unchecked.any(axis=1)):
            people = [said for by, said in self.votes(int(rows[row])).items() if by not in self.fees]
            unchecked[row] &= ~self.implied(people).any(axis=0)
        return unchecked

    def implied(self, ballots: Sequence[Mapping[int, bool | None]]) -> Array:
        """(ballots, labels) signs of all that each ballot says or implies."""
        given = as_signs(ballots, len(self.labels))
        yes, no = self.labels.settle(given == YES, given == NO)
        return yes.astype(np.int8) - no

    def revisited(self) -> list[int]:
        """The items with more than one turn. Only there can answers overlap."""
        return [item for item in self.items.tolist() if self._before[self._latest[item]] >= 0]

    def overlap(self, items: list[int]) -> tuple[reliability.Overlap, Array]:
        """The votes on those cells of these items that several people answered, and each such cell's item.

        People are numbered in the order of `weights`.
        """
        number = {by: position for position, by in enumerate(self.weights)}
        given = [
            (item, label, number[by], yes)
            for item, votes in zip(items, map(self.votes, items), strict=True)
            if len(votes) > 1
            for by, said in votes.items()
            for label, yes in said.items()
            if yes is not None
        ]
        table = np.array(given, np.int64).reshape(-1, 4)
        _, cell, count = np.unique(table[:, :2] @ [len(self.labels), 1], return_inverse=True, return_counts=True)
        item, label, person, yes = table[count[cell] > 1].T
        _, first, cell = np.unique(cell[count[cell] > 1], return_index=True, return_inverse=True)
        return reliability.Overlap(cell, label, person, yes == 1), item[first]

    def rulings(self, item: int) -> list[tuple[str | None, Said]]:
        """Who gave each ruling on the item, and what of it they still say. Oldest first."""
        turns = [turn for turn in map(self.log.__getitem__, self.turns(item)) if turn.extra and turn.extra.get(RULING)]
        votes = self.votes(item) if turns else {}
        return [(t.by, {k: yes for k, yes in t.values.items() if votes[t.by].get(k) == yes}) for t in turns]

    def training_set(self) -> tuple[Array, Array]:
        """The items with a known cell, and their `matrix`."""
        rows = self.items[self.values.any(axis=1)]
        return rows, self.matrix(rows)

    def turns(self, item: int) -> list[int]:
        """The log positions of the item's turns that stand, oldest first."""
        positions, at = [], self._latest.get(item, -1)
        while at >= 0:
            if at not in self.undone:
                positions.append(at)
            at = self._before[at]
        return positions[::-1]

    def votes(self, item: int) -> Votes:
        """What each person now says about the item."""
        votes: Votes = {}
        for turn in map(self.log.__getitem__, self.turns(item)):
            # A turn with no values was about labels that are gone, and still breaks the ties that it broke.
            if turn.by in votes and not turn.carried and set(turn.values.values()) != {None}:
                votes[turn.by] = votes.pop(turn.by)
            apply_turn(votes.setdefault(turn.by, {}), turn)
        return votes

    def says(self, votes: Votes) -> dict[str | None, float]:
        """Each of these people's weight, with a hair more for the later: it breaks ties, alike for all cells."""
        return {by: self.weights[by] + 1e-6 * 0.5 ** (len(votes) - order) for order, by in enumerate(votes, 1)}

    def conflict(self, first: Mapping[int, bool | None], second: Mapping[int, bool | None]) -> bool:
        """Whether two sets of answers about one item cannot both be true."""
        if self.labels.independent:
            return any({first.get(label), value} == {True, False} for label, value in second.items())
        return bool(self.clashes(first, second).any())

    def clashes(self, *ballots: Mapping[int, bool | None]) -> Array:
        """(labels,) mask of the cells that these answers, taken together, make both yes and no."""
        signs = as_signs(ballots, len(self.labels))
        yes, no = self.labels.settle((signs == YES).any(axis=0)[None], (signs == NO).any(axis=0)[None])
        return (yes & no)[0]

    def extend(self, turns: Iterable[Turn]) -> None:
        """Append turns that are already checked, and derive what follows."""
        touched: dict[int, None] = {}
        for turn in turns:
            self._before.append(self._latest.get(turn.item, -1))
            if turn.undoes is None:
                self._latest[turn.item] = len(self.log)
                self._charge(turn, 1)
            else:
                self.undone.add(turn.undoes)
                self._charge(self.log[turn.undoes], -1)
            self.log.append(turn)
            touched[turn.item] = None
            if len(self.weights) > 1 and _is_milestone(len(self.log)):
                touched.update(dict.fromkeys(self._weigh(touched)))
        self.derive(list(touched))

    def derive(self, items: list[int]) -> None:
        """Work out the known cells of these items again, as after a change of `weights`."""
        for block in blocks(len(items), len(self.labels) * len(self.weights)):
            part = items[block]
            slots, signs = [self._place(item) for item in part], self._verdicts(part)
            moves = signs - self._values[slots]
            rows, labels = moves.nonzero()
            np.add.at(self.changed, labels, _scrambled(part)[rows] * moves[rows, labels])
            self._values[slots] = signs

    def copy(self) -> "Answers":
        """A twin that later turns of this one leave alone."""
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items() if name != "labels"})
        return twin

    def state(self) -> State:
        """All that was derived from the log, so that `restore` need not read the log."""
        items = self.items.tolist()
        skips = [(item, label, at) for item, by in self.skipped.items() for label, ats in by.items() for at in ats]
        people = [(by, weight, self.people.get(by, 0)) for by, weight in self.weights.items()]
        return {
            "items": self._items[: self._used],
            "values": self._values[: self._used],
            "changed": self.changed,
            "latest": np.array([self._latest[item] for item in items], np.int64),
            "given": np.array([self._given[item] for item in items], np.int64),
            "before": np.array(self._before, np.int64),
            "undone": np.array(sorted(self.undone), np.int64),
            "skipped": np.array(skips, np.int64),
            "totals": np.array([self.count, self.reads, self.decisions]),
            "people": np.array(json.dumps(people)),
            "lean": self._lean,
            "fees": np.array(json.dumps(list(self.fees.items()))),
        }

    def restore(self, state: State, fetch: Callable[[int, int], list[Turn]]) -> None:
        """Go on from a `state`. `fetch(start, stop)` reads the turns behind it, should they be needed."""
        self.log = Log(len(state["before"]), fetch)
        self._items, self._values, self.changed = state["items"], state["values"], state["changed"]
        self._used = len(self._items)
        self._slot[self.items] = np.arange(1, self._used)
        items = self.items.tolist()
        self._latest = dict(zip(items, state["latest"].tolist(), strict=True))
        self._given = dict(zip(items, state["given"].tolist(), strict=True))
        self._before = array("q", state["before"].tolist())
        self.undone = set(state["undone"].tolist())
        self.count, self.reads, self.decisions = state["totals"].tolist()
        for item, label, at in state["skipped"].tolist():
            self.skipped.setdefault(item, {}).setdefault(label, []).append(at)
        for by, weight, turns in json.loads(str(state["people"])):
            self.weights[by], self.people[by] = weight, turns
        self.fees, self._lean = dict(json.loads(str(state.get("fees", "[]")))), state.get("lean", self._lean)

    def _charge(self, turn: Turn, times: int) -> None:
        fee = turn.extra.get(FEE) if turn.extra else None
        if isinstance(fee, float):
            self.fees[turn.by] = self.fees.get(turn.by, 0.0) + times * fee
        self.weights.setdefault(turn.by, reliability.FUNCTION_WEIGHT if turn.by in self.fees else 1.0)
        self.people[turn.by] = self.people.get(turn.by, 0) + times * (not turn.carried)
        self.reads += times * (turn.decisions > 0)
        self.decisions += times * turn.decisions

    def _weigh(self, fresh: Iterable[int]) -> list[int]:
        """Estimate the `weights` anew, and give the items whose verdicts that may change."""
        for item in fresh:
            self._place(item)
        items = self.revisited()
        votes, _ = self.overlap(items[:: len(items) // WEIGHED_ITEMS + 1])
        found = reliability.weights(votes, np.array([by in self.fees for by in self.weights]))
        before, self.weights = self.weights, dict(zip(self.weights, found.tolist(), strict=True))
        if self.weights == before:
            return []
        self._lean = reliability.leanings(votes, len(self.labels)) * self.labels.independent
        return items

    def _verdicts(self, items: list[int]) -> Array:
        """(items, labels) of YES, NO and UNKNOWN. A cell on which a person contradicts themself has no vote."""
        rows, weights, signs = self._ballots(map(self._tally, items), items)
        if rows == list(range(len(items))):
            return signs
        return np.sign(self._totals(items, rows, weights, signs)).astype(np.int8)

    def _ballots(self, votes: Iterable[Votes], items: list[int]) -> tuple[list[int], list[float], Array]:
        """For each person's say on each item, and each ruling between several: its row, its weight and its signs."""
        rows, weights, ballots = list[int](), list[float](), list[Said]()
        for row, cast in enumerate(votes):
            rows += [row] * len(cast)
            weights += self.says(cast).values()
            ballots += cast.values()
            for order, (_, said) in enumerate(self.rulings(items[row])[-20:] if len(cast) > 1 else ()):
                rows.append(row)
                weights.append(RULING_WEIGHT * 2**order)
                ballots.append(said)
        return rows, weights, self.implied(ballots)

    def _totals(self, items: list[int], rows: list[int], weights: list[float], signs: Array) -> Array:
        ballots = (np.array(rows, np.int64), np.arange(len(rows)))
        sums = sparse.csr_array((np.array(weights), ballots), (len(items), len(rows)))
        yeses, noes = (sums.sign() @ (signs == sign) for sign in (YES, NO))
        return sums @ signs + self._lean * (yeses * noes > 1)

    def _tally(self, item: int) -> Votes:
        """The item's votes. Brings its share of `count` and `skipped` up to date."""
        votes = self.votes(item)
        given = sum(value is not None for said in votes.values() for value in said.values())
        self.count += given - self._given.get(item, 0)
        self._given[item] = given
        self.skipped.pop(item, None)
        for at in self.turns(item):
            for label in (label for label, value in self.log[at].values.items() if value is None):
                self.skipped.setdefault(item, {}).setdefault(label, []).append(at)
        return votes

    def _place(self, item: int) -> int:
        if not self._slot[item]:
            if self._used == len(self._items):
                self._items = np.concatenate([self._items, np.zeros_like(self._items)])
                self._values = np.concatenate([self._values, np.zeros_like(self._values)])
            self._slot[item], self._items[self._used] = self._used, item
            self._used += 1
        return int(self._slot[item])


def apply_turn(said: Said, turn: Turn) -> None:
    """Bring a person's answers about an item up to date with their next turn. A skip never hides an answer."""
    for label in turn.withdrawn:
        said.pop(label, None)
    said.update({label: value for label, value in turn.values.items() if value is not None or label not in said})


def as_signs(ballots: Sequence[Mapping[int, bool | None]], labels: int) -> Array:
    """(ballots, labels) of YES, NO and UNKNOWN, as given: nothing is implied."""
    signs = np.zeros((len(ballots), labels), np.int8)
    cells = [row * labels + label for row, said in enumerate(ballots) for label in said]
    signs.ravel()[cells] = [UNKNOWN if v is None else YES if v else NO for said in ballots for v in said.values()]
    return signs


def as_truth(signs: Array) -> Array:
    """YES, NO and UNKNOWN as float32 of 1, 0 and NaN."""
    return np.array([np.nan, 1, 0], np.float32)[signs]


def _is_milestone(position: int) -> bool:
    """Whether it has at most four significant bits: every position up to 16, then eight in each doubling."""
    return position % (1 << max(0, position.bit_length() - 4)) == 0


def _scrambled(items: list[int]) -> Array:
    """A 64-bit hash of each position, by the output function of SplitMix64."""
    bits = (np.array(items, np.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return (bits ^ bits >> 31).view(np.int64)
