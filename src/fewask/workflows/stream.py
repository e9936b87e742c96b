"""Streams: ask or pass as each item arrives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import take_items
from fewask.core.errors import FewaskError
from fewask.core.questions import Question
from fewask.learners.settings import number, whole
from fewask.measures import entropy
from fewask.project import Project

RESERVE = 4
"""About this many questions are held back, so that a run of good items can be asked without passing the rate."""


class Stream:
    """Decides on arrival which items to ask about. Those join the project; the rest are not kept.

    An item is asked if it scores in the top share of recent arrivals. That share is `rate`, raised while questions
    are saved up and lowered as they run out, after the balanced quantile filter of Kottke et al. 2015.
    The counts live in the project, so a stream on a reopened project goes on where it was.
    Offer from one thread or process at a time.

    rate: the share of arrivals to ask about. It is never passed, at any point of the stream.
    measure: from probabilities (items, labels) to (items,), or to cell scores that are averaged. By default, entropy.
    explore: the share of questions drawn at random, which finds drift where the model is wrongly sure.
    window: how many recent arrivals an item is compared with.
    """

    def __init__(
        self,
        project: Project,
        rate: float = 0.1,
        *,
        measure: Callable[[Array], Array] | None = None,
        explore: float = 0.2,
        window: int = 200,
    ) -> None:
        self.project, self.rate, self.window = project, number("rate", rate, most=1), whole("window", window)
        self.explore = number("explore", explore, zero=True, most=1)
        self._seed = project.engine.seed
        self.measure = measure or (lambda proba: entropy(proba, project.labels.single))

    @property
    def seen(self) -> int:
        """How many items have been offered."""
        return int(self._state()["seen"])

    @property
    def asked(self) -> int:
        """How many of them were asked about."""
        return int(self._state()["asked"])

    def offer(self, items: Any, **beside: Any) -> dict[int, Question]:
        """Decide on one or more arrivals, in order. They come in the form of the project's items, such as `[text]`.

        beside: their `ids`, `columns`, `embeddings` or `prior`, as for `Project.add_items`.
        Returns the questions by position in `items`. Answer each with `project.tell(question.item, ...)`.
        """
        beside = {name: values for name, values in beside.items() if values is not None}
        scores, state, chosen = self._scores(items, beside), self._state(), {}
        for position, score in enumerate(scores.tolist()):
            state["seen"] += 1
            state["credit"] += self.rate
            state["recent"] = [*state["recent"], score][-self.window :]
            if why := self._reason(score, state):
                chosen[position] = why
                state["asked"] += 1
                state["credit"] -= 1
        rows = np.array(list(chosen), int)
        kept = {name: take_items(values, rows) for name, values in beside.items()}
        added = self.project.add_items(take_items(items, rows), **kept) if chosen else ()
        with self.project.transaction(durable=bool(chosen)):
            self.project.records["stream"] = state
        names, unreadable = self.project.labels.names, self.project.pool.set_aside if chosen else {}
        placed = zip(added, chosen.items(), strict=True)
        return {at: Question(item, names, why) for item, (at, why) in placed if item not in unreadable}

    def _reason(self, score: float, state: dict[str, Any]) -> str:
        """Why to ask about this arrival; empty to pass."""
        if state["credit"] < 1 - 1e-9:
            return ""
        share = self.rate * state["credit"] / max(1, RESERVE * (1 - self.rate))
        lottery, tie = np.random.default_rng([self._seed, state["seen"]]).random(2)
        recent = np.array(state["recent"])
        if ((recent > score).sum() + tie * (recent == score).sum()) / len(recent) < share * (1 - self.explore):
            return "Among the most useful of recent arrivals."
        return "Drawn at random." if lottery * (1 - share * (1 - self.explore)) < share * self.explore else ""

    def _scores(self, items: Any, beside: dict[str, Any]) -> Array:
        proba = self.project.predict_proba(items, embeddings=beside.get("embeddings"), prior=beside.get("prior"))
        for name, values in beside.items():
            if len(values) != len(proba):
                raise FewaskError(
                    f"There are {len(proba)} arrivals, but `{name}` has {len(values)}. Give one for each."
                )
        scores = np.asarray(self.measure(proba), np.float64)
        if scores.shape not in (proba.shape, proba.shape[:1], (len(proba), 1)) or not np.isfinite(scores).all():
            raise FewaskError(f"The measure must give finite scores of the shape ({len(proba)},) or {proba.shape}.")
        return scores if scores.ndim == 1 else scores.mean(axis=1)

    def _state(self) -> dict[str, Any]:
        return dict(self.project.records.get("stream", {"seen": 0, "asked": 0, "credit": 0.0, "recent": []}))
