"""The default strategy."""

from weakref import WeakKeyDictionary

import numpy as np
import torch

from fewask.core.answers import YES
from fewask.core.arrays import Array
from fewask.learners.bayesian.learner import BayesianLearner
from fewask.learners.bayesian.posterior import Posterior
from fewask.measures.worth import Outlook, Worth
from fewask.selectors.greedy_gain import greedy_gain
from fewask.selectors.top import top_cells, top_items
from fewask.strategies.base import register
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

MOST_LABELS = 128
"""A batch is drawn from the labels with the most to gain, and the others wait for a later round."""
MOST_QUESTIONS = 1000
MOST_PENDING = 200


@register
def auto() -> Strategy:
    """The questions whose answers should remove the most error from the rest of the pool, for their cost.

    The default. It asks single cells, several labels of an item or whole items, as the cost makes best.
    """
    worths: WeakKeyDictionary[Posterior, Worth] = WeakKeyDictionary()

    def choose(round: Round) -> None:
        round.current_model()
        learner, left = round.learner, round.batch.left
        assert isinstance(learner, BayesianLearner)
        if (posterior := learner.posterior) not in worths:
            worths[posterior] = Worth(posterior, round.labels, learner.threshold, learner.seed)
        worths[posterior].update(posterior)
        _from_working_set(round, posterior, worths[posterior])
        if round.batch.left == left and len(round.items):
            _most_unsure(round)

    return Strategy(choose, needs=frozenset({"posterior"}))


def _from_working_set(round: Round, posterior: Posterior, worth: Worth) -> None:
    space, batch = posterior.space, round.batch
    items = space.items[: space.size]
    is_open = round.is_open(items)
    chosen, share = _promising_labels(round, worth, is_open)
    masks = (round.answers.signs(items), is_open)
    outlook = Outlook(posterior, worth, chosen, *(torch.tensor(m[:, chosen].T, device=space.device) for m in masks))
    for item, labels in list(round.pending.items())[-MOST_PENDING:]:
        if 0 <= (row := int(space.find(np.array(item)))) < space.size:
            outlook.expect(row, np.flatnonzero(np.isin(chosen, list(labels))).tolist(), settling=len(labels) == 1)

    def why(labels: Array) -> str:
        if len(labels) == 1 and not (posterior.sites[labels[0]].evidence >= YES / 2).any():
            return "This label has no example yet, and this item may be one."
        return "The model is unsure here, and the answer should settle many similar items."

    most = round.size(whole_items=bool(batch.cost.read))
    most = min(MOST_QUESTIONS, most if batch.whole_items else max(20, int(most * share)))
    greedy_gain(batch, items, outlook, is_open, most, why)


def _promising_labels(round: Round, worth: Worth, is_open: Array) -> tuple[Array, float]:
    """The labels with the best open cells, with their ancestors; and their share of all labels."""
    count = len(round.labels)
    if count <= MOST_LABELS:
        return np.arange(count), 1.0
    best = (worth.leverage * worth.information + 1e-20).mul_(torch.tensor(is_open.T, device=worth.z.device)).amax(dim=1)
    top = best.topk(MOST_LABELS).indices.cpu().numpy()
    return np.unique(round.labels.ancestors[top].indices).astype(np.int64), MOST_LABELS / count


def _most_unsure(round: Round) -> None:
    """For a large pool whose working set has been asked out."""
    doubt, why = round.proba * (1 - round.proba), "The model is unsure here."
    if round.batch.cost.read:
        top_items(round.batch, round.items, doubt.sum(axis=1), round.open, round.size(True), why)
    else:
        top_cells(round.batch, round.items, doubt, round.open, round.size(False), why)
