"""Answers in: from a sheet of questions, a table of labels, or another tool's file."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.errors import ContradictionError, FewaskError
from fewask.core.questions import Question
from fewask.core.turns import IMPORTED, Reply
from fewask.formats.answer_words import SKIP, YES_NO
from fewask.formats.label_cells import SUMMARY, LabelFinder, find_label_columns, read_truth
from fewask.formats.layout import Options
from fewask.formats.table import Table
from fewask.formats.tables import heading_of, read_table
from fewask.formats.tasks import ITEM_ID
from fewask.formats.text import shown
from fewask.formats.tools import read_tasks
from fewask.project import Project
from fewask.workflows.ballots import Cells, Said, task_answers
from fewask.workflows.matching import Matcher
from fewask.workflows.showing import columns_as, id_column

SHEET = ("item", "label", "answer")
MOST_PROBLEMS = 10
ROUND = "sheets"
"""The record that counts the files of questions. A skip counts once for each, however often a file is told."""


@dataclass(frozen=True)
class Told:
    """How many yeses and noes, and how many skips, were news; and what the user should know."""

    answers: int
    skips: int
    notes: list[str]


def tell_file(
    project: Project,
    path: str | Path,
    by: str | None = None,
    *,
    replace: bool = False,
    format: str | None = None,
    **options: Any,
) -> Told:
    """Record the answers in a file: all of them or, if a row is bad, none. Telling a file twice changes nothing.

    by: who answered, where the file does not say. replace: let answers overrule the same person's earlier ones.
    """
    said, notes = read_answers(project, Path(path), format, Options(**options))
    return Told(*record(project, said, Path(path), by, replace), notes)


def read_answers(project: Project, path: Path, tool: str | None, options: Options) -> tuple[list[Said], list[str]]:
    """What a file says about the project's items, and notes for the user."""
    labels = project.labels
    if (tasks := read_tasks(path, tool, LabelFinder(labels), options.encoding)) is not None:
        matcher, placed = Matcher(project, [str(task.data.get(ITEM_ID)) for task in tasks]), []
        for task in tasks:
            try:
                placed.append((matcher.by_data(task.data), task))
            except FewaskError as error:
                raise FewaskError(f"{task.place}: {error}") from None
        return task_answers(placed, labels, project.label_ids, options)
    table = read_table(path, options, [*SHEET, id_column(project)], rows_needed=False)
    return (_sheet if _is_sheet(table) else _label_table)(project, table, options), table.notes


def is_answered_sheet(path: Path) -> bool:
    """Whether this is a file of questions in which someone has written an answer."""
    with suppress(FewaskError):
        if path.is_file() and SUMMARY not in heading_of(path):  # an export may be huge, and is not read
            table = read_table(path, expect=SHEET)
            return _is_sheet(table) and _has_answers(table)
    return False


def _is_sheet(table: Table) -> bool:
    return bool(table.find("answer") and table.find("label")) and not table.find(SUMMARY)


def _has_answers(sheet: Table) -> bool:
    return bool((sheet.texts(sheet.column("answer")).str.strip() != "").any())


def _ids(table: Table, options: Options, names: Sequence[str]) -> list[str]:
    column = table.column(options.id or next(filter(table.find, names), "item"))
    return table.texts(column).str.strip().tolist()


def _sheet(project: Project, table: Table, options: Options) -> list[Said]:
    """Rows of item, label and answer. One person's rows about one item make one turn."""

    def cells(name: str) -> list[str]:
        return table.texts(column).str.strip().tolist() if (column := table.find(name)) else [""] * len(table)

    if len(table) and not _has_answers(table):
        table.notes.append("The column `answer` is empty. Fill it in, and save the file.")
    ids = _ids(table, options, ["item", ITEM_ID, id_column(project), "id"])
    matcher, finder = Matcher(project, ids), LabelFinder(project.labels)
    others = {name: cells(name) for name in table.frame.columns if name.casefold() not in SHEET}
    turns: dict[tuple[int, str], tuple[Cells, dict[int, int]]] = {}
    problems: list[str] = []
    for row, (id, name, word, by) in enumerate(zip(ids, cells("label"), cells("answer"), cells("by"), strict=True)):
        if not word:
            continue
        try:
            if (key := word.casefold().rstrip(".")) not in YES_NO and key not in SKIP:
                raise FewaskError(f"{shown(word)} is no answer. Write yes, no or skip, or leave it empty.")
            item = matcher.by_id(id, {column: values[row] for column, values in others.items()})
            label, answer = finder.position(name), YES_NO.get(key)
            answers, rows = turns.setdefault((item, by), ({}, {}))
            if answers.setdefault(label, answer) != answer:
                raise FewaskError(
                    f"{table.unit} {table.frame.index[rows[label]]} answers this question otherwise. Keep one."
                )
            rows.setdefault(label, row)
        except FewaskError as error:
            problems.append(str(table.error(row, error)))
            if len(problems) == MOST_PROBLEMS:
                problems.append("Later rows were not checked.")
                break
    if problems:
        raise FewaskError("\n".join([*problems, "Nothing in the file was recorded."]))
    said, why = [], cells("why")
    for (item, by), (answers, rows) in turns.items():
        first, *more = rows.values()
        place = table.place(first) + "".join(f", {table.frame.index[row]}" for row in more[:20])
        said.append(Said(item, answers, f"{place} (id {ids[first]!r})", by or None, why=why[first]))
    return said


def _label_table(project: Project, table: Table, options: Options) -> list[Said]:
    """A row an item, with a column a label or one column of names. An export's answers count if they are news."""
    learned = [name for name in columns_as(project, "text", "image", "number", "date", "category") if table.find(name)]
    options = replace(options, empty=options.empty or "unknown", ignore=[*options.ignore, *learned])
    columns = find_label_columns(table, project.labels, options)
    if not columns.yes_no and not columns.listing:
        raise FewaskError(
            f"{table.path} holds no answers. It needs the columns item, label and answer; "
            "or ids beside a column for each label, or beside one that lists labels."
        )
    ids = _ids(table, options, [id_column(project), *columns_as(project, "image"), ITEM_ID, "item", "id"])
    truth, matcher, said = read_truth(table, project.labels, columns, options), Matcher(project, ids), []
    for row in np.flatnonzero(~np.isnan(truth).all(axis=1)).tolist():
        try:
            item = matcher.by_id(
                ids[row], {name: str(table.frame[table.column(name)].iloc[row]) for name in learned[:1]}
            )
        except FewaskError as error:
            raise table.error(row, error) from None
        given = ~np.isnan(truth[row])
        if columns.exported:
            given &= truth[row] != project.known([item])[0]
        cells: Cells = {label: bool(truth[row, label]) for label in np.flatnonzero(given).tolist()}
        said.append(Said(item, cells, f"{table.place(row)} (id {ids[row]!r})"))
    return said


def record(
    project: Project, said: Sequence[Said], path: Path, by: str | None = None, replace: bool = False
) -> tuple[int, int]:
    """Store all of these answers in one step. Gives how many yeses and noes, and how many skips, were news."""
    if not said:
        return 0, 0
    names, sheets = project.labels.names, project.records.get(ROUND, 0)
    shared: dict[str, Any] = {"replace": replace, "extra": {"file": path.name, "batch": uuid.uuid4().hex[:12]}}
    answered = {
        (part.item, label) for part in said if not part.echo for label, yes in part.cells.items() if yes is not None
    }
    touched = {item for item, _ in answered}
    replies = []
    with project.transaction():
        for part, known in zip(said, project.known([part.item for part in said]), strict=True):
            person = IMPORTED if part.echo else part.by or by
            cells = part.cells
            if part.echo:  # an answer in the same file outranks it, also through a taxonomy
                outranked = part.item in touched and not project.labels.independent
                cells = {
                    k: v
                    for k, v in cells.items()
                    if np.isnan(known[k]) and (part.item, k) not in answered and not outranked
                }
            if given := {names[label]: yes for label, yes in cells.items() if yes is not None}:
                replies.append(
                    Reply(part.item, given, person, seconds=part.seconds, why=part.why, place=part.place, **shared)
                )
            if skips := [label for label, yes in cells.items() if yes is None]:
                key = uuid.uuid5(uuid.NAMESPACE_OID, f"{sheets} {person} {part.item} {sorted(skips)}").hex
                replies.append(
                    Reply(
                        part.item, {names[label]: None for label in skips}, person, key=key, place=part.place, **shared
                    )
                )
        start = project.answers.position
        try:
            project.tell_many(replies)
        except ContradictionError as error:
            hint = " With --replace, the file's answers stand." if "earlier answer" in str(error) else ""
            raise ContradictionError(f"{error}{hint}") from None
        values = [value for turn in project.answers.log[start:] for value in turn.values.values()]
    return len(values) - values.count(None), values.count(None)


def undo_last(project: Project, by: str | None = None) -> tuple[list[Question], str | None]:
    """Take back the latest answer, or all that came in one file with it. `by` limits that to one person.

    Gives the questions that are open again, and the file's name.
    """
    with project.transaction():
        answers = project.answers
        standing = (
            answers.log[at]
            for at in range(answers.position - 1, -1, -1)
            if at not in answers.undone and answers.log[at].values and by in (None, answers.log[at].by)
        )
        last = next(standing, None)
        if last is None or (last.by == IMPORTED and not last.extra and by is None):
            raise FewaskError(f"There is no answer{f' by {by!r}' if by else ''} to undo.")
        turns, batch = [last], (last.extra or {}).get("batch")
        while batch and (turn := next(standing, None)) and (turn.extra or {}).get("batch") == batch:
            turns.append(turn)
        if batch:  # so that the file's skips count when it is told again
            project.records[ROUND] = project.records.get(ROUND, 0) + 1
        return [project.undo(turn.by) for turn in turns], (last.extra or {}).get("file")
