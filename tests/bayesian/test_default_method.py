"""What a user of the default learner and strategy can count on."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

import fewask
from fewask.core.labels import Labels
from fewask.features.featurize import featurize
from fewask.learners.bayesian import fitting
from fewask.learners.bayesian import learner as learner_module
from fewask.learners.bayesian import posterior as posterior_module
from fewask.learners.bayesian import sites as sites_module
from fewask.learners.bayesian.search import Search

ANSWERS = fewask.Cost(read=0, decide=1)


def blobs(size, labels=6, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(size, 8))
    return x, x @ rng.normal(size=(8, labels)) > 2.5, [f"label {i}" for i in range(labels)]


def answer(project, truth, budget):
    asked = []
    while questions := project.ask(budget - project.spent):
        for question in questions:
            project.tell(
                question.item, {k: bool(truth[question.item, project.labels.index(k)]) for k in question.labels}
            )
        asked += questions
    return asked


@pytest.fixture
def small_working_set(monkeypatch):
    """A few hundred items then take the path of a large pool."""
    for name, value in {"WHOLE_POOL": 100, "ANCHORS": 80, "SHORTLIST": 30, "SAMPLE": 150}.items():
        monkeypatch.setattr(fitting if hasattr(fitting, name) else learner_module, name, value)


def test_it_beats_random_questions_with_the_same_learner():
    x, truth, names = blobs(900)

    def score(strategy):
        project = fewask.Project(x[:600], names, cost=ANSWERS, strategy=strategy)
        answer(project, truth, 360)
        return average_precision_score(truth[600:], project.predict_proba(x[600:]), average="micro")

    assert score("auto") > score("random") + 0.03


def test_the_cost_decides_between_cells_mixed_questions_and_whole_items():
    x, truth, names = blobs(200, labels=12)
    sizes = {}
    for cost in (ANSWERS, fewask.Cost(4, 2), fewask.Cost(1, 0)):
        known = np.where(np.arange(200)[:, None] < 40, truth, np.nan)
        asked = fewask.Project(x, names, cost=cost, known=known).ask(20 * cost.of(12))
        sizes[cost.decide] = np.mean([len(question.labels) for question in asked])
    assert sizes[1] == 1 and 1.2 < sizes[2] < 11 and sizes[0] == 12


def test_a_far_cluster_with_no_answer_is_asked_about():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2)) + np.repeat([[0, 0], [12, 0], [0, 12]], 100, axis=0)
    project = fewask.Project(x, ["a"], cost=ANSWERS)
    for item in range(15):
        project.tell(item, {"a": True})
        project.tell(100 + item, {"a": False})
    assert any(question.item >= 200 for question in project.ask(2))


def test_a_rare_label_with_a_description_gets_a_yes_within_its_first_questions():
    rng = np.random.default_rng(0)
    words = ["order", "parcel", "price", "late", "thanks", "the", "my", "account", "invoice", "help", "when", "box"]
    texts = [" ".join(rng.choice(words, 8)) for _ in range(1000)]
    texts[400], texts[800] = "my order the charger caught fire", "the box was smoking and burned"
    labels = {"H7": "a product that smokes, burns or catches fire", "late": None, "invoice": None}
    questions = fewask.Project(texts, labels, encoder="none", cost=ANSWERS).ask(20)
    assert {question.item for question in [q for q in questions if "H7" in q.labels][:3]} & {400, 800}


def test_random_labels_stay_at_chance_on_new_items():
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(1200, 5)), rng.random((1200, 3)) < 0.3
    proba = fewask.BayesianClassifier().fit(x[:200], truth[:200]).predict_proba(x[200:])
    assert roc_auc_score(truth[200:], proba) == pytest.approx(0.5, abs=0.04)


def test_unknown_is_not_no():
    x, partial = np.array([[0.0], [1], [2]]), np.array([[1, np.nan], [np.nan, 0], [0, 1]])
    fits = [fewask.BayesianClassifier().fit(x, y).predict_proba(x) for y in (partial, np.nan_to_num(partial))]
    assert fits[0][1, 0] > fits[1][1, 0] + 0.1


def test_sparse_and_dense_counts_give_the_same_model_and_the_estimator_clones():
    counts = sparse.random_array((150, 200), density=0.05, rng=0, format="csr")
    truth = (counts[:, :40].toarray().reshape(150, 2, 20).sum(axis=2) > 0.4).astype(float)
    model = fewask.BayesianClassifier().fit(counts, truth)
    assert sparse.issparse(model.featurizer_.transform(counts).vectors(np.arange(3)))
    dense = clone(model).fit(counts.toarray(), truth)
    assert dense.predict_proba(counts.toarray()) == pytest.approx(model.predict_proba(counts), abs=1e-3)


@pytest.mark.parametrize("x", [np.ones((6, 3)), np.zeros((1, 1)), np.repeat(np.eye(2), 20, axis=0)])
def test_identical_items_with_opposite_answers_give_finite_probabilities(x):
    project = fewask.Project(x, ["a", "b"], cost=ANSWERS)
    asked = answer(project, np.random.default_rng(0).random((len(x), 2)) < 0.5, 1000)
    assert len(asked) == 2 * len(x)
    assert np.isfinite(project.predict_proba(x)).all()


def test_a_bounded_basis_predicts_about_as_well(monkeypatch):
    x, truth, _ = blobs(900, labels=2)
    exact = fewask.BayesianClassifier().fit(x[:500], truth[:500]).predict_proba(x[500:])
    for module in (sites_module, posterior_module):
        monkeypatch.setattr(module, "MOST_BASIS", 120)
    model = fewask.BayesianClassifier().fit(x[:500], truth[:500])
    assert len(model.model_.rows) == 240
    bounded = model.predict_proba(x[500:])
    assert average_precision_score(truth[500:], bounded) > average_precision_score(truth[500:], exact) - 0.02


@pytest.mark.parametrize(("flipped", "expected"), [(0.0, (0.0, 0.0)), (0.12, (0.06, 0.2))])
def test_the_share_of_wrong_answers_is_learned(flipped, expected):
    x, truth, names = blobs(400, labels=4)
    said = truth ^ (np.random.default_rng(1).random(truth.shape) < flipped)
    project = fewask.Project(x, names)
    for item in range(400):
        project.tell(item, dict(zip(names, said[item].tolist(), strict=True)))
        if item % 60 == 39:
            project.predict_proba(x[:1])
    assert expected[0] <= project.engine.learner.tuning.slip <= expected[1]


def test_a_likely_child_is_asked_before_its_parent_and_never_beside_it():
    x = np.random.default_rng(0).normal(size=(200, 2))
    truth = np.repeat(x[:, :1] > 0, 3, axis=1)
    project = fewask.Project(x, ["a", "b", "c"], parents={"b": "a", "c": "b"}, cost=ANSWERS)
    for item in range(20):
        project.tell(item, {"c": True} if truth[item, 0] else {"a": False})
    questions = project.ask(6)
    assert len({question.item for question in questions}) == 6
    assert any(question.labels != ("a",) for question in questions)


def test_a_large_pool_is_asked_out_beyond_its_working_set(small_working_set):
    x, truth, names = blobs(260, labels=2)
    project = fewask.Project(x, names, cost=fewask.Cost(1, 0))
    assert sorted(question.item for question in answer(project, truth, 1000)) == list(range(260))


def test_a_rare_labels_cluster_is_found_in_a_large_pool(small_working_set):
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(30_000, 12)), np.zeros((30_000, 1), bool)
    x[:15], truth[:15] = 1.5 + 0.2 * rng.normal(size=(15, 12)), True
    project = fewask.Project(x, ["rare"], cost=ANSWERS)
    project.tell(0, {"rare": True})
    answer(project, truth, 100)
    assert (project.predict_proba(rows=range(1, 15)) > 0.5).all()


def test_a_reopened_large_pool_asks_what_an_unbroken_one_asks(small_working_set, tmp_path):
    x, truth, names = blobs(500, labels=3)
    unbroken, path = fewask.Project(x, names, cost=ANSWERS), tmp_path / "large.fewask"
    fewask.Project(x, names, cost=ANSWERS, path=path).close()
    for budget in range(20, 101, 20):
        with fewask.Project.open(path) as reopened:
            assert answer(reopened, truth, budget) == answer(unbroken, truth, budget)


def test_before_any_answer_only_what_a_name_singles_out_is_yes():
    words = ["order", "parcel", "price", "thanks", "the", "my", "account", "help", "when", "box"]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words, 6)) + " refund" * (item < 15) for item in range(200)]
    decided = fewask.Project(texts, ["refund", "invoice", "delay"], encoder="none").predict()
    assert decided[:15, 0].all()
    assert decided[15:, 0].mean() < 0.05


def planted(count=30_000, members=20):
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(count, 24)), np.zeros((count, 1), bool)
    rows = rng.choice(count, members, replace=False)
    x[rows], truth[rows] = rng.normal(size=24) + 0.4 * x[rows], True
    return x, truth, rows


def test_a_rare_labels_likely_yeses_are_put_to_the_person():
    x, truth, rows = planted()
    project = fewask.Project(x, ["rare"], cost=ANSWERS)
    project.tell(rows[0], {"rare": True})
    assert sum(truth[question.item, 0] for question in answer(project, truth, 160)) >= 15


def test_a_search_reads_the_pool_by_stretches_and_goes_on_after_a_restart():
    x, _, rows = planted()
    features, read = featurize(x, Labels(["rare"]))[1], []

    def map_rows(function, parts):
        return (read.append(len(part)) or function(features, part) for part in parts)

    search, leads = Search(features, 1000, map_rows, {}), np.zeros(0, int)
    search.go_on(leads, rows[:1], answers=1, until=2)
    assert not search.improved(leads, 2).size
    leads = search.improved(leads, 21)
    assert read == [20_000] and set(leads) & set(rows) == set(rows[rows < 20_000])

    search.go_on(leads, rows[:1], answers=21, until=25)
    restarted = Search(features, 1000, map_rows, search.state()).improved(leads, 41)
    assert np.array_equal(restarted, search.improved(leads, 41)) and set(rows) <= set(restarted)


def test_a_table_too_large_to_hold_gives_the_same_model(small_working_set, monkeypatch):
    x, truth, _ = blobs(400, labels=12)
    known = np.where(np.random.default_rng(0).random(truth.shape) < 0.1, truth, np.nan)
    held = fewask.BayesianClassifier().fit(x, known).predict_proba(x)
    monkeypatch.setattr("fewask.learners.bayesian.workspace.MOST_HELD", 10)
    assert fewask.BayesianClassifier().fit(x, known).predict_proba(x) == pytest.approx(held, abs=2e-3)
