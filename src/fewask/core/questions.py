"""Questions and what they cost."""

import math
from dataclasses import dataclass, field
from numbers import Real

from fewask.core.errors import FewaskError

Cells = dict[int, set[int]]
"""The positions of some labels, by item."""


@dataclass(frozen=True)
class Cost:
    """A question costs `read`, plus `decide` for each of its labels.

    `Cost(read=0, decide=1)` counts yes/no answers and `Cost(read=1, decide=0)` counts items.
    """

    read: float = 4
    decide: float = 1

    def __post_init__(self) -> None:
        parts: tuple[object, ...] = (self.read, self.decide)
        valid = all(isinstance(part, Real) and 0 <= float(part) < math.inf for part in parts)
        if not valid or self.read + self.decide == 0:
            raise FewaskError(f"{self} is no cost: give two finite numbers, 0 or more and not both 0.")

    def of(self, decisions: int) -> float:
        """The cost of one question that takes this many decisions."""
        return self.read + self.decide * decisions

    def decisions_within(self, budget: float) -> int:
        """The most decisions that one question can take within `budget`; 0 if none is affordable."""
        spare = budget - self.read + 1e-9
        if spare < 0:
            return 0
        return int(min(spare / self.decide if self.decide else math.inf, 1 << 30))


COSTS = {"answers": Cost(read=0, decide=1), "items": Cost(read=1, decide=0)}


def parse_cost(cost: str | Cost) -> Cost:
    """A `Cost` from "answers", "items" or "READ,DECIDE"."""
    if isinstance(cost, Cost):
        return cost
    if (name := str(cost).strip().lower()) in COSTS:
        return COSTS[name]
    try:
        read, decide = map(float, name.split(","))
    except ValueError:
        raise FewaskError(f"Cannot read the cost {cost!r}. Give answers, items, or READ,DECIDE such as 4,1.") from None
    return Cost(read, decide)


@dataclass(frozen=True)
class Question:
    """Which of `labels` apply to the item at position `item`?"""

    item: int
    labels: tuple[str, ...]
    why: str = field(default="", compare=False)
    """Why it is asked, in a few plain words."""
