"""A learner in the dress of a scikit-learn estimator."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import f1_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from fewask.core.arrays import Array
from fewask.core.dataset import checked_truth
from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.limits import LABELS, check_limit
from fewask.features.tables import TableFeaturizer
from fewask.features.views import Features
from fewask.learners.base import Learner, Model


class LearnerClassifier(ClassifierMixin, BaseEstimator):
    """`fit(X, Y)` takes a table, and a matrix of 1, 0 and NaN for unknown, or one class an item.

    labels: the names of Y's columns, or a `Labels`. Without it, a DataFrame's own names or the column numbers.
    parents, exclusive, single: the rules between the labels, as for `Project`. Predictions obey them.
    """

    labels: Any
    parents: Any
    exclusive: Any
    single: bool
    random_state: Any
    device: str

    @abstractmethod
    def _learner(self) -> Learner:
        """A fresh learner with this estimator's settings."""

    def fit(self, X: Any, Y: Any) -> Self:
        """Learn from the known cells. Rows with none still count towards the features' scales."""
        seed = self.random_state
        seed = int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31))
        learner, featurizer = self._learner(), self._featurizer(X, seed)
        features = featurizer.transform(X)
        by_class = np.ndim(Y) == 1
        classes, truth = _from_classes(Y) if by_class else (None, Y)
        truth = checked_truth(truth, len(features))
        labels = self._labels(getattr(Y, "columns", classes), truth.shape[1], by_class)
        truth = labels.close(checked_truth(truth, len(features), len(labels)))
        rows = np.flatnonzero(~np.isnan(truth).all(axis=1))
        learner.start(features, labels, seed, resolve_device(self.device))
        self.model_ = self._train(learner, rows, truth[rows])
        self.featurizer_, self.labels_, self.by_class_ = featurizer, labels, by_class
        self.classes_ = np.arange(len(labels)) if classes is None else classes
        self.n_features_in_ = np.shape(X)[1]
        return self

    def predict_proba(self, X: Any) -> Array:
        """(items, labels) probabilities. No child is likelier than its parent."""
        features = self._features(X)
        return self.model_.proba(features)

    def predict(self, X: Any) -> Array:
        """(items, labels) of 1 and 0; or each item's class, if `fit` was given classes."""
        proba = self.predict_proba(X)
        if self.by_class_:
            return self.classes_[proba.argmax(axis=1)]
        return self.labels_.decide(proba, self.model_.threshold).astype(int)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Micro-F1 over the known cells of `y`; or accuracy, if `fit` was given classes."""
        if np.ndim(y) == 1:
            return float(super().score(X, y, sample_weight))
        decided = self.predict(X)
        truth = self.labels_.close(checked_truth(y, len(decided), len(self.labels_)))
        known = ~np.isnan(truth)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known.nonzero()[0]]
        return float(f1_score(truth[known], decided[known], sample_weight=weights, zero_division=0))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def _featurizer(self, X: Any, seed: int) -> TableFeaturizer:
        return TableFeaturizer.fit(X, seed)

    def _train(self, learner: Any, rows: Array, truth: Array) -> Model:
        return learner.fit(rows, truth)

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        return self.featurizer_.transform(X)

    def _labels(self, own_names: Any, count: int, by_class: bool) -> Labels:
        if isinstance(self.labels, Labels):
            return self.labels
        names = self.labels if self.labels is not None else range(count) if own_names is None else own_names
        parents = {str(child): _named(above) for child, above in (self.parents or {}).items()}
        exclusive = [group if isinstance(group, str) else _named(group) for group in self.exclusive or ()]
        return Labels(names if isinstance(names, str) else _named(names), parents, exclusive, self.single or by_class)


def _named(labels: Any) -> list[str]:
    """One label or several, each a name or a column number, as names."""
    if isinstance(labels, str | int | np.integer):
        return [str(labels)]
    return [] if labels is None else [str(label) for label in labels]


def _from_classes(y: Any) -> tuple[Array, Array]:
    """The classes in order, and the (items, classes) matrix. NaN or `None` is an unknown class."""
    y = np.asarray(y)
    known = ~pd.isna(y)
    classes, codes = np.unique(y[known], return_inverse=True)
    if len(classes) < 2:
        raise FewaskError("Y holds fewer than two classes. Give more, or a matrix with a column a label.")
    check_limit("Classes", len(classes), LABELS)
    truth = np.full((len(y), len(classes)), np.nan, np.float32)
    truth[known] = codes[:, None] == np.arange(len(classes))
    return classes, truth
