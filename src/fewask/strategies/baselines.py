"""The baselines: chance, and cover of the feature space."""

from typing import Literal

import numpy as np

from fewask.core.arrays import Array
from fewask.learners.settings import choice
from fewask.measures import distance_to_nearest
from fewask.selectors.spread import farthest_first
from fewask.selectors.top import top_cells, top_items
from fewask.strategies.base import register
from fewask.strategies.granularity import by_batches
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy


@register
def random(per: Literal["item", "cell"] = "item") -> Strategy:
    """Whole items, or cells, in random order: what labelling without active learning does."""
    choice("per", per, ("item", "cell"))

    def choose(round: Round) -> None:
        scores = round.rng.random(len(round.items) if per == "item" else round.open.shape)
        top = top_items if per == "item" else top_cells
        top(round.batch, round.items, scores, round.open, scores.size, "Drawn at random.")

    return Strategy(choose)


@register
def coreset() -> Strategy:
    """Whole items, each as far as can be from all that were asked before.

    Sener and Savarese 2018, the greedy k-centre form. Distances are taken in the learner's own space if it has one.
    """

    def select(round: Round, count: int) -> Array:
        asked = np.union1d(round.answers.items, list(round.pending)).astype(int)
        points = round.points(round.items)
        return farthest_first(points, distance_to_nearest(points, round.points(asked)), count)

    return by_batches(select, "Unlike any item asked so far.", learner="network(head=(), loss=cross_entropy)")
