import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from fewask import Cost, Labels, selectors
from fewask.measures import gaussian_kernel
from fewask.selectors import facility, spread
from fewask.selectors.batch import Batch
from fewask.selectors.top import top_cells

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
BLOBS = np.array([[0, 0], [0.1, 0], [0, 0.1], [3, 0], [3.1, 0], [0, 3], [0, 3.1]])


def coverage(points, groups, picks):
    """f(S), straight from its definition."""
    distances = cdist(points, points, "sqeuclidean")
    likeness, picks = distances.max() - distances, np.array(picks)
    return sum(likeness[np.ix_(group, picks[group[picks]])].max(axis=1, initial=0).sum() for group in groups.T)


def plain_greedy(points, groups, count):
    seats, picks = facility.apportion(groups.sum(axis=0), count), []
    while allowed := [s for s in range(len(points)) if s not in picks and seats[groups[s]].any()]:
        picks.append(max(allowed, key=lambda s: coverage(points, groups, [*picks, s])))
        seats[(seats * groups[picks[-1]]).argmax()] -= 1
    return picks


def whole_points(rng, size):
    """With a size that is a power of two, their mean and all sums are exact, so that ties are real ties."""
    return rng.integers(0, 9, (size, 3)).astype(float)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 3), st.booleans())
def test_lazy_greedy_equals_plain_greedy(seed, count, classes, overlapping):
    rng = np.random.default_rng(seed)
    points, groups = whole_points(rng, 32), np.eye(classes, dtype=bool)[rng.integers(classes, size=32)]
    groups |= overlapping & (rng.random(groups.shape) < 0.3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(facility, "REFRESH_CELLS", 1)  # one site at a time, so that most stay stale
        picks = selectors.facility_location(sparse.csr_array(points) if seed % 2 else points, count, groups)
    assert picks.tolist() == plain_greedy(points, groups, count)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_greedy_is_within_its_bound_of_brute_force(seed, classes):
    rng = np.random.default_rng(seed)
    points, groups = rng.normal(size=(10, 2)), np.eye(classes, dtype=bool)[rng.integers(classes, size=10)]
    picks, quotas = selectors.facility_location(points, 4, groups), facility.apportion(groups.sum(axis=0), 4)
    allowed = [s for s in itertools.combinations(range(10), 4) if (groups[list(s)].sum(axis=0) == quotas).all()]
    assert (groups[picks].sum(axis=0) == quotas).all()
    # Classes that do not overlap are separate problems, each with the bound of Nemhauser, Wolsey and Fisher.
    assert coverage(points, groups, picks) >= (1 - 1 / np.e) * max(coverage(points, groups, s) for s in allowed)


def test_quotas_follow_the_shares_and_sum_to_the_batch():
    assert facility.apportion(np.array([5, 3, 2, 0]), 4).tolist() == [2, 1, 1, 0]
    assert facility.apportion(np.array([1, 1, 1]), 2).sum() == 2


def test_past_its_limit_facility_location_samples_and_still_finds_each_cluster(monkeypatch):
    monkeypatch.setattr(facility, "MOST_SITES", 60)
    monkeypatch.setattr(facility, "MOST_DISTANCES", 3600)
    points = np.repeat(10 * np.eye(5), 200, axis=0) + np.random.default_rng(0).normal(size=(1000, 5))
    assert sorted(selectors.facility_location(points, 5) // 200) == [0, 1, 2, 3, 4]


def test_farthest_first():
    points = np.array([[1.0], [4], [9], [10]])
    assert selectors.farthest_first(points, points[:, 0] ** 2, 9).tolist() == [3, 1, 0, 2]


def test_spread_trades_score_for_difference():
    scores, kernel = np.array([1, 0.9, 0.8, 0.5, 0.6, 0.4, 0.3]), gaussian_kernel(BLOBS, BLOBS)
    assert selectors.greedy_spread(scores, kernel, 3, 0).tolist() == [0, 1, 2]
    assert selectors.greedy_spread(scores, kernel, 3, 2).tolist() == [0, 4, 5]
    assert selectors.cluster_leaders(scores, kernel, 3).tolist() == [0, 4, 5]
    assert len(selectors.cluster_leaders(scores, np.ones((7, 7)), 4)) == 4


def test_kernel_kmeans_mends_poor_seeds():
    points = np.array([[0.0], [1], [2], [10], [11]])
    assert spread.kernel_kmeans(points @ points.T, np.array([0, 1])).tolist() == [0, 0, 0, 1, 1]


def test_the_non_dominated_option_nearest_the_ideal():
    assert spread.nearest_to_ideal(np.array([[10, 0], [0, 1], [7, 0.7], [6, 0.6], [-900, 0.9]])) == 2
    scores = np.array([1, 1, 1, 0.9, 0, 0.9, 0])
    assert len(set(selectors.best_trade_off(scores, scores, gaussian_kernel(BLOBS, BLOBS), 3)) & {3, 5}) >= 1


def test_a_pick_lowers_the_variance_of_its_own_label_only():
    twins = np.array([[2, 1.9, 0], [1.9, 2, 0], [0, 0, 1]])
    covariances, is_open = np.stack([twins, 0.75 * twins]), np.ones((2, 3), bool)
    picks = spread.condition_on_picks(lambda mean, variance: variance, np.zeros((2, 3)), covariances, is_open, 3)
    assert picks.T.tolist() == [[0, 0], [1, 0], [0, 2]]


@seeded
@given(st.integers(0, 10**6))
def test_the_integer_program_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    values, groups = rng.random(7), [rng.choice(7, rng.integers(2, 4), replace=False).tolist() for _ in range(9)]
    overlaps = [(first, tuple(rest), values[first] * rng.random()) for first, *rest in groups]

    def worth(chosen):
        losses = [max([x for o, rest, x in overlaps if o == c and set(rest) <= set(chosen)], default=0) for c in chosen]
        return values[list(chosen)].sum() - sum(losses)

    best = max(map(worth, itertools.combinations(range(7), 4)))
    assert worth(selectors.best_subset(values, overlaps, 4)) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(("cost", "cells"), [(Cost(0, 1), {7: [1], 5: [0]}), (Cost(1, 0), {7: [0, 1], 5: [0, 1]})])
def test_labels_that_cost_nothing_come_along_with_the_best_cell(cost, cells):
    batch, scores = Batch(Labels(["a", "b"]), cost, 2), np.array([[0.8, 0.1], [0.5, 0.6], [0.2, 0.9]])
    top_cells(batch, np.array([5, 6, 7]), scores, np.ones((3, 2), bool), 10)
    assert batch.cells == cells
