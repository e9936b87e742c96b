"""One pool, one test part and one seed, on which ways of labelling are run and scored alike."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.experiments.answerers import Crowd
from fewask.experiments.protocol import Plan, Protocol
from fewask.learners.registry import learner_name
from fewask.project import Project
from fewask.quality.metrics import evaluate

STAGES = ("preparing", "choosing", "answering", "learning", "scoring")


@dataclass
class Run:
    """One learning curve.

    points: at each stop, its `step` (a multiple of the budget), `cost`, `answers`, `items_read`, `seconds` and metrics.
    seconds: the time of each of `STAGES`. proba, decided: the last predictions for the test part.
    """

    test: Dataset
    learner: str = ""
    points: list[dict[str, float]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    proba: Array = field(default_factory=lambda: np.empty(0))
    decided: Array = field(default_factory=lambda: np.empty(0))
    ran_dry: bool = False
    """Whether nothing was left to ask before the budget was spent."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count the time inside towards this stage, less that of the stages nested in it."""
        began, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        nested = sum(self.seconds.values()) - counted
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - began - nested

    def score(self, proba: Array, decided: Array, **spent: float) -> None:
        """Add a point to the curve."""
        self.proba, self.decided = proba, decided
        with self.stage("scoring"):
            scores = evaluate(self.test.truth, proba, decided, self.test.labels)
        working = sum(self.seconds.values()) - self.seconds["scoring"]
        self.points.append({**spent, "seconds": working, **scores})


@dataclass(frozen=True)
class Trial:
    """reach: go on past the budget, to this many times it. options: for `Project`, such as `device` or `encoder`."""

    pool: Dataset
    test: Dataset
    protocol: Protocol
    seed: int = 0
    reach: float = 1
    options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.protocol, self.pool, self.reach)

    @cached_property
    def crowd(self) -> Crowd:
        return Crowd(self.pool, self.protocol.people, self.protocol.votes, self.seed)

    @cached_property
    def start(self) -> Array:
        """The items that are answered before the budget begins."""
        return np.random.default_rng([self.seed, 2]).choice(len(self.pool), self.plan.start, replace=False)

    @property
    def known(self) -> Array | None:
        """(items, labels): the answers about `start`, and NaN elsewhere."""
        if not self.plan.start:
            return None
        known = np.full_like(self.pool.truth, np.nan)
        known[self.start] = self.crowd.rows(self.start)
        return known


def run_strategy(
    trial: Trial, strategy: Any, learner: Any = "auto", advance: Callable[[float], Any] = lambda cost: None
) -> Run:
    """Answer a project's questions until the budget is spent. `advance` is told each cost as it is paid."""
    run, protocol, plan = Run(trial.test), trial.protocol, trial.plan
    with run.stage("preparing"):
        project = _project(trial, strategy, learner, run)
    spent, answers, read = 0.0, 0, set[int]()
    for step, stop in plan.stops.items():
        before = answers
        # Past the budget only the score at each stop matters, so one batch takes a run there.
        batch = protocol.batch if step <= 1 else stop
        while (left := min(stop - spent, batch or stop) / protocol.votes) > 0:
            with run.stage("choosing"):
                questions = project.ask(left, fill=batch is not None)
            if not questions:
                run.ran_dry = left >= protocol.price.of(1)
                break
            with run.stage("answering"):
                replies = [reply for question in questions for reply in trial.crowd.answer(question)]
                project.tell_many(replies)
            for reply in replies:
                if decisions := trial.crowd.decisions(reply):
                    spent, answers = spent + protocol.price.of(decisions), answers + decisions
                    read.add(reply.item)
                    advance(protocol.price.of(decisions))
        if run.points and answers == before:
            run.points.append(run.points[-1] | {"step": step})
            continue
        with run.stage("scoring"):
            proba = project.predict_proba(trial.test.items)
            decided = project.decide(proba)
        run.score(proba, decided, step=step, cost=spent, answers=answers, items_read=len(read))
    return run


def _project(trial: Trial, strategy: Any, learner: Any, run: Run) -> Project:
    pool, protocol = trial.pool, trial.protocol
    # The project counts the skips of unknown cells as spent, and the simulation does not.
    planned = trial.plan.budget / float(np.mean(~np.isnan(pool.truth)))
    settings = {"cost": protocol.price, "strategy": strategy, "learner": learner, "seed": trial.seed}
    project = Project(pool.items, pool.labels, planned=planned, known=trial.known, **settings, **trial.options)
    learning = project.engine.learner
    learning.learn = run.stage("learning")(learning.learn)  # type: ignore[method-assign]
    # The settings of a strategy's own learner are part of the strategy.
    run.learner = (
        learner_name(project.engine.strategy.learner).partition("(")[0] if is_auto(learner) else learner_name(learner)
    )
    return project


def is_auto(learner: Any) -> bool:
    """Whether the learner is left to the strategy."""
    return isinstance(learner, str) and learner == "auto"
