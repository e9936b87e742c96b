"""The default strategy."""

from weakref import WeakKeyDictionary

import numpy as np

from fewask.core.arrays import Array
from fewask.learners.bayesian.learner import BayesianLearner
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.settings import choice
from fewask.measures.outlook import Outlook
from fewask.measures.worth import Worth
from fewask.selectors.greedy_gain import greedy_gain
from fewask.selectors.top import best_first, top_cells, top_items
from fewask.strategies.base import register
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

LABELS = (16, 128)
"""A batch is drawn from the labels with the most to gain, about one a question. The others wait for a later round."""
CELL_CANDIDATES, ITEM_CANDIDATES = (24, 256), (128, 384)
"""How many rows of a label get an exact gain. It is most while answers are few, and each counts the most."""
CANDIDATES_BY_ANSWERS, CANDIDATE_CELLS = 12_000, 4e7
MOST_PENDING = 200
STANDS_OUT, FIRST_TRIES = 6.0, 5
FIRST_EXAMPLE = "This label has no example yet, and this item may be one."


@register
def auto(questions: str = "any") -> Strategy:
    """The questions whose answers should remove the most error from the rest of the pool, for their cost.

    The default. It asks single cells, several labels of an item or whole items, as the cost makes best.
    `questions` set to `cells` or `items` allows only that kind, to measure what the choice adds.
    """
    choice("questions", questions, ("any", "cells", "items"))
    worths: WeakKeyDictionary[Posterior, Worth] = WeakKeyDictionary()

    def choose(round: Round) -> None:
        round.current_model()
        learner, left = round.learner, round.batch.left
        assert isinstance(learner, BayesianLearner)
        if (posterior := learner.posterior) not in worths:
            worths[posterior] = Worth(posterior, round.labels, learner.threshold, learner.seed)
        worths[posterior].update(posterior)
        _first_examples(round, posterior)
        _from_working_set(round, posterior, worths[posterior], questions)
        if round.batch.left == left and len(round.items):
            _most_unsure(round)

    return Strategy(choose, needs=frozenset({"posterior"}))


def _first_examples(round: Round, posterior: Posterior) -> None:
    """For labels with no yes yet, the item that their name singles out, if one does.

    So few items hang on a rare label that its gain is small, and it would wait long for its first example.
    """
    space, batch = posterior.space, round.batch
    wanting = [at for at, one in enumerate(posterior.sites) if len(one) < FIRST_TRIES and not (one.evidence > 0).any()]
    if space.hints is None or not wanting or round.pending:
        return
    items = space.items[: space.size]
    is_open = round.is_open(items)
    hints = space.hints[wanting, : space.size].cpu().numpy() * is_open[:, wanting].T
    most = max(1, min(round.size(True), int(batch.left // batch.cost.of(1))) // 5)
    for at in best_first(hints.max(axis=1), most):
        if hints[at, row := hints[at].argmax()] > STANDS_OUT:
            asked = np.flatnonzero(is_open[row]) if batch.whole_items else [wanting[at]]
            batch.add(items[row], asked, FIRST_EXAMPLE, apart=not batch.cost.read)


def _from_working_set(round: Round, posterior: Posterior, worth: Worth, questions: str) -> None:
    space, batch = posterior.space, round.batch
    if (questions == "any" and batch.whole_items) or round.labels.single:
        questions = "items"
    elif questions == "any" and not batch.cost.read:
        questions = "cells"
    by_item = questions != "cells"
    items = space.items[: space.size]
    is_open = round.is_open(items)
    most = min(round.size(by_item), int(batch.left // batch.cost.of(1)) + 1)
    chosen = _promising_labels(worth, is_open, LABELS[1] if by_item else int(np.clip(0.8 * most, *LABELS)))
    outlook = Outlook(posterior, worth, chosen, round.answers.signs(items), is_open)
    answered = np.mean([len(posterior.sites[label]) for label in chosen])
    count = min(CANDIDATES_BY_ANSWERS * (1 + 3 * by_item) / (1 + answered), CANDIDATE_CELLS / space.size / len(chosen))
    count = min(space.size, int(np.clip(count, *(ITEM_CANDIDATES if by_item else CELL_CANDIDATES))))
    if by_item:  # the same items for every label, and not all from one dense spot
        spread = worth.draws[round.answers.position % space.size :][: space.size] ** 0.15
        rows = (outlook.own.sum(dim=0) / spread).topk(count).indices.expand(len(chosen), -1)
    else:
        rows = outlook.total().topk(count, dim=1).indices
    outlook.narrow(rows)
    for item, labels in list((round.pending | batch.cells).items())[-MOST_PENDING:]:
        if 0 <= (row := int(space.find(np.array(item)))) < space.size:
            outlook.expect(row, np.flatnonzero(np.isin(chosen, list(labels))))

    def why(labels: Array) -> str:
        if len(labels) == 1 and not (posterior.sites[labels[0]].evidence > 0).any():
            return FIRST_EXAMPLE
        return "The model is unsure here, and the answer should settle many similar items."

    greedy_gain(
        batch, items, outlook, is_open, min(most, max(20, count // 3 * (1 if by_item else len(chosen)))), questions, why
    )


def _promising_labels(worth: Worth, is_open: Array, count: int) -> Array:
    """The labels with the best open cells, and their ancestors."""
    if count >= len(worth.labels):
        return np.arange(len(worth.labels))
    best = best_first(np.where(is_open.any(axis=0), worth.best, -1), count)
    return np.unique(worth.labels.ancestors[best].indices).astype(np.int64)


def _most_unsure(round: Round) -> None:
    """For a large pool whose working set has been asked out."""
    doubt, why = round.proba * (1 - round.proba), "The model is unsure here."
    if round.batch.cost.read:
        top_items(round.batch, round.items, doubt.sum(axis=1), round.open, round.size(True), why)
    else:
        top_cells(round.batch, round.items, doubt, round.open, round.size(False), why)
