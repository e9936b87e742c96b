"""The pool's labels out: as a table, as Parquet shards, or for another tool."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewask.core import answers
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.engine.shelf import Known
from fewask.features.views import Features
from fewask.formats.json_rows import records_of
from fewask.formats.roles import LEARNED_FROM
from fewask.formats.table import TEXT, as_texts, typed_column
from fewask.formats.tables import write_table
from fewask.formats.tasks import Outgoing
from fewask.formats.tools import check_tool, write_tasks
from fewask.learners.base import Model
from fewask.project import Project
from fewask.workflows.label_tables import UNKNOWN, for_sheet, labelled
from fewask.workflows.shard_folder import ShardFolder, names_a_folder
from fewask.workflows.showing import beside, columns_as, content_of, id_column, shown_columns, source_of
from fewask.workflows.telling import is_answered_sheet


@dataclass(frozen=True)
class _Given:
    """What is not predicted about some rows: their known cells, how each is known, and the rows that are set aside."""

    known: Known
    origins: Array
    set_aside: Array

    @classmethod
    def of(cls, given: answers.Answers, set_aside: Array, rows: Array) -> Self:
        known = Known.of(given, rows)
        return cls(known, given.origins(known.rows), np.intersect1d(set_aside, rows))

    def labels(self, model: Model, features: Features, rows: Array) -> tuple[Array, Array, Array]:
        """Probabilities, yes or no, and sources."""
        known: Any = self.known
        proba, touched = model.proba(features, rows, known), np.flatnonzero(np.isin(rows, known.rows))
        yes, origins = model.labels.decide(proba, model.threshold), np.full(proba.shape, answers.PREDICTED, np.int8)
        places = np.searchsorted(known.rows, rows[touched])
        origins[touched] = self.origins[places]
        yes[touched] = np.where(np.isnan(known.cells[places]), yes[touched], known.cells[places] == 1)
        aside = np.flatnonzero(np.isin(rows, self.set_aside))
        yes[aside] &= origins[aside] != answers.PREDICTED
        origins[aside] = np.where(origins[aside] == answers.PREDICTED, UNKNOWN, origins[aside])
        return proba, yes, origins


def export(project: Project, path: str | Path, format: str | None = None) -> list[Path]:
    """Write the pool's labels, and give the files written.

    A table has the user's own columns, then for each label its value, probability and source.
    path: a table, or a folder for Parquet shards. A rerun into a folder keeps the shards that are still right.
    format: `label-studio`, `doccano` or `prodigy`, for that tool's file in place of a table.
    """
    as_folder, path = names_a_folder(path) and not format, Path(path)
    if not as_folder:
        check_tool(format, path)
    check_replaceable(path, *own_files(project))
    if not (count := len(project) - len(project.pool.erased)):
        raise FewaskError("Every item was erased, so there is nothing to export.")
    check_sheet_rows(path, count)
    with project.working() as bench:  # someone may be answering meanwhile, so all is taken at one moment
        model, shelf, given = bench.engine.model(), bench.engine.shelf, bench.engine.answers.copy()
        edition = bench.edition
    usable = np.delete(np.arange(given.size), list(edition.erased))
    batches = [usable[block] for block in shelf.blocks(len(usable), len(model.labels))]
    if format:
        return send(project, batches, path, format)
    facts = (project.path, edition.revision, given.size, given.position, given.changed.tolist())
    folder = ShardFolder.opened(path, model, *facts) if as_folder else None
    suffix, aside = ".parquet" if as_folder else path.suffix.lower(), np.array(list(project.pool.set_aside), np.int64)
    numbers = [number for number in range(len(batches)) if not (folder and folder.has(number))]
    left = [batches[number] for number in numbers]
    beside_rows = (numbers, _own_blocks(project, left, suffix), (_Given.of(given, aside, rows) for rows in left))

    def frames() -> Iterator[Any]:
        made = shelf.map_rows(partial(_exported, model, suffix, folder), left, *beside_rows)
        with progress_bar(sum(map(len, left)), "Exporting") as bar:
            for rows, frame in zip(left, made, strict=True):
                yield frame
                bar.update(len(rows))

    if folder:
        list(frames())
        folder.finish(len(batches))
    else:
        write_table(frames(), path)
    return [path]


def model_notes(project: Project) -> dict[str, Any]:
    """What a saved model needs to read new files as the project does. It names no path."""
    return {key: value for key, value in source_of(project).items() if key != "file"}


def own_files(project: Project) -> tuple[Path | None, str | None]:
    return project.path, source_of(project).get("file")


def check_replaceable(path: Path, *sources: str | Path | None) -> None:
    """Results never take the place of the files that they come from, or of someone's answers."""
    if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in sources):
        raise FewaskError(f"{path} holds the items or the project, so it is kept. Choose another name.")
    if is_answered_sheet(path):
        raise FewaskError(f"{path} holds answers to questions, so it is kept. Choose another name.")


def check_sheet_rows(path: Path, count: int) -> None:
    """Before the work, and not after it."""
    if path.suffix.lower() == ".xlsx":
        from fewask.formats.xlsx import ROWS  # openpyxl is slow to import

        if count >= ROWS:
            raise FewaskError(f"{count:,} items and a header are past a sheet's {ROWS:,} rows. Write .csv or .parquet.")


def steady_types(own: Any) -> Any:
    """Lists and mixed columns as text. Where blocks are typed one by one, only that is alike in all of them."""
    return own.assign(**{name: as_texts(own[name]).mask(own[name].isna()) for name in own if own[name].dtype == object})


def _exported(
    model: Model,
    suffix: str,
    folder: ShardFolder | None,
    features: Features,
    rows: Array,
    number: int,
    own: pd.DataFrame,
    given: _Given,
) -> pd.DataFrame | None:
    frame = labelled(own, model.labels, *given.labels(model, features, rows), suffix)
    if folder is None:
        return frame
    folder.write(number, [frame])
    return None


def _own_blocks(project: Project, batches: list[Array], suffix: str) -> Iterator[pd.DataFrame]:
    """A small pool's columns are typed as a whole. A large one's are never held at once."""
    if project.pool.is_large:
        yield from (_own_columns(project, rows, suffix, steady_types) for rows in batches)
    elif batches:
        usable = np.concatenate(list(project.pool.batches()))
        own = _own_columns(project, usable, suffix, _one_type_a_column)
        yield from (own.iloc[np.searchsorted(usable, rows)] for rows in batches)


def _own_columns(project: Project, rows: Array, suffix: str, typed: Callable[[Any], Any]) -> pd.DataFrame:
    """The user's columns, with the ids among them. A project made in Python shows its items instead."""
    own = project.pool.columns(rows)
    own = pd.DataFrame() if own is None else own.reset_index(drop=True)
    if not columns_as(project, *LEARNED_FROM) and project.pool.kind in ("texts", "images", "frame"):
        items = project.pool.items(rows) if project.pool.kind == "frame" else shown_columns(project, rows)
        own = pd.concat([items[[name for name in items if name not in own]].reset_index(drop=True), own], axis=1)
    own = for_sheet(typed(own), columns_as(project, "number"), suffix)
    if columns_as(project, "id") or (project.pool.has_ids and columns_as(project, "image")):
        return own
    ids = pd.DataFrame({id_column(project): project.pool.ids(rows)}, dtype=TEXT)
    return pd.concat([ids, beside(own, ids)], axis=1)


def _one_type_a_column(own: pd.DataFrame) -> pd.DataFrame:
    mixed = {name: own[name].astype(object).where(own[name].notna(), None) for name in own if own[name].dtype == object}
    return own.reset_index(drop=True).assign(**{name: typed_column(cells.tolist()) for name, cells in mixed.items()})


def send(
    project: Project, batches: Iterable[Array], path: Path, tool: str, asked: Mapping[int, Sequence[str]] | None = None
) -> list[Path]:
    """Write these items for another tool. With `asked` they are questions, and no prediction sways the person."""
    names, newest = project.labels.names, max(project.label_ids)

    def items() -> Iterator[Outgoing]:
        for rows in batches:
            with project.working() as bench:
                given = _Given.of(bench.engine.answers, np.array(list(project.pool.set_aside), np.int64), rows)
                proba, yes, origins = given.labels(bench.engine.model(), bench.engine.features, rows)
            is_known = (origins == answers.ANSWERED) | (origins == answers.IMPLIED)
            chosen = yes if asked is None else yes & is_known
            own = project.pool.columns(rows)
            if own is not None:
                own = own.drop(columns=columns_as(project, "labels", "id"), errors="ignore")
            columns = records_of(_one_type_a_column(own)) if own is not None and not own.empty else [{}] * len(rows)
            for row, (id, content, data) in enumerate(
                zip(project.pool.ids(rows), content_of(project, rows), columns, strict=True)
            ):
                yield Outgoing(
                    id,
                    content | {key: value for key, value in data.items() if key not in content},
                    {names[label]: bool(yes[row, label]) for label in np.flatnonzero(origins[row] == answers.ANSWERED)},
                    {names[label]: round(float(proba[row, label]), 4) for label in np.flatnonzero(chosen[row])},
                    bool(is_known[row].all()),
                    newest,
                    () if asked is None else asked[int(rows[row])],
                )

    images = project.pool.kind == "images" or bool(columns_as(project, "image"))
    return write_tasks(items(), project.labels, path, tool, images)
