"""The classic uncertainty rules."""

from collections.abc import Callable

from fewask import measures
from fewask.core.arrays import Array
from fewask.strategies.base import register
from fewask.strategies.granularity import Per, by_unit
from fewask.strategies.strategy import Strategy


def _unsure(measure: Callable[[Array, bool], Array], per: Per, learner: str = "logistic") -> Strategy:
    return by_unit(
        per, lambda round: measure(round.proba, round.labels.single), "The model is unsure.", learner=learner
    )


@register
def margin(per: Per = "cell") -> Strategy:
    """The cells whose two likeliest answers lie closest.

    For a cell the margin is |2p - 1|; in a single-label task it is the gap between the two likeliest classes.
    `per="mean"` asks whole items by their mean margin (Singh et al.).
    """
    return _unsure(measures.narrow_margin, per)


@register
def entropy(per: Per = "mean") -> Strategy:
    """The items whose labels have the highest mean entropy.

    In a single-label task it is the entropy of the class.
    """
    return _unsure(measures.entropy, per)


@register
def least_confidence(per: Per = "mean") -> Strategy:
    """The items whose likeliest answers are, on average, least likely.

    In a single-label task it is the probability of the likeliest class.
    """
    return _unsure(measures.least_confidence, per)


@register
def binmin() -> Strategy:
    """The items with the smallest margin on any one label.

    Brinker 2006.
    """
    return _unsure(measures.narrow_margin, "max", learner="svm")
