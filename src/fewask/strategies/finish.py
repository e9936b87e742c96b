"""The strategy for right labels in this pool, rather than a good model for new items."""

import numpy as np

from fewask.core.arrays import Array
from fewask.learners.settings import choice
from fewask.selectors.top import best_first, top_cells
from fewask.strategies.auto import auto
from fewask.strategies.base import register
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

LEARNING_POWER = 0.2
"""A model's mistakes are taken to fall as the number of answers to this power."""
ALONG = 0.5
"""A label comes along if it is worth this share of the round's last question: later the item would be read again."""
WHY = "The model may well be wrong here."


@register
def finish(measure: str = "f1") -> Strategy:
    """The cells that are likeliest to be wrong, with the questions of `auto` while learning removes more mistakes.

    With `measure="precision"`, only predicted yeses are checked.
    """
    choice("measure", measure, ("f1", "precision"))
    teacher = auto()

    def choose(round: Round) -> None:
        batch, by_item = round.batch, bool(round.batch.cost.read) or round.labels.single
        if not len(round.items):
            return
        wrong = np.where(round.predicted, 1 - round.proba, round.proba * (1 if measure == "f1" else 1e-3)) * round.open
        count = round.count(by_item)
        learning = LEARNING_POWER * wrong.sum() * round.answers.size / len(round.items) / (round.answers.count + 1)
        checking = wrong.flat[best_first(wrong.ravel(), max(1, min(count, 20)))].mean()
        share = learning**2 / (learning**2 + checking**2 + 1e-12) if teacher.needs <= round.learner.offers else 0
        left = batch.left
        if round.rng.random() < share and not round.fill:
            teacher.choose(round)
        elif round.fill and share * left >= batch.cost.of(1):
            batch.left = share * left
            teacher.choose(round)
            batch.left += (1 - share) * left
        if batch.left < left and not round.fill:
            return
        if by_item:
            _by_items(round, wrong, count)
        else:
            top_cells(batch, round.items, wrong, round.open, max(1, count), WHY)

    return Strategy(choose)


def _by_items(round: Round, wrong: Array, count: int) -> None:
    """The questions that put right the most for their cost, each on the item's labels that are worth adding."""
    batch, ranked = round.batch, -np.sort(-wrong, axis=1)
    decisions = np.ones(1) if round.labels.single else np.arange(1, wrong.shape[1] + 1)
    worth = (ranked.cumsum(axis=1) / (batch.cost.read + batch.cost.decide * decisions)).max(axis=1)
    rows = best_first(worth, round.size(True))
    least = 0 if batch.whole_items else worth[rows[: max(1, count)]].min() * batch.cost.decide * ALONG
    for row in rows:
        labels = np.argsort(-wrong[row], kind="stable")
        labels = labels[round.open[row, labels]]
        batch.add(round.items[row], labels[: max(1, (wrong[row, labels] >= least).sum())], WHY)
        if not batch.room():
            break
