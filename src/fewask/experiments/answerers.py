"""Simulated people, who may err."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.questions import Question
from fewask.core.turns import Reply


@dataclass(frozen=True)
class Crowd:
    """People who answer from the truth, each wrong at their own rate.

    Who takes an item, and where they err, hangs on the seed and the item alone. So every strategy meets the same
    mistakes, and asking the same person twice gives the same answer.
    """

    data: Dataset
    people: Mapping[str, float]
    votes: int = 1
    seed: int = 0

    def answer(self, question: Question) -> Iterator[Reply]:
        """Each voter's answers; `None` where the truth is unknown.

        People work from the top of a taxonomy down, and leave out the labels under one that they said no to.
        """
        labels = self.data.labels
        asked = np.array([labels.index(name) for name in question.labels])
        for name, belief in self.beliefs(question.item):
            said = asked
            if not labels.flat and len(asked) > 1:
                no = np.zeros(len(labels), np.float32)
                no[asked] = belief[asked] == 0
                said = asked[(labels.ancestors @ no == no)[asked]]
            values = zip(said.tolist(), belief[said].tolist(), strict=True)
            answers = {labels.names[label]: bool(value) if value in (0, 1) else None for label, value in values}
            yield Reply(question.item, answers, by=name, why=question.why)

    def decisions(self, reply: Reply) -> int:
        """How many decisions one of these replies took. A cell that the data does not know takes none."""
        assert not isinstance(reply.answers, str)
        given = sum(value is not None for value in reply.answers.values())
        return min(given, 1) if self.data.labels.single else given

    def beliefs(self, item: int) -> Iterator[tuple[str, Array]]:
        """Each voter's name, and what they take the item's labels to be."""
        names, truth = list(self.people), self.data.truth[item]
        if not any(self.people.values()) and len(names) == 1:
            yield names[0], truth
            return
        rng = np.random.default_rng([self.seed, item, 1])
        for person in rng.permutation(len(names))[: self.votes]:
            yield names[person], self._mistaken(truth, self.people[names[person]], rng)

    def rows(self, items: Array) -> Array:
        """(items, labels): each of these items as its first voter sees it."""
        return np.array([next(self.beliefs(item))[1] for item in items.tolist()], np.float32)

    def _mistaken(self, truth: Array, rate: float, rng: np.random.Generator) -> Array:
        """The truth with each cell flipped at this rate (a class: swapped for another), then made to obey the rules."""
        labels, unknown = self.data.labels, np.isnan(truth)
        if labels.single:
            swapped = rng.random() < rate and not unknown.any()
            return np.roll(truth, rng.integers(1, len(truth))) if swapped else truth
        yes = (truth == 1) ^ (rng.random(len(truth)) < rate)
        conviction = np.where(unknown, 0.5, yes * (1 + rng.random(len(truth))))
        return np.where(unknown, np.nan, labels.decide(conviction[None], 0.5)[0])
