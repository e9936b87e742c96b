"""Each measure against a small case worked out from its definition."""

import itertools
from math import exp, log2, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial import distance

from fewask import Labels, measures
from fewask.measures import correlation, diversity, geometry, instability, representativeness

NAN = np.nan


def h(*shares):
    return -sum(p * log2(p) for p in shares if p)


def test_uncertainty_of_cells():
    proba = np.array([[0.5, 0.25, 1.0, 0.0]])
    assert_allclose(measures.entropy(proba), [[1, 2 - 0.75 * log2(3), 0, 0]])
    assert_allclose(measures.least_confidence(proba), [[0.5, 0.25, 0, 0]])
    assert_allclose(measures.narrow_margin(proba), [[1, 0.5, 0, 0]])


def test_uncertainty_of_classes():
    proba = np.array([[0.25, 0.5, 0.25], [0.5, 0.0, 0.5]])
    assert_allclose(measures.entropy(proba, single=True), [[1.5], [1]])
    assert_allclose(measures.least_confidence(proba, single=True), [[0.5], [0.5]])
    assert_allclose(measures.narrow_margin(proba, single=True), [[0.75], [1]])


def test_separation_and_hinge_loss():
    f = np.array([[2, 0.5, -0.25, -3], [-2, -4, -5, -6], [0.25, 1, 1, 1]])
    assert_allclose(measures.signed_scores(1 / (1 + np.exp(-f))), f)
    assert_allclose(measures.separation_uncertainty(f), [1 / 0.75, 1 / 2, 1 / 0.25])
    assert measures.worst_hinge_loss(f) == (0.5 + 0.75) + 0 + 0.75


def test_a_likely_yes_settles_ancestors_and_a_likely_no_descendants():
    labels = Labels(list("abcd"), {"b": "a", "c": "b", "d": "a"})
    likely_yes = np.array([[True, True, False, False], [False] * 4])
    settled = measures.settled_uncertainty(np.array([[1.0, 2, 4, 8]] * 2), likely_yes, labels)
    assert_allclose(settled, [[1, 3, 4, 8], [15, 6, 4, 8]])


def test_instability_counts_only_moves_towards_doubt():
    history = np.array([[0.9, 0.5, 0.9], [0.7, 0.8, 0.2], [0.8, 0.9, 0.5]])[:, None, :]
    assert_allclose(measures.unsettling_moves(history), [[0.2, 0, 0.7 + 0.3]])
    kl = measures.unsettling_moves(history, instability.kullback_leibler)[0, 0]
    assert kl == pytest.approx(0.7 * log2(0.7 / 0.9) + 0.3 * log2(0.3 / 0.1))
    js = measures.unsettling_moves(history, instability.jensen_shannon)[0, 0]
    assert js == pytest.approx(distance.jensenshannon([0.9, 0.1], [0.7, 0.3], base=2) ** 2)


def test_instability_of_classes_moves_mass_at_a_cost_of_one():
    history = np.array([[[1.0, 0, 0]], [[0.5, 0.2, 0.3]]])
    assert_allclose(measures.unsettling_moves(history, single=True), [[0.5]])
    assert np.isfinite(measures.unsettling_moves(history, instability.kullback_leibler, single=True)).all()


def test_cardinality_gap():
    answered = np.array([[1, 0, 0], [1, 1, 0]], bool)
    assert_allclose(measures.cardinality_gap(np.array([[1, 1, 1], [0, 1, 0]], bool), answered), [1.5, 0.5])


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([1, 1, 0, 0], [1, 1, 0, 0], 0),
        ([1, 1, 0, 0], [0, 0, 1, 1], 1),
        ([1, 1, 1, 1], [0, 0, 0, 0], 1),
        ([0, 0, 0, 0], [0, 0, 0, 0], 0),
        ([1, 1, 0, 0], [1, 0, 0, 0], (2 * 1.5 - 1 - h(0.25, 0.75)) / 1.5),
    ],
)
def test_vector_inconsistency(ours, theirs, expected):
    ours, theirs = np.array([ours], bool), np.array([theirs], bool)
    assert_allclose(measures.vector_inconsistency(ours, theirs), [expected], atol=1e-12)
    repeated = measures.vector_inconsistency(np.vstack([ours, ours]), np.vstack([theirs, ours, theirs]))
    assert_allclose(repeated, [expected * 2 / 3] * 2, atol=1e-12)


def test_correlations_use_only_items_with_both_answers():
    truth = np.array([[1, 1, 0, 0], [0, 0, 1, 0], [1, NAN, 0, 0], [0, NAN, 0, 0]])
    partners, strengths = measures.closest_labels(truth, 2)
    assert partners[:3].tolist() == [[1, 2], [0, 2], [1, 0]]
    assert_allclose(strengths, [[1, -1 / sqrt(3)], [1, -1], [-1, -1 / sqrt(3)], [0, 0]], rtol=1e-6)


def test_shared_information():
    proba = np.array([[0.5, 0.5], [0.5, 1.0]])
    shared = measures.shared_information(proba, np.array([[1], [0]]), np.array([[0.5], [0.5]]))
    assert_allclose(shared, [[2 - h(3 / 8, 1 / 8, 1 / 8, 3 / 8)] * 2, [0, 0]], atol=1e-12)


def test_rule_confidence():
    truth = np.array([[1, 1, 1]] * 3 + [[1, 1, 0], [1, 1, NAN], [1, 0, 0], [0, 1, 1]])
    assert correlation.rule_confidence(truth, (0, 1), 2) == 3 / 4
    assert correlation.rule_confidence(truth, (0,), 2) == 3 / 5
    assert correlation.rule_confidence(truth, (0, 1), 2, support=4) == 0


def test_label_influence():
    assert_allclose(correlation.label_influence(np.array([[2.0, 0], [-1, 0], [0, 3]])), [2 / 3, 2 / 3, 1 / 3])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_distances_similarity_and_diversity(form):
    points, others = form(np.array([[0.0, 0], [3, 4]])), form(np.array([[0.0, 1], [3, 0]]))
    assert_allclose(geometry.squared_distances(points, others), [[1, 9], [18, 16]])
    assert_allclose(measures.distance_to_nearest(points, others), [1, 16])
    assert_allclose(measures.mean_similarity(points, others, 2)[0], (exp(-0.5) + exp(-4.5)) / 2)
    assert diversity.mean_dissimilarity(np.array([[1, 0.5, 0], [0.5, 1, 1], [0, 1, 1]])) == 0.5


def test_distances_keep_their_digits_far_from_the_origin():
    points = np.array([[1e5, 1e5], [1e5 + 1, 1e5]], np.float32)
    assert_allclose(geometry.squared_distances(points, points), [[0, 1], [1, 0]])


def test_distances_within_one_set_span_their_tiles():
    points = np.random.default_rng(0).normal(5, size=(2 * geometry.STRIP + 7, 3))
    assert_allclose(geometry.distances_within(points), distance.cdist(points, points, "sqeuclidean"), atol=1e-10)


def test_quire_equals_the_min_max_formula_up_to_a_constant():
    points = np.random.default_rng(0).normal(size=(9, 2))
    kernel, known, signs = measures.gaussian_kernel(points, points), [0, 1, 2], np.array([1.0, -1, 1])
    m = np.linalg.inv(kernel + 0.5 * np.eye(9))

    def objective(s, y):
        u = [i for i in range(3, 9) if i != s]
        v = m[np.ix_(u, known)] @ signs + y * m[u, s]
        return m[s, s] + 2 * y * m[s, known] @ signs - v @ np.linalg.solve(m[np.ix_(u, u)], v)

    published = [max(objective(s, 1), objective(s, -1)) for s in range(3, 9)]
    mean, v = representativeness.ridge_posterior(kernel[:3, :3], kernel[:3, 3:], signs[:, None], 0.5)
    assert np.ptp(published) > 0.01
    assert np.ptp(published + representativeness.quire_score(mean[:, 0], 1.5 - (v**2).sum(axis=0))) < 1e-10


def test_round_trips():
    # Out: [3/4, 1/4] and [1/2, 1/2]. Back: item 0 goes to the classes by [3/4, 1/4], and item 1 by [1/2, 1/2].
    visited, unsure, returned = measures.round_trips(np.log([[3.0, 1], [1, 1]]), np.eye(2, dtype=bool))
    assert_allclose(visited, [5 / 8, 3 / 8])
    assert_allclose(unsure, [h(0.75, 0.25), 1])
    assert returned == pytest.approx(((9 / 16 + 1 / 8) + (1 / 8 + 1 / 4)) / 2)
    groups = representativeness.label_groups(np.array([[1, 1], [0, 0]], bool))
    assert groups.tolist() == [[True, True, False], [False, False, True]]


def test_low_rank_fit_and_noise():
    # Ridge on x = +-1 with centred labels +-1/2 gives a slope of 1 / (2 + 1) for both labels, with opposite signs.
    known, vectors = np.array([[1.0], [-1]]), np.array([[1, 0], [0, 1]], bool)
    fitted, loadings = measures.low_rank_fit(known, vectors, np.array([[0.6], [0]]), rank=1)
    assert_allclose(fitted, [[0.7, 0.3], [0.5, 0.5]])
    assert_allclose(loadings[0], -loadings[1])
    assert_allclose(measures.noise_content(np.array([[0.7, 0.3], [0.9, 0.1]]), fitted), [0, 0.4], atol=1e-12)


def test_the_fit_has_the_rank_asked_for():
    rng = np.random.default_rng(0)
    known, vectors = rng.normal(size=(30, 8)), rng.random((30, 6)) < 0.5
    assert np.linalg.matrix_rank(measures.low_rank_fit(known, vectors, known, 2)[0] - vectors.mean(axis=0), 1e-9) == 2


def test_loss_reduction_with_predicted_counts():
    profiles = np.array([[0.9, 0.05, 0.05], [0.9, 0.9, 0.1]])
    proba = np.array([[0.1, 0.8, 0.05], [0.6, 0.1, 0.7]])
    counts = measures.predicted_counts(proba, np.tile(profiles, (20, 1)), np.tile([1, 2], 20))
    assert counts.tolist() == [1, 2]
    assert_allclose(measures.loss_reduction(proba, counts), [0.1 + 0.2 + 0.05, 0.4 + 0.1 + 0.3])


def test_the_five_ways_of_combining():
    first, second = np.array([1.0, 4, 9, 5]), np.array([16.0, 4, 0, 4])
    assert_allclose(measures.convex_sum(first, second, 0.25), [0.75, 3 / 32 + 3 / 16, 0.25, 1 / 8 + 3 / 16])
    assert_allclose(measures.weighted_product(first, second), [4, 4, 0, sqrt(20)])
    assert_allclose(measures.rank_sum([first, second]), [2.5, 2.25, 2.5, 2.75])
    assert_allclose(measures.rank_sum([first, second], [1, 0]), stats.rankdata(first))
    assert np.argsort(-measures.filtered(first, second, keep=2)).tolist() == [3, 2, 1, 0]
    rng = np.random.default_rng(0)
    assert {measures.one_at_random([first, second], rng)[0] for _ in range(20)} == {1, 16}


def test_combining_keeps_the_shape_of_cell_scores():
    cells, items = np.array([[1.0, 4], [3, 2]]), np.array([[1.0], [2]])
    ways = [measures.convex_sum, measures.weighted_product, lambda a, b: measures.rank_sum([a, b])]
    ways.append(lambda a, b: measures.filtered(a, b, 2))
    for way, pair in itertools.product(ways, [(cells, items), (items, cells)]):
        assert way(*pair).shape == (2, 2)
