"""Starting a project from a file, and adding items from another."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from fewask.core.errors import FewaskError
from fewask.core.questions import parse_cost
from fewask.formats.label_lists import LabelSpec
from fewask.formats.layout import Options
from fewask.formats.roles import columns_of
from fewask.formats.shards import find_shards
from fewask.project import Project
from fewask.store.database import check_free
from fewask.workflows.ballots import Said, task_answers
from fewask.workflows.intake import SOURCE, Intake, take_in
from fewask.workflows.large_pools import add_large, start_large
from fewask.workflows.showing import source_of
from fewask.workflows.telling import record

AUDIT = 0.1


def start_project(
    path: str | Path,
    data: str | Path,
    labels: LabelSpec = None,
    *,
    format: str | None = None,
    embeddings: str | Path | None = None,
    prior: str | None = None,
    **settings: Any,
) -> tuple[Project, Intake]:
    """A new project at `path` from a table, a folder, a research file or another tool's export; and how that was read.

    data: also a folder of Parquet or .npy shards. Those, and a large such file, stay out of the project's file.
    embeddings: a .npy file with a row an item. prior: columns of probabilities, such as `score_{}`.
    settings: the fields of `Options`, and `Project`'s own such as `cost`, `encoder` and `seed`.
    """
    check_free(Path(path))
    settings = {"audit": AUDIT} | settings | ({"cost": parse_cost(settings["cost"])} if settings.get("cost") else {})
    options = Options(**{field.name: settings.pop(field.name) for field in fields(Options) if field.name in settings})
    if shards := [] if format else find_shards(Path(data)):
        return start_large(Path(path), Path(data), shards, labels, options, _path(embeddings), prior, **settings)
    new = take_in(Path(data), labels, options, tool=format, embeddings=_path(embeddings), prior=prior)
    said = _task_answers(new, options, range(len(new.labels)), 0)
    text = columns_of(new.roles, "text")[:1] if isinstance(new.items, pd.DataFrame) else []
    notes = {SOURCE: new.source}
    project = Project(new.items, new.labels, path=path, text=text or None, notes=notes, **new.beside(), **settings)
    try:
        record(project, said, Path(data))
    except BaseException:
        project.close()
        Path(path).unlink()
        raise
    return project, new


def add_items(
    project: Project,
    data: str | Path,
    *,
    format: str | None = None,
    embeddings: str | Path | None = None,
    only_new: bool = False,
    **options: Any,
) -> tuple[range, Intake]:
    """Add the items in a file like the project's first. Gives their positions, and how the file was read.

    only_new: pass over the items whose ids the project has, as for a sheet or a folder that has grown.
    """
    chosen = Options(**options)
    if only_new and not project.pool.has_ids:
        raise FewaskError("--only-new goes by ids, and the project's items have none. Give a file of the new items.")
    if shards := [] if format else find_shards(Path(data)):
        if only_new:
            raise FewaskError(f"--only-new does not pick among the rows of {data}. Give only the new shards.")
        return add_large(project, Path(data), shards, chosen, _path(embeddings), source_of(project))
    new = take_in(
        Path(data), project.labels, chosen, tool=format, embeddings=_path(embeddings), like=source_of(project)
    )
    if project.pool.has_ids and new.ids is None:
        raise FewaskError(f"The project's items have ids, but {data} has no id column. Add one, or name it with --id.")
    if project.pool.has_ids and not (new := _unseen(project, new, only_new)).ids:
        return range(len(project), len(project)), new
    said = _task_answers(new, chosen, project.label_ids, len(project))
    rows = project.add_items(new.items, **new.beside(project.pool.has_ids))
    record(project, said, Path(data))
    return rows, new


def _unseen(project: Project, new: Intake, only_new: bool) -> Intake:
    """The items whose ids the project lacks. Without `only_new`, that must be all."""
    ids = new.ids or []
    seen = [item is not None for item in project.pool.positions(ids)]
    if not any(seen):
        return new
    if not only_new:
        raise FewaskError(
            f"The project already has an item with the id {ids[seen.index(True)]!r} ({sum(seen):,} of the "
            f"{len(ids):,} ids are taken). Give each item its own id, or pass over these items with --only-new."
        )
    if new.embeddings is not None and len(new.embeddings) != len(ids):
        raise FewaskError(f"There are {len(new.embeddings):,} embeddings for {len(ids):,} items. Give one for each.")
    new.notes.append(f"Items whose ids the project has are passed over, with any answers beside them: {sum(seen):,}.")
    return new.take([row for row, taken in enumerate(seen) if not taken])


def _task_answers(new: Intake, options: Options, label_ids: Any, first: int) -> list[Said]:
    said, notes = task_answers([(first + row, task) for row, task in new.tasks], new.labels, label_ids, options)
    new.notes.extend(notes)
    return said


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
