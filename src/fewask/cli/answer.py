"""`fewask answer`: questions in the terminal."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewask.cli.common import counted, opened, project_argument, read_key, say, show_item
from fewask.cli.options import by_option, device_option

if TYPE_CHECKING:
    from fewask.core.questions import Question
    from fewask.project import Project

QUESTIONS_A_ROUND = 5
_ANSWERS = {"y": True, "n": False, "s": None}
_KEYS = "y yes, n no, s skip, u undo, q quit"


@click.command()
@project_argument
@click.option(
    "--budget", type=click.FloatRange(0), default=math.inf, show_default=False, help="Stop after spending this."
)
@by_option
@device_option
def answer(path: Path, budget: float, by: str | None, device: str) -> None:
    """Answer questions in the terminal, one key each."""
    from fewask.workflows.asking import why_no_questions

    project = opened(path, device)
    session, before = _Session(project, by), project.answers.count
    say(f"Keys: {_KEYS}. Each answer is saved at once.")
    try:
        while True:
            left = max(0.0, budget - session.spent())
            most = QUESTIONS_A_ROUND * project.cost.of(min(4, len(project.labels)))
            questions = project.ask(min(left, most), by=by)
            if not questions:
                say(
                    "",
                    "The budget is spent."
                    if session.given and left < project.cost.of(1)
                    else why_no_questions(project, left),
                )
                break
            session.put(questions)
    except (EOFError, KeyboardInterrupt):
        say("")
    say(f"Recorded {counted(project.answers.count - before, 'answer')}. The project has {project.answers.count:,}.")


class _Session:
    """One sitting. A stack of the cells to ask, so that undo can put one back."""

    def __init__(self, project: "Project", by: str | None) -> None:
        self.project, self.by = project, by
        self.given: list[tuple[int, str, str]] = []
        self._shown: int | None = None

    def spent(self) -> float:
        cost, items = self.project.cost, [item for item, _, _ in self.given]
        return cost.decide * len(items) + cost.read * sum(a != b for a, b in zip(items, [None, *items], strict=False))

    def put(self, questions: list["Question"]) -> None:
        """Ask each cell that is still open. The end of the input, or `q`, raises EOFError."""
        project = self.project
        cells = [(question.item, name, question.why) for question in questions for name in question.labels][::-1]
        again = {cell for cell in cells if self._is_known(*cell[:2])}  # second opinions, and checks on a function
        while cells:
            item, name, why = cells[-1]
            if cells[-1] not in again and self._is_known(item, name):
                cells.pop()
                continue
            start = time.monotonic()
            key = self._ask(item, name)
            if key in _ANSWERS:
                seconds = time.monotonic() - start
                project.tell(item, {name: _ANSWERS[key]}, self.by, replace=True, seconds=seconds, why=why)
                self.given.append(cells.pop())
            elif key == "q":
                raise EOFError
            elif key != "u":
                say(f"  Keys: {_KEYS}.")
            elif self.given:
                project.undo(self.by)
                cells.append(self.given.pop())
            else:
                say("  Nothing to undo in this sitting. `fewask undo` takes back earlier answers.")

    def _is_known(self, item: int, name: str) -> bool:
        return not math.isnan(self.project.known([item])[0, self.project.labels.index(name)])

    def _ask(self, item: int, name: str) -> str:
        project = self.project
        if item != self._shown:
            show_item(project, item)
            self._shown = item
        description = project.labels.descriptions[project.labels.index(name)]
        return read_key(f"  {name}?{f' ({description})' if description else ''} ")
