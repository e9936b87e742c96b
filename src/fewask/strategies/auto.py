"""The default strategy."""

from weakref import WeakKeyDictionary

import numpy as np

from fewask.core.arrays import Array
from fewask.learners.bayesian.learner import BayesianLearner
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.search import rare_labels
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
FIRST_SHARE, LEAD_SHARE = 1 / 5, 1 / 3
"""At most these shares of a batch go to first examples and to a rare label's leads."""
STANDS_OUT, FIRST_TRIES = 6.0, 5
FIRST_EXAMPLE = "This label has no example yet, and this item may be one."
RARE_EXAMPLE = "This label is rare, and this item is like its few examples."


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
    space = posterior.space
    wanting = [at for at, one in enumerate(posterior.sites) if len(one) < FIRST_TRIES and not (one.evidence > 0).any()]
    if space.hints is None or not wanting or round.pending:
        return
    items = space.items[: space.size]
    is_open = round.is_open(items)
    hints = space.hints[wanting, : space.size].cpu().numpy() * is_open[:, wanting].T
    for at in best_first(hints.max(axis=1), _share(round, FIRST_SHARE)):
        if hints[at, row := hints[at].argmax()] > STANDS_OUT:
            _ask_about(round, items[row], wanting[at], is_open[row], FIRST_EXAMPLE)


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
    if len(space.leads) and not round.pending:
        _unsure_leads(round, posterior, worth, outlook, is_open)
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


def _unsure_leads(round: Round, posterior: Posterior, worth: Worth, outlook: Outlook, is_open: Array) -> None:
    """A rare label's likely yeses in a large pool, where they are less sure than the cells with the most gain.

    The anchors show nothing of such a label, so the gain looks for it elsewhere, and would leave these unchecked.
    """
    space, rare = posterior.space, rare_labels(posterior)
    gains, rows = outlook.own.max(dim=1)
    best = worth.proba[outlook.chosen, rows]
    usual = float(best.minimum(1 - best) @ gains / gains.sum())
    leads = slice(space.anchors, space.anchors + len(space.leads))
    proba = worth.proba[rare, leads].cpu().numpy() * is_open[leads, rare].T
    doubt = np.where(proba > 0.5, 1 - proba, 0).ravel()
    for cell in best_first(doubt, _share(round, LEAD_SHARE)):
        if doubt[cell] > usual:
            label, row = divmod(cell, len(space.leads))
            _ask_about(round, space.leads[row], rare[label], is_open[leads][row], RARE_EXAMPLE)


def _share(round: Round, share: float) -> int:
    """This share of the questions that the batch will hold, and at least one."""
    return max(1, int(share * min(round.size(True), round.batch.left // round.batch.cost.of(1))))


def _ask_about(round: Round, item: int, label: int, is_open: Array, why: str) -> None:
    batch = round.batch
    batch.add(item, np.flatnonzero(is_open) if batch.whole_items else [label], why, apart=not batch.cost.read)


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
