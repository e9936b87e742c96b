"""The learning half of a project: features, learner and strategy, kept in step with the answers."""

from typing import Any

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import State
from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.features.views import Features
from fewask.learners.base import Model
from fewask.learners.registry import make_learner
from fewask.selectors.batch import Batch
from fewask.strategies.base import make_strategy
from fewask.strategies.round import Round


class Engine:
    """Everything in here can be rebuilt from the items and the log."""

    def __init__(
        self, features: Features, answers: Answers, strategy: Any, learner: Any, seed: int, device: str
    ) -> None:
        self.features, self.answers, self.seed = features, answers, seed
        self.strategy = make_strategy(strategy)
        automatic = isinstance(learner, str) and learner == "auto"
        self.learner = make_learner(self.strategy.learner if automatic else learner)
        if lacking := self.strategy.needs - self.learner.offers:
            raise FewaskError(
                f"This strategy needs a learner that offers {' and '.join(sorted(lacking))}, and "
                f"{type(self.learner).__name__} does not. Leave the learner at 'auto', or take another strategy."
            )
        self.learner.start(features, answers.labels, seed, resolve_device(device))
        self.memory: State = {}
        self._model: Model | None = None
        self._position = -1

    def model(self) -> Model:
        """The model of all answers so far."""
        if self._model is None or self._position != self.answers.position:
            self._model, self._position = self.learner.learn(self.answers), self.answers.position
        return self._model

    def choose(self, batch: Batch, **context: Any) -> None:
        """Let the strategy add to the batch. `context` is the optional fields of `Round`."""
        rng = np.random.default_rng([self.seed, self.answers.position, len(batch)])
        round = Round(self.features, self.answers, self.learner, self.model, batch, rng, self.memory, **context)
        before = {item: set(labels) for item, labels in batch.cells.items()}
        self.strategy.choose(round)
        is_open = round.is_open(np.array(list(batch.cells), np.int64))
        for row, (item, labels) in zip(is_open, batch.cells.items(), strict=True):
            if not row[list(set(labels) - before.get(item, set()))].all():
                raise FewaskError(f"The strategy asked about a cell of item {item} that is not in `round.open`.")
