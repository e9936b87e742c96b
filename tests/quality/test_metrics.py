import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.quality.metrics import evaluate, evaluate_labels
from fewask.quality.ranking import threshold_curves, top_k

nan = np.nan


def case(seed, levels, hidden):
    """Scores of both signs with many ties, and a yes and a no for each label."""
    rng = np.random.default_rng(seed)
    truth = (rng.random((40, 4)) < 0.3).astype(float)
    scores = np.round((truth + rng.normal(size=truth.shape)) * levels) / levels
    truth[rng.random(truth.shape) < hidden] = nan
    truth[0], truth[1] = 1, 0
    return truth, scores


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([1, 4, 1000]), st.sampled_from([0, 0.5]))
def test_agrees_with_scikit_learn_on_the_known_cells(seed, levels, hidden):
    truth, scores = case(seed, levels, hidden)
    known, ours = ~np.isnan(truth), evaluate(truth, scores)
    functions = {
        "ap": sk.average_precision_score,
        "auc": sk.roc_auc_score,
        "f1": lambda y, score: sk.f1_score(y, score >= 0.5),
    }
    for name, function in functions.items():
        each = [function(y[k], score[k]) for y, score, k in zip(truth.T, scores.T, known.T, strict=True)]
        assert ours[f"macro_{name}"] == pytest.approx(np.mean(each))
        assert ours[f"micro_{name}"] == pytest.approx(function(truth[known], scores[known]))
    assert ours["hamming_loss"] == pytest.approx(sk.hamming_loss(truth[known], scores[known] >= 0.5))
    peak = max(sk.f1_score(truth[known], scores[known] >= cut) for cut in np.unique(scores)[:: 1 + levels // 10])
    assert ours["peak_f1"] == pytest.approx(peak) if levels < 10 else ours["peak_f1"] >= peak - 1e-12


def test_curves_lie_on_scikit_learns():
    truth, scores = case(0, 4, 0.3)
    known, curves = ~np.isnan(truth), threshold_curves(truth, scores, 1000)
    false, true, cuts = sk.roc_curve(truth[known], scores[known], drop_intermediate=False)
    precision = sk.precision_recall_curve(truth[known], scores[known])[0]
    np.testing.assert_allclose(curves["threshold"], cuts[1:])
    np.testing.assert_allclose(curves["false_positive_rate"], false[1:])
    np.testing.assert_allclose(curves["recall"], true[1:])
    np.testing.assert_allclose(curves["precision"], precision[-2::-1])
    assert curves["f1"].max() == pytest.approx(evaluate(truth, scores)["peak_f1"])


def test_a_label_that_is_never_true_keeps_its_column_and_stays_out_of_the_mean():
    truth, scores = [[1, 0], [0, 0]], [[0.9, 0.1], [0.2, 0.1]]
    np.testing.assert_array_equal(evaluate_labels(truth, scores)["ap"], [1, nan])
    assert evaluate(truth, scores)["macro_ap"] == evaluate(truth, scores)["macro_f1"] == 1


def test_nothing_known_gives_no_number():
    assert np.isnan(list(evaluate([[nan, nan]], [[0.3, 0.9]]).values())).all()


def test_top_k_passes_over_unknown_cells():
    truth = np.array([[nan, 1, 0, 1], [0, 0, 0, 0], [0, 0, 0, 1]])
    scores = np.tile([0.9, 0.8, 0.7, 0.1], (3, 1))
    assert top_k(truth, scores, 2) == (0.25, 0.25)


def test_single_label_accuracy_counts_items():
    truth = [[1, 0, 0], [0, 1, 0], [nan, 0, nan]]
    scores = evaluate(truth, [[0.4, 0.3, 0.3]] * 3, labels=Labels(["a", "b", "c"], single=True))
    assert scores["accuracy"] == 0.5


@pytest.mark.parametrize(("truth", "scores"), [([[1, 0]], [[0.1]]), ([[1, 0]], [[nan, 0]]), ([[2, 0]], [[0, 0]])])
def test_bad_input_is_refused(truth, scores):
    with pytest.raises(FewaskError):
        evaluate(truth, scores)


def test_severity_on_champs_worked_case():
    edges = [(0, 1), (0, 7), (1, 2), (1, 3), (1, 4), (3, 5), (3, 6), (7, 8), (7, 9), (9, 10), (9, 11)]
    labels = Labels([str(n) for n in range(12)], {str(child): str(parent) for parent, child in edges})
    truth = np.isin(np.arange(12), [0, 1, 2, 3, 6, 7, 9])[None]
    scores = evaluate(truth, truth | np.isin(np.arange(12), [8, 10]), labels=labels)
    assert scores["severity"] == pytest.approx((2 / 6 + 1 / 6) / 2)
    assert np.isnan(evaluate(truth, truth, labels=labels)["severity"])


def test_hierarchical_f1_gives_credit_for_a_sibling():
    labels = Labels(["animal", "cat", "dog", "car"], {"cat": "animal", "dog": "animal"})
    truth = [[1, 1, 0, 0]]
    assert evaluate(truth, truth, [[0, 0, 1, 0]], labels)["hierarchical_f1"] == 0.5
    assert evaluate(truth, truth, [[0, 0, 0, 1]], labels)["hierarchical_f1"] == 0
