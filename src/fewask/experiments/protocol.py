"""The rules of a simulated labelling job: what it may spend, and when it is scored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.questions import COSTS, Cost, parse_cost

Amount: TypeAlias = str | float
"""A share, written as "10%" or as a number under 1; or else a count."""
Noise: TypeAlias = float | Sequence[float] | Mapping[str, float]

STEPS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1)
"""The shares of the budget at which a run is scored: closer together where a curve is steep."""
MOST_POINTS = 10_000


@dataclass(frozen=True)
class Protocol:
    """What all runs of one experiment have in common.

    budget: a share of what labelling the whole pool costs, or a cost.
    cost: "answers", "items", "READ,DECIDE" or a `Cost`.
    start: a share or count of the pool's items, drawn at random and fully answered before the budget begins.
    batch: the cost to spend between two fits. By default the strategy decides.
    points: score at this many evenly spaced points, rather than at `STEPS`.
    noise: how often an answer is wrong: one rate, or one a person. votes: how many people answer each question.
    """

    budget: Amount = "10%"
    cost: str | Cost = "answers"
    start: Amount = 0
    batch: float | None = None
    points: int | None = None
    noise: Noise = 0.0
    votes: int = 1

    def __post_init__(self) -> None:
        if not amount_of(self.budget, 1, "budget"):
            raise FewaskError("The budget is 0. Give a share such as 10%, or a cost such as 500.")
        amount_of(self.start, 1, "start")
        if not (self.price.of(1) * self.votes <= (math.inf if self.batch is None else self.batch)):
            raise FewaskError(f"A batch of {self.batch} cannot pay for one question. Raise it, or leave it out.")
        if self.points is not None and not 1 <= self.points <= MOST_POINTS:
            raise FewaskError(f"A curve has from 1 to {MOST_POINTS:,} points, not {self.points}.")
        if not self.people or not all(0 <= rate <= 1 for rate in self.people.values()):
            raise FewaskError(f"The noise {self.noise} is no rate of wrong answers. Give shares from 0 to 1.")
        if not 1 <= self.votes <= len(self.people):
            raise FewaskError(
                f"{self.votes} votes a question need as many people, and there are {len(self.people)}. "
                "Give a noise rate for each person, such as 0.05,0.1,0.3."
            )

    @property
    def price(self) -> Cost:
        return parse_cost(self.cost)

    @property
    def unit(self) -> str:
        """What the cost counts."""
        return next((name for name, cost in COSTS.items() if cost == self.price), "cost units")

    @property
    def people(self) -> dict[str, float]:
        """Each simulated person's rate of wrong answers, by name."""
        if isinstance(self.noise, Mapping):
            return dict(self.noise)
        return {f"person {n}": float(rate) for n, rate in enumerate(np.atleast_1d(self.noise), 1)}


@dataclass(frozen=True)
class Plan:
    """A protocol in the numbers of one pool."""

    full: float
    """What labelling the whole pool costs."""
    budget: float
    start: int
    stops: dict[float, float]
    """When to score: from a multiple of the budget to the cost that may be spent by then."""

    @classmethod
    def of(cls, protocol: Protocol, pool: Dataset, reach: float = 1) -> Self:
        """With a `reach` over 1, the stops go on to that many budgets or to the whole pool."""
        price, full = protocol.price, float(row_costs(pool, protocol.price).sum())
        budget = amount_of(protocol.budget, full, "budget")
        if not price.read % 1 and not price.decide % 1:
            budget = round(budget)
        if budget < price.of(1) * protocol.votes:
            raise FewaskError(
                f"The budget {protocol.budget} comes to {budget:g} of the {full:g} that the whole pool costs, "
                f"and one question costs {price.of(1) * protocol.votes:g}. Raise the budget."
            )
        start = math.ceil(amount_of(protocol.start, len(pool), "start") - 1e-9)
        if start >= len(pool):
            raise FewaskError(f"A start of {start:,} items leaves none of the pool's {len(pool):,}. Lower it.")
        steps = np.linspace(0, 1, protocol.points + 1) if protocol.points else STEPS
        stops = {round(float(step), 6): float(step * budget) for step in steps}
        if protocol.batch:
            stops = {step: stop // protocol.batch * protocol.batch for step, stop in stops.items()} | {1.0: budget}
        step, most = 1.0, full * protocol.votes
        while step < reach and step * budget < most:
            step = min(reach, step * 1.5)
            stops[round(step, 6)] = min(most, step * budget)
        return cls(full, budget, start, stops)


def row_costs(data: Dataset, cost: Cost) -> Array:
    """What finishing each item costs. In a taxonomy a label is asked only where all its parents apply."""
    asked = ~np.isnan(data.truth)
    if not data.labels.flat:
        asked &= (data.labels.edges @ (data.truth == 0).T).T == 0
    decisions = asked.any(axis=1) if data.labels.single else asked.sum(axis=1)
    return np.where(decisions, cost.read + cost.decide * decisions, 0.0)


def amount_of(amount: Amount, whole: float, what: str) -> float:
    """A share of `whole`, or a count as it stands."""
    text = str(amount).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf or (text.endswith("%") and number > 100):
        raise FewaskError(f"Cannot read the {what} {amount!r}. Give a share up to 100%, such as 10%, or a count.")
    return number / 100 * whole if text.endswith("%") else number * whole if number < 1 else number
