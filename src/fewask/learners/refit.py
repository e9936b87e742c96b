"""Learners whose models hold other libraries' objects. They are stored as their training set, never as a pickle."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State
from fewask.core.dataset import take_items
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features.views import Features
from fewask.learners.base import Learner, Model

REMEMBERED = 6
"""So many of the latest models are kept, so that loading one of them fits nothing."""


def read_inputs(features: Features, rows: Array, inputs: str) -> Any:
    """These rows as `values`, as `vectors`, or as the `items` that the user gave."""
    if inputs == "items":
        return take_items(features.items, rows)
    x = features.values(rows) if inputs == "values" else features.vectors(rows)
    if isinstance(x, sparse.csr_array):  # much of scikit-learn takes only 32-bit indices
        return sparse.csr_array((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
    return x


@dataclass
class RefitModel(Model):
    """A function from inputs to probabilities, with the training set that gives it again."""

    labels: Labels
    inputs: str
    rows: Array
    x: Any
    truth: Array
    predict: Callable[[Any], Array]

    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        return self.predict(read_inputs(features, rows, self.inputs))

    def state(self) -> State:
        state = {"rows": self.rows, "truth": self.truth}
        if self.inputs == "items":
            return state
        if sparse.issparse(self.x):
            return state | {part: np.asarray(getattr(self.x, part)) for part in ("data", "indices", "indptr", "shape")}
        return state | {"x": self.x}


class RefitLearner(Learner):
    """The same answers and seed give the same model, so loading a model is fitting it again."""

    inputs = "vectors"
    _recent: tuple[RefitModel, ...] = ()

    @abstractmethod
    def predictor(self, rows: Array, x: Any, truth: Array) -> Callable[[Any], Array]:
        """Fit to `x`, the inputs of these pool rows. Returns a function from inputs to (items, labels)."""

    def fit(self, rows: Array, truth: Array) -> RefitModel:
        return self._fitted(rows, read_inputs(self.features, rows, self.inputs), truth)

    def learn(self, answers: Answers) -> RefitModel:
        return self._remember(self.fit(*answers.training_set()))

    def load(self, state: State) -> RefitModel:
        rows, truth = state["rows"], state["truth"]
        for model in self._recent:
            if np.array_equal(model.rows, rows) and np.array_equal(model.truth, truth, equal_nan=True):
                return model
        if "indptr" in state:
            x = sparse.csr_array((state["data"], state["indices"], state["indptr"]), tuple(state["shape"]))
        elif "x" in state:
            x = state["x"]
        elif hasattr(self, "features"):
            x = read_inputs(self.features, rows, self.inputs)
        else:
            raise FewaskError("This model reads the items themselves, so it needs its pool. Open its project instead.")
        return self._remember(self._fitted(rows, x, truth))

    def _fitted(self, rows: Array, x: Any, truth: Array) -> RefitModel:
        return RefitModel(self.labels, self.inputs, rows, x, truth, self.predictor(rows, x, truth))

    def _remember(self, model: RefitModel) -> RefitModel:
        self._recent = (model, *self._recent)[:REMEMBERED]
        return model
