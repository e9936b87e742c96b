"""Ask, tell, undo and predict: the one loop behind every interface."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fewask.core.answers import Answers, Turn
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels, Names, Parents
from fewask.core.questions import Cost, Question
from fewask.core.turns import answering_turn, undoing_turn
from fewask.engine import Engine
from fewask.features.featurize import featurize
from fewask.selectors.batch import Batch

SKIP_REST = 200
"""A skipped cell rests for this many turns, or until nothing else is left. One skipped twice is not asked again."""


class Project:
    """A pool of items, its labels, and the answers so far.

    items: a 2-D array, a sparse matrix, a DataFrame, a list of texts or a list of image paths.
    labels: names, or a mapping from name to description.
    parents: child to parent, or to a list of parents.
    exclusive: groups of labels of which at most one applies.
    single: exactly one label applies to each item.
    cost: what a question costs. It decides between questions on one label, on several and on whole items.
    planned: the total that you mean to spend, for strategies that work in stages.
    """

    def __init__(
        self,
        items: Any,
        labels: Names | Labels,
        *,
        parents: Parents | None = None,
        exclusive: Iterable[Iterable[str]] | None = None,
        single: bool = False,
        cost: Cost | None = None,
        strategy: Any = "auto",
        learner: Any = "auto",
        planned: float | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.labels = labels if isinstance(labels, Labels) else Labels(labels, parents, exclusive, single)
        self.cost, self.planned = cost or Cost(), planned
        self.spent = 0.0
        """What the answers that stand have cost."""
        self._featurizer, features = featurize(items, self.labels, seed=seed, device=device)
        self.answers = Answers(len(features), self.labels)
        self.engine = Engine(features, self.answers, strategy, learner, seed, device)

    def __len__(self) -> int:
        return self.answers.size

    def ask(self, budget: float, *, pending: Iterable[Question] = (), fill: bool = False) -> list[Question]:
        """Questions that cost at most `budget` together; none only if nothing affordable is left.

        It may stop short where answers would help to choose the rest, unless `fill` is set.
        `pending` are questions that are already with someone, and are not asked again.
        """
        if not isinstance(budget, Real) or not 0 <= budget < math.inf:
            raise FewaskError(f"The budget must be a number, 0 or more, not {budget!r}.")
        batch = Batch(self.labels, self.cost, budget)
        away: dict[int, set[int]] = {}
        for question in pending:
            away.setdefault(question.item, set()).update(map(self.labels.index, question.labels))
        for rest in (SKIP_REST, 0) if self.answers.skipped else (0,):
            while batch.room() and (fill or not batch):
                left, held = batch.left, _merged(away, batch.cells)
                withheld = _merged(held, self._resting(rest))
                context = {"spent": self.spent + budget - left, "planned": self.planned, "fill": fill}
                self.engine.choose(batch, withheld=withheld, pending=held, **context)
                if batch.left == left:
                    break
            if batch:
                break
        return batch.questions()

    def tell(
        self,
        item: int,
        answers: Mapping[str, bool | None] | str,
        by: str | None = None,
        *,
        replace: bool = False,
        seconds: float | None = None,
        why: str = "",
    ) -> None:
        """Record answers about one item, asked for or not. `None` is a skip, and a bare name a yes to it.

        An answer that contradicts an earlier one by the same person is refused, unless `replace` is set.
        """
        turn = answering_turn(self.answers, item, answers, by, replace, seconds, why)
        if turn.values:
            self._record(turn)

    def undo(self, by: str | None = None) -> Question:
        """Take back this person's latest `tell`, which reopens all that it settled. Returns its question."""
        turn = undoing_turn(self.answers, by)
        self._record(turn)
        assert turn.undoes is not None
        undone = self.answers.log[turn.undoes]
        return Question(turn.item, tuple(self.labels.names[label] for label in undone.values), undone.why)

    def known(self) -> Array:
        """(items, labels) of 1, 0 and NaN: the answers, and all that they imply."""
        return self.answers.matrix(np.arange(len(self)))

    def predict_proba(self, new: Any = None) -> Array:
        """(items, labels) probabilities for new items, or for the pool, where answers stand as given."""
        if new is None:
            return self.engine.model().proba(self.engine.features, answers=self.answers)
        return self.engine.model().proba(self._featurizer.transform(new))

    def predict(self, new: Any = None) -> Array:
        """(items, labels) yes or no, for new items or for the pool."""
        return self.labels.decide(self.predict_proba(new), self.engine.model().threshold)

    def _record(self, turn: Turn) -> None:
        self.answers.extend([turn])
        paid = turn if turn.undoes is None else self.answers.log[turn.undoes]
        price = self.cost.of(1 if self.labels.single else len(paid.values))
        self.spent += price if paid is turn else -price

    def _resting(self, rest: int) -> dict[int, set[int]]:
        now = self.answers.position
        return {
            item: {label for label, at in skips.items() if len(at) > 1 or now - at[-1] <= rest}
            for item, skips in self.answers.skipped.items()
        }


def _merged(*cells: Mapping[int, Iterable[int]]) -> dict[int, set[int]]:
    merged: dict[int, set[int]] = {}
    for part in cells:
        for item, labels in part.items():
            merged.setdefault(item, set()).update(labels)
    return merged
