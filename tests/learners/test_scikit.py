import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from fewask import FewaskError, Labels, Project

ESTIMATORS = [
    RandomForestClassifier(10),  # a list of (n, 2)
    MultiOutputClassifier(LogisticRegression()),  # the same, and it takes only a matrix
    OneVsRestClassifier(LogisticRegression()),  # (n, L)
    ClassifierChain(LogisticRegression()),
    RidgeClassifier(),  # (n, L) scores
    make_pipeline(StandardScaler(), SVC()),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize("labels", [1, 2, 3])
@pytest.mark.parametrize("complete", [True, False])
def test_every_shape_of_output(estimator, labels, complete, started, separable):
    x, y = separable
    learner, features = started(estimator, x, labels)
    truth = y[:120, :labels].copy()
    truth[0, 0] = truth[0, 0] if complete else np.nan
    proba = learner.fit(np.arange(120), truth).proba(features)
    assert proba.shape == (200, labels)
    assert ((proba > 0.5) == y[:, :labels])[120:].mean() > 0.8


@pytest.mark.parametrize("estimator", [*ESTIMATORS[:3], *ESTIMATORS[4:]], ids=lambda e: type(e).__name__)
@pytest.mark.parametrize("count", [2, 3])
def test_classes(estimator, count, started, separable):
    x, _ = separable
    classes = x[:, :count].argmax(axis=1)
    learner, features = started(estimator, x, Labels(list("abc"), single=True))
    proba = learner.fit(np.arange(120), np.eye(3, dtype=np.float32)[classes[:120]]).proba(features)
    assert (proba.argmax(axis=1) == classes)[120:].mean() > 0.75


def test_each_label_is_the_estimator_fitted_to_its_own_answers(started, separable):
    x, y = separable
    truth = np.where(np.random.default_rng(0).random(y.shape) < 0.3, y, np.nan)
    learner, features = started(LogisticRegression(), x, 3)
    proba = learner.fit(np.arange(200), truth).proba(features)
    for label, known in enumerate(~np.isnan(truth.T)):
        expected = LogisticRegression().fit(x[known], y[known, label]).predict_proba(x)[:, 1]
        assert np.allclose(proba[:, label], expected, atol=1e-5)


def test_only_labels_with_new_answers_are_fitted_again(separable):
    x, y = separable
    known = np.where(np.arange(200)[:, None] < 20, y, np.nan)
    project = Project(x, list("abc"), strategy="random", learner=LogisticRegression(), known=known)
    before = project.engine.model().predict.parts
    project.tell(50, {"b": True})
    after = project.engine.model().predict.parts
    assert [old.estimator is new.estimator for old, new in zip(before, after, strict=True)] == [True, False, True]


def test_sparse_items_for_an_estimator_that_needs_dense_ones(started, separable):
    _, y = separable
    learner, features = started(GaussianNB(), sparse.csr_array(np.c_[y, np.zeros((200, 20))]), 3)
    assert np.array_equal(learner.fit(np.arange(100), y[:100]).proba(features) > 0.5, y)


def test_pipelines_that_read_texts_or_columns_get_the_items():
    texts = ["late parcel", "late again", "wrong bill", "bill too high"]
    frame = pd.DataFrame({"team": ["post", "post", "money", "money"], "size": [1, 2, 1, 2]})
    encoder = make_column_transformer((OneHotEncoder(), ["team"]))
    for items, first in ((texts, TfidfVectorizer()), (frame, encoder)):
        learner = make_pipeline(first, LogisticRegression())
        project = Project(items, ["delay"], strategy="random", learner=learner, encoder="none")
        project.tell(0, {"delay": True})
        project.tell(2, {"delay": False})
        assert project.predict(items)[:, 0].tolist() == [True, True, False, False]


def test_too_few_answers_for_the_estimator_give_rates_and_a_warning(started):
    learner, features = started(KNeighborsClassifier(5), np.arange(10.0)[:, None], 1)
    with pytest.warns(UserWarning, match="so few answers"):
        model = learner.fit(np.arange(3), np.array([[1], [1], [0]], np.float32))
    assert np.allclose(model.proba(features), 0.6)


def test_wrong_estimators_and_settings_are_refused(started, separable):
    x, y = separable
    for wrong in (LinearRegression(), StandardScaler()):
        with pytest.raises(FewaskError, match="no classifier"):
            started(wrong, x, 3)
    with pytest.raises(FewaskError, match="'C' parameter"):
        started(LogisticRegression(C=-1), x, 3)[0].fit(np.arange(9), y[:9])
