"""Any scikit-learn classifier as a learner."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from fewask.core.arrays import Array
from fewask.core.dataset import take_items
from fewask.core.errors import FewaskError
from fewask.learners.rates import smoothed_rates
from fewask.learners.refit import RefitLearner
from fewask.learners.settings import choice

FEW_ANSWERS, FEW_OF_A_KIND = 50, 10
"""Under either count, an estimator that refuses to fit is taken to need more answers."""


@dataclass
class Part:
    """One fitted estimator, the labels that it predicts, and the answers that it saw."""

    estimator: Any
    columns: Array
    key: bytes


@dataclass
class Parts:
    """Fitted estimators side by side. A label that none predicts gets its rate."""

    parts: list[Part]
    rates: Array
    dense: bool
    single: bool

    def __call__(self, x: Any) -> Array:
        x = x.toarray() if self.dense and sparse.issparse(x) else x
        proba = np.tile(self.rates, (x.shape[0] if hasattr(x, "shape") else len(x), 1))
        for part in self.parts:
            if self.single:
                proba[:, part.columns] = _class_proba(part.estimator, x) * self.rates[part.columns].sum()
            else:
                proba[:, part.columns] = _yes_proba(part.estimator, x, len(part.columns))
        return proba


class ScikitLearner(RefitLearner):
    """One copy of the estimator a label, fitted to that label's answers; or one for all classes of a single-label task.

    An estimator that handles several labels itself gets them together while every answered item is complete.
    Without `predict_proba`, the probability is the sigmoid of `decision_function`.

    inputs: `values` are the numbers in their own units, `vectors` are scaled to about unit length, and `items` are
        the texts or the DataFrame as given. `auto` is `items` for a pipeline that starts with a text vectoriser
        or a `ColumnTransformer`, else `values`.
    """

    def __init__(self, estimator: Any, inputs: str = "auto") -> None:
        name = getattr(estimator, "__name__", type(estimator).__name__)
        if isinstance(estimator, type):
            raise FewaskError(f"The learner {name} is a class. Give an instance: {name}().")
        tags = _tags(estimator)
        if tags.estimator_type not in ("classifier", None) or not hasattr(estimator, "predict"):
            raise FewaskError(f"{name} is no classifier. Give one, such as LogisticRegression().")
        self.estimator, self.name = estimator, name
        self.inputs = choice("inputs", inputs, ("auto", "values", "vectors", "items"))
        if inputs == "auto":
            self.inputs = "items" if _reads_items(estimator) else "values"
        self._dense = not tags.input_tags.sparse
        self._needs_matrix = not tags.target_tags.single_output
        self._joint = self._needs_matrix or bool(tags.classifier_tags and tags.classifier_tags.multi_label)

    def predictor(self, rows: Array, x: Any, truth: Array) -> Callable[[Any], Array]:
        x = x.toarray() if self._dense and sparse.issparse(x) else x
        last = self._recent[0].predict if self._recent else None
        fitted = {part.key: part.estimator for part in last.parts} if isinstance(last, Parts) else {}
        parts = []
        for columns, answered, y in self._tasks(truth):
            key = columns.tobytes() + rows[answered].tobytes() + y.tobytes()
            estimator = fitted[key] if key in fitted else self._fit_one(take_items(x, answered), y)
            if estimator is not None:
                parts.append(Part(estimator, columns, key))
        return Parts(parts, smoothed_rates(truth, self.labels), self._dense, self.labels.single)

    def _tasks(self, truth: Array) -> list[tuple[Array, Array, Array]]:
        """For each estimator to fit: its labels, its rows of `truth`, and its targets."""
        yes = truth == 1
        if self.labels.single:
            answered, seen = np.flatnonzero(yes.any(axis=1)), np.flatnonzero(yes.any(axis=0))
            return [(seen, answered, yes[answered].argmax(axis=1))] if len(seen) > 1 else []
        varied = np.flatnonzero(yes.any(axis=0) & (truth == 0).any(axis=0))
        known = ~np.isnan(truth)
        if self._joint and len(varied) > 1 and known[:, varied].all():
            return [(varied, np.arange(len(truth)), yes[:, varied].astype(int))]
        return [(np.array([k]), np.flatnonzero(known[:, k]), yes[known[:, k], k].astype(int)) for k in varied]

    def _fit_one(self, x: Any, y: Array) -> Any:
        """A fitted copy, or `None` if it needs more answers."""
        estimator = clone(self.estimator, safe=False)
        if hasattr(estimator, "get_params"):
            unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
            estimator.set_params(**dict.fromkeys(unseeded, self.seed % 2**32))
        counts = np.unique(y, return_counts=True)[1] if y.ndim == 1 else np.minimum(y.sum(axis=0), (1 - y).sum(axis=0))
        few = len(y) < FEW_ANSWERS or counts.min() < FEW_OF_A_KIND
        try:
            estimator.fit(x, y[:, None] if self._needs_matrix and y.ndim == 1 else y)
            if len(y) < FEW_ANSWERS:  # nearest neighbours fit to any number of items, and refuse only later
                estimator.predict(take_items(x, np.arange(1)))
        except (TypeError, ValueError) as error:
            if isinstance(error, TypeError) or not few:
                raise FewaskError(f"{self.name} could not be fitted. Mend its settings: {error}") from error
            warnings.warn(f"{self.name} cannot fit so few answers, so label rates stand in: {error}", stacklevel=1)
            return None
        return estimator


def _yes_proba(estimator: Any, x: Any, labels: int) -> Array:
    """(items, labels), from (n, 2) for one label, (n, labels), a list of (n, 2), or signed scores."""
    if hasattr(estimator, "predict_proba"):
        proba = estimator.predict_proba(x)
        if isinstance(proba, list):
            return np.stack([each[:, -1] for each in proba], axis=1)
        return (proba.toarray() if sparse.issparse(proba) else np.asarray(proba))[:, -labels:]
    if hasattr(estimator, "decision_function"):
        return expit(estimator.decision_function(x)).reshape(-1, labels)
    return np.reshape(estimator.predict(x), (-1, labels))


def _class_proba(estimator: Any, x: Any) -> Array:
    """(items, the classes that it saw)."""
    if hasattr(estimator, "predict_proba"):
        proba = estimator.predict_proba(x)
        return proba[0] if isinstance(proba, list) else proba
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(x)
        return softmax(scores if scores.ndim == 2 else np.stack([0 * scores, scores], axis=1), axis=1)
    return np.reshape(estimator.predict(x), (-1, 1)) == np.ravel(estimator.classes_)


class _PlainClassifier(ClassifierMixin, BaseEstimator):
    """Stands for an object that has `fit` and `predict` but no tags."""


def _tags(estimator: Any) -> Tags:
    return get_tags(estimator if isinstance(estimator, BaseEstimator) else _PlainClassifier())


def _reads_items(estimator: Any) -> bool:
    first = estimator[0] if isinstance(estimator, Pipeline) else None
    return isinstance(first, ColumnTransformer) or (first is not None and _tags(first).input_tags.string)
