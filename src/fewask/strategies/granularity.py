"""The four granularities: each turns a function of the round into a `Strategy` (Wu et al. 2020).

They share these settings.

why: the reason shown with each question.
learner: the learner to use when the user names none.
start: whole items are drawn at random until this many have answers, as the papers start from a random seed set.
candidates: a bound on the items looked at in a round, for measures that are dear.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.learners.settings import choice, whole
from fewask.selectors.top import best_first, top_cells, top_items
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

Score = Callable[[Round], Array]
"""Gives (candidates,) or (candidates, labels) for `round.items`. Higher means ask sooner."""
Per = Literal["cell", "mean", "max"]
START = 5
LARGEST_SCORE = 1e290
LARGEST_BATCH = 400
"""Selectors that compare the items of a batch with each other choose at most this many at a time."""


def by_items(score: Score, why: str = "", **shared: Any) -> Strategy:
    """Ask the best-scored items about all their open labels. Cell scores are averaged over the open cells."""
    return _strategy(lambda round: ask_items(round, score(round), why), **shared)


def by_cells(score: Score, why: str = "", **shared: Any) -> Strategy:
    """Ask the best-scored cells. Cells of one item join in one question."""
    return _strategy(lambda round: ask_cells(round, score(round), why), **shared)


def by_items_then_labels(item_score: Score, cell_score: Score, why: str = "", each: int = 1, **shared: Any) -> Strategy:
    """Mixed: take the best-scored items, and ask each about its `each` best-scored labels."""

    def choose(round: Round) -> None:
        items, cells = _item_scores(round, item_score(round)), _cell_scores(round, cell_score(round))
        for row in best_first(items, -(-round.count(False) // (1 if round.batch.whole_items else each))):
            labels = np.flatnonzero(round.open[row])
            best = labels if round.batch.whole_items else labels[best_first(cells[row, labels], each)]
            round.batch.add(round.items[row], best, why)

    return _strategy(choose, **shared)


def by_batches(select: Callable[[Round, int], Array], why: str = "", **shared: Any) -> Strategy:
    """Ask whole items that are chosen together. `select(round, count)` gives their positions in `round.items`."""

    def choose(round: Round) -> None:
        picks = np.asarray(select(round, min(round.count(True), LARGEST_BATCH)))
        if picks.ndim != 1 or picks.dtype.kind not in "iu" or not np.isin(picks, np.arange(len(round.items))).all():
            raise FewaskError(f"A batch must be positions in `round.items`, from 0 to {len(round.items) - 1}.")
        top_items(round.batch, round.items[picks], -np.arange(len(picks)), round.open[picks], len(picks), why)

    return _strategy(choose, **shared)


def by_unit(per: Per, score: Score, why: str = "", **shared: Any) -> Strategy:
    """Ask by a cell score: the best cells, or the items with the best `mean` or `max` over their open cells."""
    if choice("per", per, ("cell", "mean", "max")) == "max":
        return by_items(lambda round: best_cell(round, score(round)), why, **shared)
    return (by_cells if per == "cell" else by_items)(score, why, **shared)


def by_function(function: Callable[[Round], Array | None]) -> Strategy:
    """A plain function as a strategy: it scores items or cells, or adds to `round.batch` and returns nothing."""

    def choose(round: Round) -> None:
        if (scores := function(round)) is not None:
            (ask_cells if np.shape(scores) == round.open.shape else ask_items)(round, scores)
        elif not round.batch:
            raise FewaskError("The strategy returned nothing and asked nothing. Return scores for `round.items`.")

    return _strategy(choose, learner="bayesian", start=0)


def mean_cell(round: Round, scores: Array) -> Array:
    """(candidates,) the mean of cell scores over each item's open cells."""
    return np.where(round.open, scores, 0).sum(axis=1) / round.open.sum(axis=1)


def best_cell(round: Round, scores: Array) -> Array:
    """(candidates,) the highest of cell scores among each item's open cells."""
    return np.where(round.open, scores, -np.inf).max(axis=1)


def in_order(round: Round, cells: Array) -> Array:
    """Cell scores that ask these flat positions in `round.open` in their order, and no other cell."""
    scores = np.full(round.open.size, -np.inf)
    scores[cells] = -np.arange(len(cells))
    return scores.reshape(round.open.shape)


def ask_items(round: Round, scores: Array, why: str = "") -> None:
    """Add this round's best items to the batch."""
    top_items(round.batch, round.items, _item_scores(round, scores), round.open, round.size(True), why)


def ask_cells(round: Round, scores: Array, why: str = "") -> None:
    """Add this round's best cells to the batch. A cell that scores minus infinity waits while any other does not."""
    scores = _cell_scores(round, scores)
    wanted = round.open & (scores > -LARGEST_SCORE / 2)
    most = min(round.size(False), wanted.sum() or round.open.size)
    top_cells(round.batch, round.items, scores, round.open, most, why)


def _strategy(
    choose: Callable[[Round], None], learner: Any = "logistic", start: int = START, candidates: int | None = None
) -> Strategy:
    whole("start", start, least=0)
    if candidates is not None:
        whole("candidates", candidates)

    def started(round: Round) -> None:
        if candidates:
            round.items = round.sample(candidates)
        if not len(round.items):
            return
        if round.answers.values.any(axis=1).sum() < start:
            ask_items(round, np.zeros(len(round.items)), "Drawn at random, to start from.")
        else:
            choose(round)

    return Strategy(started, learner)


def _item_scores(round: Round, scores: Array) -> Array:
    scores = _checked(round, scores)
    return _shuffle_ties(round, scores if scores.ndim == 1 else mean_cell(round, scores))


def _cell_scores(round: Round, scores: Array) -> Array:
    return _shuffle_ties(round, np.broadcast_to(_checked(round, scores).reshape(len(scores), -1), round.open.shape))


def _checked(round: Round, scores: Array) -> Array:
    scores, (items, labels) = np.asarray(scores, np.float64), round.open.shape
    if scores.shape not in ((items,), (items, 1), (items, labels)):
        raise FewaskError(
            f"The strategy gave scores of the shape {scores.shape}. Give ({items},) for the items "
            f"of `round.items`, or ({items}, {labels}) for their cells."
        )
    if (missing := (np.isnan(scores).reshape(items, -1) & round.open).any(axis=1)).any():
        raise FewaskError(f"The strategy scored item {round.items[missing.argmax()]} as NaN. Give it a number.")
    return scores.clip(-LARGEST_SCORE, LARGEST_SCORE)


def _shuffle_ties(round: Round, scores: Array) -> Array:
    """Equal scores are asked in random order, as the order of the pool is often that of its labels."""
    return scores + (np.abs(scores) * 1e-12 + 1 / LARGEST_SCORE) * round.rng.random(scores.shape)
