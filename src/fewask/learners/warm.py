"""Learners that go on from their last model."""

from abc import abstractmethod
from typing import Generic, TypeVar

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State
from fewask.learners.base import Learner, Model

M = TypeVar("M", bound=Model)


class WarmLearner(Learner, Generic[M]):
    """Each round starts from the last model. An answer that is taken back starts it afresh, so it leaves no trace."""

    _last: M | None = None
    _position = 0

    @abstractmethod
    def train(self, rows: Array, truth: Array, start: M | None) -> M:
        """A new model of these rows, from the weights of `start` or from fresh ones. It leaves `start` as it is."""

    @abstractmethod
    def load(self, state: State) -> M: ...

    def fit(self, rows: Array, truth: Array) -> M:
        return self.train(rows, truth, None)

    def learn(self, answers: Answers) -> M:
        if self._last is None or self._position != answers.position:
            taken_back = any(turn.undoes is not None or turn.withdrawn for turn in answers.log[self._position :])
            self._last = self.advance(answers, None if taken_back else self._last)
            self._position = answers.position
        return self._last

    def advance(self, answers: Answers, last: M | None) -> M:
        """The next round's model."""
        return self.train(*answers.training_set(), last)

    def state(self) -> State:
        return {} if self._last is None else self._last.state() | {"position": np.array(self._position)}

    def restore(self, state: State) -> None:
        if "position" in state:
            self._last, self._position = self.load(state), int(state["position"])
