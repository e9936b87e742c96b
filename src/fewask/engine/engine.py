"""The learning half of a project: features, learner and strategy, kept in step with the answers."""

from functools import partial
from typing import Any

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State
from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.engine.shelf import Known, Shelf
from fewask.features.views import Features
from fewask.learners.base import Learner, Model
from fewask.learners.registry import make_learner
from fewask.selectors.batch import Batch
from fewask.store.records import Caches
from fewask.strategies.base import Strategy, make_strategy
from fewask.strategies.round import Round


class Engine:
    """Everything in here can be rebuilt from the items and the log."""

    shelf: Shelf

    def __init__(
        self, features: Features, answers: Answers, strategy: Any, learner: Any, seed: int, device: str
    ) -> None:
        self.features, self.answers, self.seed = features, answers, seed
        self.strategy, self.learner = matched(strategy, learner)
        self.learner.start(features, answers.labels, seed, resolve_device(device))
        self.memory: State = {}
        self.position = -1
        """The length of the log that the latest model learned from."""
        self._model: Model | None = None
        self._caches: Caches | None = None

    def use(self, shelf: Shelf) -> None:
        """Make every pass over the pool through this shelf, and so on the cluster if there is one."""
        self.shelf, self.learner.map_rows = shelf, shelf.map_rows

    def resume(self, caches: Caches) -> None:
        """Go on from where an earlier engine left off in `caches`, and keep them up to date from now on."""
        self._caches, self.memory = caches, caches.get("memory") or {}

    def model(self) -> Model:
        """The model of all answers so far."""
        if self._model is None or self.position != self.answers.position:
            previous = self._restore_learner() if self._model is None else self.position
            self.learner.notes = self.memory
            self._model, self.position = self.learner.learn(self.answers), self.answers.position
            if self._caches and (state := self.learner.state()):
                older = [name for name in self._caches.names("learner/") if name != f"learner/{previous}"]
                self._caches.put(f"learner/{self.position}", state, drop=older)
        return self._model

    def proba(self, rows: Array, decided: bool = False) -> Array:
        """(rows, labels) probabilities for rows of the pool, where answers stand as given; or yes and no."""
        predict, labels = partial(_predicted, self.model(), decided), len(self.answers.labels)
        parts = list(self.shelf.blocks(len(rows), labels))
        if len(parts) < 2:
            return predict(self.features, rows, self.answers)
        result = np.empty((len(rows), labels), bool if decided else np.float32)
        known = (Known.of(self.answers, rows[part]) for part in parts)
        with progress_bar(len(rows), "Predicting") as bar:
            for part, block in zip(parts, self.shelf.map_rows(predict, (rows[p] for p in parts), known), strict=True):
                result[part] = block
                bar.update(len(block))
        return result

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
        if self._caches:
            self._caches.put("memory", self.memory)

    def _restore_learner(self) -> int | None:
        """Take the newest state that suits the present answers, and give its position.

        Unless the learner is idempotent, that is one from before them: learning from the present one would be a step
        more than an unbroken project takes. So the last two states are kept, and the last step is taken again.
        """
        if not self._caches:
            return None
        saved = [int(name.removeprefix("learner/")) for name in self._caches.names("learner/")]
        position = max((at for at in saved if at < self.answers.position + self.learner.idempotent), default=None)
        if position is not None and (state := self._caches.get(f"learner/{position}")):
            self.learner.restore(state)
        return position


def _predicted(model: Model, decided: bool, features: Features, rows: Array, answers: Answers) -> Array:
    proba = model.proba(features, rows, answers)
    return model.labels.decide(proba, model.threshold) if decided else proba


def matched(strategy: Any, learner: Any) -> tuple[Strategy, Learner]:
    """A strategy and a fresh learner that suits it, from names or objects."""
    made = make_strategy(strategy)
    learner = make_learner(made.learner if isinstance(learner, str) and learner == "auto" else learner)
    if lacking := made.needs - learner.offers:
        raise FewaskError(
            f"This strategy needs a learner that offers {' and '.join(sorted(lacking))}, and "
            f"{type(learner).__name__} does not. Leave the learner at 'auto', or take another strategy."
        )
    return made, learner
