"""The strategies of the survey by Wu et al. (2020) that choose a batch as a whole."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from fewask import measures
from fewask.core.arrays import Array, sample_rows
from fewask.learners.settings import number, whole
from fewask.measures.correlation import rule_confidence
from fewask.selectors.program import Overlap, best_subset
from fewask.selectors.spread import best_trade_off, cluster_leaders, greedy_spread
from fewask.selectors.top import best_first
from fewask.strategies.base import register
from fewask.strategies.granularity import LARGEST_BATCH, by_batches, by_cells, in_order, mean_cell
from fewask.strategies.round import Round
from fewask.strategies.strategy import Strategy

SHORTLIST = 2_000
RULE_CELLS = 5
"""How many of an item's cells may be on the shortlist of `high_order`."""


def _unsure_items(round: Round, most: int) -> tuple[Array, Array, Array]:
    """The candidates of highest mean entropy: their positions, that entropy, and their similarity to each other."""
    unsure = mean_cell(round, measures.entropy(round.proba, round.labels.single))
    rows = best_first(unsure, min(most, SHORTLIST))
    vectors = round.features.vectors(round.items[rows])
    return rows, unsure[rows], measures.gaussian_kernel(vectors, vectors)


@register
def adaptive() -> Strategy:
    """Items by a blend of uncertainty and unusual label count, tuned each round by refitting.

    Li and Guo 2013. For each weight from 0.1 to 1 the best batch is added with its predicted labels, and the one whose
    refit leaves least hinge loss on the pool is asked. The signed score is the log odds.
    """

    def select(round: Round, count: int) -> Array:
        unsure = measures.separation_uncertainty(measures.signed_scores(round.proba, round.model.threshold))
        unusual = measures.cardinality_gap(round.predicted, round.answered_labels) + 1e-9  # where it is 0, u decides
        batches = [best_first(measures.weighted_product(unsure, unusual, a / 10), count) for a in range(1, 11)]
        distinct = list({frozenset(batch): batch for batch in batches}.values())
        pool = round.items[sample_rows(len(round.items), SHORTLIST, round.rng)]

        def loss(batch: Array) -> float:
            model = round.refit(round.items[batch], round.predicted[batch])
            return measures.worst_hinge_loss(measures.signed_scores(model.proba(round.features, pool), model.threshold))

        return min(distinct, key=loss) if len(distinct) > 1 else distinct[0]

    return by_batches(select, "Unsure, or an unusual number of labels.", learner="svm")


@register
def entropy_diversity(weight: float = 1.0) -> Strategy:
    """Unsure items that are unlike each other.

    Chakraborty et al. 2011. Reconstructed: greedily maximise the batch's mean label entropy plus `weight` times
    its mean pairwise dissimilarity under a Gaussian kernel.
    """
    number("weight", weight, zero=True)

    def select(round: Round, count: int) -> Array:
        rows, unsure, similarity = _unsure_items(round, 25 * count)
        return rows[greedy_spread(unsure, similarity, count, weight)]

    return by_batches(select, "Unsure, and unlike the rest of the batch.", learner="svm")


@register
def kernel_kmeans(shortlist: int = 5) -> Strategy:
    """The most unsure item of each cluster of unsure items.

    Jiao et al. 2014. Reconstructed: `shortlist` times the batch is kept by mean entropy, and clustered
    by kernel k-means under a Gaussian kernel.
    """
    whole("shortlist", shortlist)

    def select(round: Round, count: int) -> Array:
        rows, unsure, similarity = _unsure_items(round, shortlist * count)
        return rows[cluster_leaders(unsure, similarity, count)]

    return by_batches(select, "The most unsure of its cluster.", learner="svm")


@register
def multi_objective() -> Strategy:
    """The batch that best balances informativeness, representativeness and diversity.

    Reyes and Ventura 2018. Reconstructed: greedy batches for a grid of weights take the place of their evolutionary
    search, and the non-dominated one nearest the ideal is asked.
    """

    def select(round: Round, count: int) -> Array:
        rows, unsure, similarity = _unsure_items(round, 25 * count)
        pool = round.features.vectors(round.sample(SHORTLIST))
        typical = measures.mean_similarity(round.features.vectors(round.items[rows]), pool)
        return rows[best_trade_off(unsure, typical, similarity, count)]

    return by_batches(select, "Unsure, typical, and unlike the rest of the batch.", learner="svm")


@register
def high_order(order: int = 2, confidence: float = 0.6) -> Strategy:
    """Unsure cells, discounting any that the batch's other cells would predict.

    Zhang et al. 2014. Reconstructed: association rules with up to `order` labels on the left and at least this
    `confidence` discount a cell by the chance that they fire and are right. An integer program picks from a shortlist.
    """
    whole("order", order)
    number("confidence", confidence, most=1)

    def score(round: Round) -> Array:
        unsure, count = np.where(round.open, measures.entropy(round.proba), -1), min(round.count(False), LARGEST_BATCH)
        if round.batch.whole_items:
            return unsure
        np.put_along_axis(unsure, np.argsort(-unsure, axis=1, kind="stable")[:, RULE_CELLS:], -1, axis=1)
        cells = best_first(unsure.ravel(), min(2 * count, int((unsure >= 0).sum())))
        overlaps = list(_overlaps(round, cells, unsure.ravel()[cells], order, confidence))
        return in_order(round, cells[best_subset(unsure.ravel()[cells], overlaps, count)])

    return by_cells(score, "Unsure, and no other question of the batch predicts it.", learner="svm")


def _overlaps(round: Round, cells: Array, values: Array, order: int, least: float) -> Iterator[Overlap]:
    """What each of the cells (flat positions) loses when cells of the same item that predict it are asked too."""
    rows, labels = np.divmod(cells, len(round.labels))
    confidence = functools.cache(functools.partial(rule_confidence, round.answers.matrix(round.answered)))
    sizes = range(1, min(order + 1, RULE_CELLS))
    for cell, row in enumerate(rows):
        siblings = [other for other in np.flatnonzero(rows == row).tolist() if other != cell]
        for others in (group for size in sizes for group in itertools.combinations(siblings, size)):
            given = labels[list(others)]
            if (sure := confidence(tuple(sorted(given)), labels[cell])) >= least:
                yield cell, others, values[cell] * sure * round.proba[row, given].prod()
