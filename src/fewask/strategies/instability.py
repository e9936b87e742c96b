"""Instability sampling."""

import numpy as np

from fewask import measures
from fewask.core.arrays import Array
from fewask.learners.settings import choice, whole
from fewask.measures.instability import DISTANCES
from fewask.strategies.base import register
from fewask.strategies.granularity import Per, by_unit
from fewask.strategies.history import recent_models
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

TIE_BREAK = 1e-9
"""Less than any move that float32 probabilities near a half can show."""


@register
def instability(window: int = 3, distance: str = "wasserstein", per: Per = "mean") -> Strategy:
    """The items, or cells, whose predictions moved most while growing less sure.

    He, Xie and Huang 2022, reconstructed from their prose. It compares the models of the last `window` rounds by the
    `distance` wasserstein, kl or js. The first round is random, and entropy breaks ties. The paper is single-label;
    with several labels, `per` asks the best cells, or whole items by the mean or max over their open cells.
    """
    whole("window", window, least=2)
    moved = DISTANCES[choice("distance", distance, DISTANCES)]

    def score(round: Round) -> Array:
        models = recent_models(round, window)
        if len(models) < 2:
            return np.zeros(round.open.shape)  # ties are asked in random order
        history = np.stack([model.proba(round.features, round.items, round.answers) for model in models])
        moves = measures.unsettling_moves(history, moved, round.labels.single).astype(np.float64)
        return moves + TIE_BREAK * measures.entropy(history[-1], round.labels.single)

    return by_unit(per, score, "Its prediction keeps moving.")
