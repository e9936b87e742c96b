"""The serial-parallel network as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.features.tables import TableFeaturizer
from fewask.learners.estimator import LearnerClassifier
from fewask.learners.serial_parallel.learner import NetworkLearner, NetworkModel
from fewask.learners.serial_parallel.options import Options


class SerialParallelClassifier(LearnerClassifier):
    """MASP's network (Min et al. 2022): layers shared by all labels, then a small head a label.

    `fit(X, Y)` takes 1, 0 and NaN for unknown, and an unknown cell adds nothing to the loss. The settings from
    `shared` to `scale` are described in `Options`, and `labels` to `single` in `LearnerClassifier`.
    With `warm_start`, another `fit` goes on from the current weights and scales. `n_iter_` is the steps last taken.
    """

    model_: NetworkModel

    def __init__(
        self,
        shared: Sequence[int] = Options.shared,
        head: Sequence[int] = Options.head,
        *,
        activations: str | Sequence[str] | None = Options.activations,
        loss: str = Options.loss,
        beta: float = Options.beta,
        rate: float = Options.rate,
        steps: int = Options.steps,
        tol: float | None = Options.tol,
        batch: int | None = Options.batch,
        dropout: float = Options.dropout,
        input_dropout: float = Options.input_dropout,
        weight_decay: float = Options.weight_decay,
        averaging: float = Options.averaging,
        association: float = Options.association,
        scale: str = Options.scale,
        labels: Any = None,
        parents: Any = None,
        exclusive: Any = None,
        single: bool = False,
        warm_start: bool = False,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.shared, self.head, self.activations, self.loss, self.beta = shared, head, activations, loss, beta
        self.rate, self.steps, self.tol, self.batch = rate, steps, tol, batch
        self.dropout, self.input_dropout, self.weight_decay = dropout, input_dropout, weight_decay
        self.averaging, self.association, self.scale = averaging, association, scale
        self.labels, self.parents, self.exclusive, self.single = labels, parents, exclusive, single
        self.warm_start, self.random_state, self.device = warm_start, random_state, device

    def embed(self, X: Any) -> Array:
        """(items, width): the output of the shared layers."""
        features = self._features(X)
        return self.model_.embed(features, np.arange(len(features)))

    def _learner(self) -> NetworkLearner:
        return NetworkLearner(**{field.name: getattr(self, field.name) for field in fields(Options)})

    def _featurizer(self, X: Any, seed: int) -> TableFeaturizer:
        return self.featurizer_ if self.warm_start and hasattr(self, "model_") else super()._featurizer(X, seed)

    def _train(self, learner: NetworkLearner, rows: Array, truth: Array) -> NetworkModel:
        start = getattr(self, "model_", None) if self.warm_start else None
        options = learner.options
        design = (len(learner.labels), options.shared, options.head, options.outputs, options.layer_activations())
        if start is not None and design != self._design:
            raise FewaskError("A warm start needs the same layers, outputs and labels. Set warm_start=False.")
        model = learner.train(rows, truth, start)
        self._design: tuple[object, ...] = design
        self.n_iter_ = model.steps
        return model
