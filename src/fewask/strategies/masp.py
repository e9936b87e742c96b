"""MASP: a cold start on the density peaks, then the cells that the network is least sure of."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewask.core.arrays import Array, blocks, sample_rows
from fewask.core.errors import unknown_name
from fewask.learners.serial_parallel.learner import NetworkLearner, Stages
from fewask.learners.serial_parallel.options import Options
from fewask.learners.serial_parallel.scaling import Scaling
from fewask.learners.settings import number, whole
from fewask.measures.density import density_ranking
from fewask.measures.uncertainty import narrow_margin
from fewask.selectors.top import top_cells
from fewask.strategies.base import register
from fewask.strategies.round import CANDIDATE_CELLS, Round
from fewask.strategies.strategy import Strategy

RANKED_ITEMS = 100_000
"""Of a larger pool, a sample of this size is ranked."""
UNPLANNED_SHARE, UNPLANNED_ANSWERS = 0.04, 60
"""With no total budget, the cold start asks this share of the items about each label, and at most so many."""


@register
def masp(
    budget: float | None = None,
    cold_share: float = 0.33,
    dc: float = 0.001,
    keep: float = 1.0,
    label_batch: int | None = None,
    batch: int | None = None,
    round_steps: int = 20,
    rate: float = 0.003,
    steps: int = 200,
    **network: Any,
) -> Strategy:
    """A cold start on density peaks with the least-asked labels, then the cells that its network is least sure of.

    Min, Qian, Zhang, Song and Min 2022. It departs from the authors' code in three ways: the densest item ranks
    first, `dc` is relative to the data, and the budget is exact.

    budget: the total, as a share of what the whole pool costs. It stands in for the project's `planned`.
    cold_share: the share of the total that the cold start spends.
    dc: the density's cutoff is the distance within which this share of all pairs of items lie.
    keep: the share of the ranking that is asked about. The rest comes only once that is used up.
    label_batch: labels an item in the cold start; `None` is 3 + 2 * read / decide, from the cost.
    batch: cells a round after it; `None` is 20, or a tenth of the answers so far.
    Every other setting is the network's, such as `shared`, `head`, `loss` and `tol`. Its `batch` is `row_batch`.
    """
    method = Masp(
        None if budget is None else number("budget", budget, most=1),
        number("cold_share", cold_share, zero=True, most=1),
        number("dc", dc, most=1),
        number("keep", keep, most=1),
        None if label_batch is None else whole("label_batch", label_batch),
        None if batch is None else whole("batch", batch),
    )
    network |= {"round_steps": round_steps, "rate": rate, "steps": steps, "batch": network.pop("row_batch", None)}
    if unknown := network.keys() - {"round_steps", *Options.__annotations__}:
        raise unknown_name("setting of masp:", min(unknown), [*Masp.__annotations__, *Options.__annotations__])
    NetworkLearner(**network)  # refuses a bad value now, even if the user names another learner
    settings = ", ".join(f"{name}={np.asarray(value).tolist()!r}" for name, value in network.items())
    return Strategy(method.choose, f"network({settings})")


@dataclass(frozen=True)
class Masp:
    budget: float | None
    cold_share: float
    dc: float
    keep: float
    label_batch: int | None
    batch: int | None

    def choose(self, round: Round) -> None:
        left, cost, total = round.batch.left, round.batch.cost, self._total(round)
        cold = self._cold_budget(round, total) - 1e-9
        round.memory["stages"] = np.array(Stages(cost.read, cost.decide, cold, (total or math.inf) + 1e-9))
        if round.spent < cold or not round.answers.count:
            # With no answers to learn from, or a whole sheet to fill, the cold start goes on past its share.
            self._cold_start(round, cold - round.spent if round.spent < cold and not round.fill else math.inf)
        if round.batch.left == left:
            self._uncertain_cells(round)

    def _total(self, round: Round) -> float | None:
        if self.budget is None:
            return round.planned
        return self.budget * round.answers.size * _price(round, len(round.labels))

    def _labels_an_item(self, round: Round) -> int:
        """All of them, where more labels cost nothing."""
        if round.batch.whole_items:
            return len(round.labels)
        cost = round.batch.cost
        return min(len(round.labels), self.label_batch or 3 + math.ceil(2 * cost.read / cost.decide))

    def _cold_budget(self, round: Round, total: float | None) -> float:
        if total is not None:
            return self.cold_share * total
        each = self._labels_an_item(round)
        answers = min(UNPLANNED_SHARE * round.answers.size, UNPLANNED_ANSWERS) * len(round.labels)
        return answers / each * _price(round, each)

    def _kept(self, round: Round) -> Array:
        """The top of the density ranking, which is worked out once."""
        if "ranking" not in round.memory:
            scaling = getattr(round.learner, "scaling", None) or Scaling.fit(round.features, "auto", round.learner.seed)
            rng = np.random.default_rng(round.learner.seed)
            items = sample_rows(round.answers.size, RANKED_ITEMS, rng)
            round.memory["ranking"] = items[density_ranking(scaling(round.features, items), self.dc, rng)]
        ranking = round.memory["ranking"]
        return ranking[: math.ceil(self.keep * len(ranking))]

    def _cold_start(self, round: Round, allowance: float) -> None:
        """Go down the ranking, again and again, and ask each item the labels that have been asked least."""
        batch, each, kept = round.batch, self._labels_an_item(round), self._kept(round)
        stop = batch.left - allowance
        by_item, by_label = _asked(round)
        # An item that has had fewer turns comes first, so the walk goes on where it stopped, even after an undo.
        turns = np.zeros(round.answers.size, np.int64)
        turns[list(by_item)] = -(-np.array(list(by_item.values()), np.int64) // each)
        queue = kept[np.argsort(turns[kept], kind="stable")]
        while len(queue):
            again = []
            for block in blocks(len(queue), 4096 + len(round.labels)):
                for item, is_open in zip(queue[block].tolist(), round.is_open(queue[block]), strict=True):
                    is_open[batch.cells.get(item, [])] = False
                    if not len(labels := np.flatnonzero(is_open)):
                        continue
                    ties = (round.rng.random(len(labels)), round.labels.depth[labels])
                    least = labels[np.lexsort((*ties, by_label[labels]))[:each]]
                    added = batch.add(item, least, "A typical item, to start with.")
                    by_label[least[:added]] += 1
                    if batch.left <= stop or not added:
                        return
                    again.append(item)
            queue = np.array(again, np.int64)

    def _uncertain_cells(self, round: Round) -> None:
        items = np.empty(0, np.int64)
        if self.keep < 1:
            kept = self._kept(round)
            items = kept[sample_rows(len(kept), max(500, CANDIDATE_CELLS // len(round.labels)), round.rng)]
        if (is_open := round.is_open(items)).any():
            proba = round.model.proba(round.features, items, round.answers)
        else:
            items, is_open, proba = round.items, round.open, round.proba
        doubt = narrow_margin(proba)  # 1 - |o0 - o1|
        size = round.size(False) if self.batch is None or round.fill else self.batch
        top_cells(round.batch, items, doubt, is_open, size, "The network is unsure.")


def _price(round: Round, labels: int) -> float:
    return round.batch.cost.of(1 if round.labels.single else labels)


def _asked(round: Round) -> tuple[Counter[int], Array]:
    """How many cells have been asked of each item, and of each label. Those on their way count, implied ones do not."""
    answers = round.answers
    cells = [(item, list(answers.log[at].values)) for item in answers.items.tolist() for at in answers.turns(item)]
    by_item: Counter[int] = Counter()
    by_label = np.zeros(len(round.labels), np.int64)
    for item, labels in cells + [(item, list(labels)) for item, labels in round.pending.items()]:
        by_item[item] += len(labels)
        by_label[labels] += 1
    return by_item, by_label
