"""The strategies of the survey by Wu et al. (2020) that score items or cells one by one."""

import numpy as np

from fewask import measures
from fewask.core.arrays import Array
from fewask.learners.settings import number, whole
from fewask.measures.correlation import label_influence
from fewask.strategies.base import register
from fewask.strategies.granularity import best_cell, by_cells, by_items, by_items_then_labels
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy


@register
def mmc() -> Strategy:
    """The items whose likeliest labels, as many as they should have, would most reduce the loss.

    Yang et al. 2009, maximum loss reduction with maximal confidence. The signed score is 2p - 1, not an SVM's output.
    """

    def score(round: Round) -> Array:
        fitted = round.model.proba(round.features, round.answered)
        counts = measures.predicted_counts(round.proba, fitted, round.answered_labels.sum(axis=1))
        return measures.loss_reduction(round.proba, counts)

    return by_items(score, "Its likeliest labels are in doubt.", learner="svm")


@register
def cvirs() -> Strategy:
    """The items that are unsure under many labels and whose predicted labels are unlike any seen.

    Reyes, Morell and Ventura 2018: Borda's count of the margins, times category vector inconsistency.
    """

    def score(round: Round) -> Array:
        unsure = measures.rank_sum(measures.narrow_margin(round.proba).T)
        return unsure * measures.vector_inconsistency(round.predicted, round.answered_labels)

    return by_items(score, "Unsure, and its predicted labels are an unusual set.", learner="svm")


@register
def audi(each: int = 1) -> Strategy:
    """Items with an unusual number of predicted labels, each asked about the label nearest its threshold.

    Huang and Zhou 2013, the selection rule only: their label-ranking model is not built.
    `each` is the number of labels that an item is asked in a round.
    """
    whole("each", each)

    def unusual(round: Round) -> Array:
        complete = round.answers.signs(round.answered).all(axis=1)
        typical = round.answered_labels[complete] if complete.any() else round.answered_labels
        return measures.cardinality_gap(round.predicted, typical) / np.maximum(0.5, (~round.open).sum(axis=1))

    def near_threshold(round: Round) -> Array:
        return -np.abs(round.proba - round.model.threshold)

    return by_items_then_labels(unusual, near_threshold, "An unusual number of labels.", each, learner="svm")


@register
def two_dimensional(partners: int = 5) -> Strategy:
    """The cells with most entropy plus information about the item's other unknown labels.

    2DAL, Qi et al. 2008. Reconstructed: two labels' joint comes from their probabilities and their correlation in the
    answers, and each label is paired with the `partners` others that are most correlated with it.
    """
    whole("partners", partners, least=0)

    def score(round: Round) -> Array:
        closest = measures.closest_labels(round.answers.matrix(round.answered), partners)
        return measures.entropy(round.proba) + measures.shared_information(round.proba, *closest)

    return by_cells(score, "Unsure, and it tells about the item's other labels.")


@register
def low_rank(rank: int = 5, weight: float = 0.5) -> Strategy:
    """Unsure cells of labels that go with many others, leaving noisy items for later.

    Guo, Wu et al. 2017. Reconstructed: reduced-rank ridge regression gives the label correlation, and an item is noisy
    where that map and the learner disagree. The score is information^weight * (1 - noise)^(1 - weight).
    """
    whole("rank", rank)
    number("weight", weight, zero=True, most=1)

    def score(round: Round) -> Array:
        known, points = round.features.vectors(round.answered), round.features.vectors(round.items)
        fitted, loadings = measures.low_rank_fit(known, round.answered_labels, points, rank)
        information = measures.entropy(round.proba) * (1 + label_influence(loadings))
        return measures.weighted_product(information, 1 - measures.noise_content(round.proba, fitted)[:, None], weight)

    return by_cells(score, "Unsure, on an item that is not noisy.", candidates=5000)


@register
def halc(level_cost: float = 1.0) -> Strategy:
    """The cells whose likely answer would settle most uncertainty in the taxonomy, for their cost.

    Yan and Huang 2018. A label is taken to cost `level_cost` times its parent. It departs from the paper's
    subset search: an item gets one question a round, so that no answer settles another cell of the batch.
    """
    number("level_cost", level_cost, most=100)

    def score(round: Round) -> Array:
        settled = measures.settled_uncertainty(measures.entropy(round.proba), round.predicted, round.labels)
        return settled / float(level_cost) ** round.labels.depth

    why = "Its likely answer settles much."
    return by_items_then_labels(lambda round: best_cell(round, score(round)), score, why, learner="svm")
