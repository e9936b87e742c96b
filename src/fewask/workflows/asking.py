"""Questions out: as a sheet to fill in, or as tasks for another tool."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fewask.core.errors import FewaskError
from fewask.core.questions import Question
from fewask.formats.label_cells import LabelFinder
from fewask.formats.layout import Options
from fewask.formats.table import TEXT, as_texts
from fewask.formats.tables import read_table, write_table
from fewask.formats.tools import check_tool, read_tasks
from fewask.project import Project
from fewask.workflows.exporting import send
from fewask.workflows.matching import Matcher
from fewask.workflows.showing import beside, columns_as, shown_columns
from fewask.workflows.telling import ROUND, SHEET, read_answers

SHOWN_CHARACTERS = 30_000


def ask_file(
    project: Project,
    budget: float,
    path: str | Path,
    *,
    format: str | None = None,
    pending: Iterable[str | Path] = (),
    force: bool = False,
    by: str | None = None,
) -> list[Question]:
    """Write questions that cost at most `budget`, and give them. With none left, the file has none.

    pending: files of questions that are still with other people. force: write over any file at `path`.
    by: who will answer, for second opinions.
    """
    path = Path(path)
    check_tool(format, path)
    if path.exists() and not force:
        _check_spent(project, path, format)
    away = [question for file in pending for question in _questions_in(project, Path(file))]
    questions = project.ask(budget, pending=away, fill=True, by=by)
    if format:
        asked: dict[int, list[str]] = {}
        for question in questions:
            asked.setdefault(question.item, []).extend(question.labels)
        send(project, [np.array(list(asked))] if asked else [], path, format, asked)
    else:
        images = columns_as(project, "image") or (["image"] if project.pool.kind == "images" else [])
        write_table(_sheet(project, questions), path, {"answer": ("yes", "no", "skip")}, images)
    project.records[ROUND] = project.records.get(ROUND, 0) + 1
    return questions


def why_no_questions(project: Project, budget: float) -> str:
    """Whether the budget ran out or the pool ran dry, in a sentence."""
    summary, cheapest = project.summary(), project.cost.of(1)
    if (summary["target"] or {}).get("met"):
        return "The audit supports the target, so nothing more is asked. Export the labels."
    if not summary["open_cells"]:
        return "Every label of every item is known, so nothing is left to ask. Export the labels."
    if budget < cheapest:
        return f"A budget of {budget:g} buys no question: the cheapest costs {cheapest:g}. Raise the budget."
    if summary["open_cells"] <= summary["skipped"]:
        return "All that is left was skipped twice, or is with someone else. Export the labels."
    return (
        f"The strategy has no question within a budget of {budget:g} that is not with someone else. Raise the budget."
    )


def _sheet(project: Project, questions: list[Question]) -> pd.DataFrame:
    """A row for each item and label, with the item's content before the question."""
    labels = project.labels
    cells = [(question, name) for question in questions for name in question.labels]
    rows = [question.item for question, _ in cells]
    ours = {
        "item": project.pool.ids(rows),
        "label": [name for _, name in cells],
        "answer": [""] * len(cells),
        "description": [labels.descriptions[labels.index(name)] for _, name in cells],
        "why": [question.why for question, _ in cells],
    }
    frame = pd.DataFrame({name: ours[name] for name in ours if name in SHEET or any(ours[name])}, dtype=TEXT)
    if not cells:
        return frame
    content = beside(shown_columns(project, rows), [*ours, "by"])
    for name in [name for name in content if content[name].dtype.kind == "O"]:
        texts = as_texts(content[name])
        content[name] = texts.mask(texts.str.len() > SHOWN_CHARACTERS, texts.str[:SHOWN_CHARACTERS] + " [cut short]")
    return pd.concat([frame.iloc[:, :1], content, frame.iloc[:, 1:]], axis=1)


def _check_spent(project: Project, path: Path, tool: str | None) -> None:
    """Only a file of questions whose answers were all told may be written over."""
    if not path.stat().st_size or (tool and path.stat().st_size < 8):
        return
    try:
        list(_questions_in(project, path))
        said, _ = read_answers(project, path, tool, Options())
    except FewaskError as error:
        raise FewaskError(
            f"{path} exists and may hold work, so it is kept. Choose another name, or use --force.\n"
            f"Read as this project's questions, it gives: {error}"
        ) from None
    for part in said:
        votes = project.answers.votes(part.item).values()
        if not part.echo and any(all(label not in vote for vote in votes) for label in part.cells):
            raise FewaskError(
                f"{part.place} holds an answer that the project lacks. Run `fewask tell` on the file first, "
                "or use --force to write over it."
            )


def _questions_in(project: Project, path: Path) -> Iterator[Question]:
    finder = LabelFinder(project.labels)
    if (tasks := read_tasks(path, None, finder, surely=True)) is not None:
        matcher = Matcher(project)
        yield from (Question(matcher.by_data(task.data), project.labels.names) for task in tasks)
        return
    table = read_table(path, expect=SHEET, rows_needed=False)
    ids, names, _ = (table.texts(table.column(name)).str.strip().tolist() for name in SHEET)
    for item, name in zip(project.pool.positions(ids), names, strict=True):
        if item is not None and (label := finder.find(name)) is not None:
            yield Question(item, (project.labels.names[label],))
