"""What each of the learners beside the default must do."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from torch import nn

import fewask
from fewask import Cost, FewaskError, Labels, Project
from fewask.learners.modules import ModuleLearner
from fewask.learners.registry import make_learner

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def small_module(shape, labels):
    return nn.Sequential(nn.Linear(shape[0], 8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, labels))


LEARNERS = {
    "logistic": "logistic",
    "svm": "svm",
    "forest": "forest(trees=15)",
    "network": "network(steps=60, round_steps=5, tol=None, dropout=0.1)",
    "scikit": LogisticRegression(),
    "scores only": LinearSVC(),
    "module": ModuleLearner(small_module, steps=60, round_steps=5, rate=0.03),
}
every_learner = pytest.mark.parametrize("spec", LEARNERS.values(), ids=LEARNERS)


@every_learner
@pytest.mark.parametrize("answer", [False, True, None])
def test_answers_of_one_kind_or_none(spec, answer):
    project = Project(np.arange(12.0).reshape(6, 2), list("abc"), strategy="masp", learner=spec, device="cpu")
    for item in () if answer is None else range(3):
        project.tell(item, dict.fromkeys("abc", answer))
    proba = project.predict_proba(np.arange(12.0).reshape(6, 2))
    assert project.ask(20)
    assert proba.shape == (6, 3)
    assert ((proba[:3] > 0.5) == bool(answer)).all()
    assert np.isfinite(proba).all()


@every_learner
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_learns_from_partly_labelled_items(spec, kind, started, separable):
    x, y = separable
    if kind == "sparse":
        x = sparse.hstack([sparse.csr_array(np.c_[y, 1 - y]), sparse.random_array((200, 60), density=0.02, rng=0)])
    learner, features = started(spec, x, 4)
    truth = np.where(np.random.default_rng(1).random((120, 3)) < 0.6, y[:120], np.nan)
    proba = learner.fit(np.arange(120), np.c_[truth, np.full(120, np.nan)].astype(np.float32)).proba(features)
    assert ((proba[120:, :3] > 0.5) == y[120:]).mean() > 0.85
    assert (proba[:, 3] < 0.5).all()  # the label that nobody answered


@every_learner
def test_unknown_is_not_no(spec, started):
    learner, features = started(spec, np.array([[0.0, 1], [1, 0], [2, 2]]), 2)
    truth = np.array([[1, np.nan], [np.nan, 0], [0, 1]], np.float32)
    partly, filled = (learner.fit(np.arange(3), y).proba(features) for y in (truth, np.nan_to_num(truth)))
    assert np.abs(partly - filled).max() > 0.01


@every_learner
def test_classes_sum_to_one_and_an_unseen_class_keeps_its_column(spec, started, separable):
    x, _ = separable
    classes = np.array([0, 2, 3])[x[:, :3].argmax(axis=1)]
    learner, features = started(spec, x, Labels(list("abcd"), single=True))
    proba = learner.fit(np.arange(120), np.eye(4, dtype=np.float32)[classes[:120]]).proba(features)
    assert np.allclose(proba.sum(axis=1), 1, atol=1e-5)
    assert (proba.argmax(axis=1) == classes)[120:].mean() > 0.8


@every_learner
def test_a_model_loads_from_plain_arrays_without_its_pool(spec, started, separable):
    x, y = separable
    learner, features = started(spec, x, 3)
    model = learner.fit(np.arange(30), y[:30])
    state = model.state()
    assert all(isinstance(array, np.ndarray) and array.dtype != object for array in state.values())
    loader = make_learner(spec)
    loader.start(None, learner.labels, 0, torch.device("cpu"))
    assert np.array_equal(loader.load(state).proba(features), model.proba(features))


@pytest.mark.parametrize("spec", [LEARNERS[name] for name in ("logistic", "network", "module")])
def test_going_on_leaves_the_last_model_alone_and_an_undo_leaves_no_trace(spec, separable):
    x, y = separable
    known = np.where(np.arange(200)[:, None] < 20, y, np.nan)
    project = Project(x, list("abc"), strategy="random", learner=spec, known=known, device="cpu")
    model, before = project.engine.model(), project.predict_proba(x)
    project.tell(50, {"a": not y[50, 0]})
    assert not np.array_equal(project.predict_proba(x), before)
    assert np.array_equal(model.proba(project.engine.features), before)
    project.undo()
    assert np.array_equal(project.predict_proba(x), before)


@pytest.mark.parametrize("spec", [LEARNERS[name] for name in ("logistic", "forest", "network")])
def test_a_reopened_project_goes_on_alike(spec, separable, tmp_path):
    x, y = separable
    runs = []
    for path in (tmp_path / "unbroken.fewask", tmp_path / "reopened.fewask"):
        settings = {"strategy": "masp", "learner": spec, "cost": Cost(0, 1), "planned": 60, "device": "cpu"}
        project = Project(x, list("abc"), path=path, **settings)
        for _ in range(6):
            for question in project.ask(10):
                project.tell(question.item, {k: bool(y[question.item, "abc".index(k)]) for k in question.labels})
            if path.stem == "reopened":
                project.close()
                project = Project.open(path, device="cpu")
            runs.append(project.predict_proba(x))
        project.save_model(path.with_suffix(".model"))
        project.close()
    assert np.array_equal(runs[:6], runs[6:])
    assert np.array_equal(fewask.load_model(path.with_suffix(".model"), device="cpu").predict_proba(x), runs[-1])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("logistic(C=0)", "C is 0"),
        ("forest(trees=1.5)", "whole number"),
        ("network(los=1)", "Did you mean 'loss'"),
        ("network(loss=champ)", "champ_"),
        ("network(shared=())", "at least one width"),
        ("network(activations=['relu'])", "2 hidden layers"),
        ("network(dropout=1)", "at most"),
        ("lenet(shape=28)", "channels, height, width"),
        ("resnet(step=3)", "Did you mean 'steps'"),
        (LogisticRegression, "Give an instance"),
        (3, "no learner"),
    ],
)
def test_bad_settings_name_the_mend(spec, message):
    with pytest.raises(FewaskError, match=message):
        make_learner(spec)
