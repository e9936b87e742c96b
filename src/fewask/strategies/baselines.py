"""Strategies that use no model."""

from fewask.selectors.top import top_items
from fewask.strategies.base import Strategy, register
from fewask.strategies.round import Round


@register
def random() -> Strategy:
    """Whole items in random order: what labelling without active learning does."""

    def choose(round: Round) -> None:
        scores = round.rng.random(len(round.items))
        top_items(round.batch, round.items, scores, round.open, len(scores), "Drawn at random.")

    return Strategy(choose)
