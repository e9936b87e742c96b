"""How long people take to read an item and to decide on a label, from the times of their answers."""

from dataclasses import asdict

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array
from fewask.core.log import Turn
from fewask.core.questions import Cost
from fewask.project import Project

RECORD = "page/cost"
FEWEST_TURNS = 15
RECENT_TURNS = 300
LOOK_BACK = 3000
"""How far back in the log timed turns are looked for."""
BREAK_SECONDS = 600
NOISE = 0.4
"""How far the logarithm of one answer's time typically is from its expectation."""
MOVE = 0.1
"""The project's cost follows the measurement once they differ by this share."""


def fit_cost(seconds: Array, reads: Array, decisions: Array) -> Cost:
    """The best fit of seconds = read * reads + decide * decisions, over (turns,) arrays.

    It takes the least absolute error in logarithms, so that a look out of the window changes little. Where all
    questions have one size the two parts cannot be told apart, and a weak prior holds them at the default's ratio.
    """
    usual = Cost().read / Cost().decide
    steps = np.linspace(-5, 5, 101)
    ratios = usual * np.exp(steps)
    errors = np.log(seconds) - np.log(ratios[:, None] * reads + decisions)  # (ratios, turns)
    scales = np.median(errors, axis=1)
    best = np.argmin(np.abs(errors - scales[:, None]).sum(axis=1) / NOISE + steps**2 / 2)
    decide = np.exp(scales[best])
    return Cost(float(f"{ratios[best] * decide:.2g}"), float(f"{decide:.2g}"))


def paces(answers: Answers) -> dict[str | None, Cost]:
    """Each person's cost in seconds, for those with enough timed answers."""
    timed = _timed(answers)
    fits = {by: _fitted([row for row in timed if row[0].by == by]) for by in {turn.by for turn, _ in timed}}
    return {by: cost for by, cost in fits.items() if cost}


def is_measured(project: Project) -> bool:
    """Whether the project's cost is the page's measurement, and so in seconds."""
    return project.records.get(RECORD) == asdict(project.cost)


def follow_pace(project: Project) -> None:
    """Make the pace of the latest answers the project's cost, unless the user has set a cost of their own."""
    with project.frozen() as answers:
        new = _fitted(_timed(answers))
    with project.transaction(durable=False):
        old, spent = project.cost, project.spent
        if new is None or not (old == Cost() or is_measured(project)):
            return
        if abs(new.read - old.read) > MOVE * old.read or abs(new.decide - old.decide) > MOVE * old.decide:
            project.configure(cost=new)
            project.records[RECORD] = asdict(new)
            if project.planned and spent:  # the unit changes, and the share of the plan that is spent must not
                project.configure(planned=project.planned * project.spent / spent)


def _timed(answers: Answers) -> list[tuple[Turn, bool]]:
    """The latest timed turns that stand, each with whether its person had to read a new item for it."""
    timed: list[tuple[Turn, bool]] = []
    last: dict[str | None, int] = {}
    for position in range(max(0, answers.position - LOOK_BACK), answers.position):
        turn = answers.log[position]
        decided = any(value is not None for value in turn.values.values())
        if decided and 0 < (turn.seconds or 0) < BREAK_SECONDS and position not in answers.undone:
            timed.append((turn, last.get(turn.by) != turn.item))
        last[turn.by] = turn.item
    return timed


def _fitted(timed: list[tuple[Turn, bool]]) -> Cost | None:
    rows = [(turn.seconds, read, max(1, turn.decisions)) for turn, read in timed[-RECENT_TURNS:]]
    return fit_cost(*np.array(rows, float).T) if len(rows) >= FEWEST_TURNS else None
