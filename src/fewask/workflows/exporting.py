"""Labels out: for the pool or for new items, as a table or for another tool."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewask.core import answers
from fewask.core.arrays import BLOCK_CELLS, Array, blocks
from fewask.core.dataset import take_items
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.progress import progress_bar
from fewask.formats import label_cells
from fewask.formats.json_rows import records_of
from fewask.formats.layout import Options
from fewask.formats.roles import LEARNED_FROM
from fewask.formats.table import TEXT, typed_column
from fewask.formats.tables import JSON_SUFFIXES, check_writable, write_table
from fewask.formats.tasks import Outgoing
from fewask.formats.tools import check_tool, write_tasks
from fewask.formats.values import plain_numbers
from fewask.project import Project
from fewask.workflows.intake import SOURCE, take_in
from fewask.workflows.showing import beside, columns_as, content_of, id_column, shown_columns

if TYPE_CHECKING:
    from fewask.saved_model import SavedModel

_SOURCES = {
    answers.PREDICTED: label_cells.PREDICTED,
    answers.IMPLIED: label_cells.IMPLIED,
    answers.ANSWERED: label_cells.ANSWERED,
}
_UNKNOWN = len(_SOURCES)
"""The source of an open cell of an item that was set aside, for which nothing is predicted."""


def export(project: Project, path: str | Path, format: str | None = None) -> list[Path]:
    """Write the pool's labels, and give the files written.

    A table has the user's own columns, then for each label its value, probability and source.
    format: `label-studio`, `doccano` or `prodigy`, for that tool's file in place of a table.
    """
    path = Path(path)
    check_tool(format, path)
    _check_not_source(path, *_own_files(project))
    size = min(1 << 16, max(1, BLOCK_CELLS // len(project.labels)))
    if not (batches := list(project.pool.batches(size))):
        raise FewaskError("Every item was erased, so there is nothing to export.")
    if format:
        return send(project, batches, path, format)
    own = _own_columns(project, np.concatenate(batches), path)

    def frames() -> Iterator[pd.DataFrame]:
        done = 0
        with progress_bar(len(own), "Exporting") as bar:
            for rows in batches:
                yield _labelled(own[done : done + len(rows)], project.labels, *_pool_labels(project, rows), path)
                done += len(rows)
                bar.update(len(rows))

    write_table(frames(), path)
    return [path]


def predict_file(
    model: Project | SavedModel,
    new: str | Path,
    path: str | Path,
    *,
    embeddings: str | Path | None = None,
    **options: Any,
) -> tuple[int, list[str]]:
    """Write the items in the file `new` with predicted labels. Gives their count, and notes for the user."""
    path = Path(path)
    check_writable(path)
    like = (
        model_notes(model)
        if isinstance(model, Project)
        else {"kind": model.kind} | (model.notes if isinstance(model.notes, dict) else {})
    )
    _check_not_source(path, new, *(_own_files(model) if isinstance(model, Project) else ()))
    vectors = None if embeddings is None else Path(embeddings)
    taken = take_in(Path(new), model.labels, Options(**options), embeddings=vectors, like=like, with_labels=False)
    count = taken.items.shape[0] if hasattr(taken.items, "shape") else len(taken.items)
    own = pd.DataFrame({"item": range(count)}) if taken.columns is None or taken.columns.empty else taken.columns
    own = _for_sheet(own, [name for name, role in taken.roles.items() if role.kind == "number"], path)
    blank: list[int] = []

    def frames() -> Iterator[pd.DataFrame]:
        for block in blocks(count, max(64, len(model.labels))):
            rows = np.arange(block.start, block.stop)
            given = {
                name: take_items(part, rows)
                for name in ("embeddings", "prior")
                if (part := getattr(taken, name)) is not None
            }
            items = take_items(taken.items, rows)
            proba, unusable = model.predict_proba(items, **given), _unusable(model, items, given)
            origins = np.full(proba.shape, answers.PREDICTED, np.int8)
            origins[unusable] = _UNKNOWN
            blank.extend(rows[unusable].tolist())
            yield _labelled(own[block], model.labels, proba, model.decide(proba), origins, path)

    write_table(frames(), path)
    if blank:
        first = f"The first is item {blank[0] + 1} of the file."
        taken.notes.append(f"Empty or unreadable items get no labels: {len(blank):,}. {first}")
    return count, taken.notes


def model_notes(project: Project) -> dict[str, Any]:
    """What a saved model needs to read new files as the project does. It names no path."""
    return {key: value for key, value in project.records.get(SOURCE, {}).items() if key != "file"} | {
        "kind": project.pool.kind
    }


def _unusable(model: Project | SavedModel, items: Any, given: Mapping[str, Any]) -> list[int]:
    """Among texts or images: the empty and the unreadable."""
    if not isinstance(items, list) or "embeddings" in given:
        return []
    if isinstance(items[0], str):
        return [row for row, text in enumerate(items) if not text.strip()]
    return [row for row, image in enumerate(items) if not _opens(image)]


def _opens(image: Path) -> bool:
    from PIL import Image

    try:
        Image.open(image).close()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True


def _own_files(project: Project) -> tuple[Path | None, str | None]:
    return project.path, project.records.get(SOURCE, {}).get("file")


def _check_not_source(path: Path, *sources: str | Path | None) -> None:
    if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in sources):
        raise FewaskError(f"{path} holds the items or the project, so it is kept. Choose another name.")


def _pool_labels(project: Project, rows: Array) -> tuple[Array, Array, Array]:
    """Probabilities, yes or no, and sources. Someone may be answering meanwhile, so what is known is read once."""
    proba = project.predict_proba(rows=rows)
    with project.frozen() as given:
        known, origins = given.matrix(rows), given.origins(rows)
    is_open = origins == answers.PREDICTED
    proba = np.where(is_open, proba, known)
    origins[is_open & np.isin(rows, list(project.pool.set_aside))[:, None]] = _UNKNOWN
    return proba, np.where(is_open, project.decide(proba), known == 1) & (origins != _UNKNOWN), origins


def _own_columns(project: Project, rows: Array, path: Path) -> pd.DataFrame:
    """The user's columns, with the ids among them. A project made in Python shows its items instead."""
    own = project.pool.columns(rows)
    own = pd.DataFrame() if own is None else own.reset_index(drop=True)
    if not columns_as(project, *LEARNED_FROM) and project.pool.kind in ("texts", "images", "frame"):
        items = project.pool.items(rows) if project.pool.kind == "frame" else shown_columns(project, rows)
        own = pd.concat([items[[name for name in items if name not in own]].reset_index(drop=True), own], axis=1)
    own = _for_sheet(_one_type_a_column(own), columns_as(project, "number"), path)
    if columns_as(project, "id") or (project.pool.has_ids and columns_as(project, "image")):
        return own
    ids = pd.DataFrame({id_column(project): project.pool.ids(rows)}, dtype=TEXT)
    return pd.concat([ids, beside(own, ids)], axis=1)


def _one_type_a_column(own: pd.DataFrame) -> pd.DataFrame:
    mixed = {name: own[name].astype(object).where(own[name].notna(), None) for name in own if own[name].dtype == object}
    return own.reset_index(drop=True).assign(**{name: typed_column(cells.tolist()) for name, cells in mixed.items()})


def _for_sheet(own: pd.DataFrame, numbers: Sequence[str], path: Path) -> pd.DataFrame:
    """In a workbook, numbers that came as text from a CSV file are numbers again, where that loses no digit."""
    typed = {
        name: plain_numbers(own[name])
        for name in numbers
        if name in own and own[name].dtype.kind == "O" and path.suffix.lower() == ".xlsx"
    }
    return own.assign(
        **{name: values for name, values in typed.items() if values is not None and not (abs(values) >= 1e15).any()}
    )


def _labelled(own: pd.DataFrame, labels: Labels, proba: Array, yes: Array, origins: Array, path: Path) -> pd.DataFrame:
    """The user's columns, the list of labels, each label's 1 or 0, then the probabilities, then the sources."""
    unknown = origins == _UNKNOWN
    patterns, which = np.unique(np.packbits(yes & ~unknown, axis=1), axis=0, return_inverse=True)
    lists = [[labels.names[label] for label in np.flatnonzero(np.unpackbits(row))] for row in patterns]
    is_json = path.suffix.lower() in JSON_SUFFIXES
    summary = (
        pd.Series(lists, dtype=object)
        if is_json
        else pd.Series(["; ".join(names) or label_cells.NONE_APPLY for names in lists], dtype=TEXT)
    )
    silent = unknown.any(axis=1) & ~(yes & ~unknown).any(axis=1)
    ours: dict[str, Any] = {label_cells.SUMMARY: summary.take(which.ravel()).reset_index(drop=True).mask(silent)}
    # Rounded towards the middle at the ends, so that only a known cell reads exactly 0 or 1.
    rounded = np.where(origins == answers.PREDICTED, proba.astype(np.float64).round(4).clip(1e-4, 1 - 1e-4), proba)
    rounded[unknown] = np.nan
    sources = [*(_SOURCES[origin] for origin in sorted(_SOURCES)), "unknown"]
    named = list(enumerate(labels.names))
    ours |= {name: pd.arrays.IntegerArray(yes[:, at].astype(np.int8), unknown[:, at].copy()) for at, name in named}
    ours |= {label_cells.PROBABILITY.format(name): rounded[:, at] for at, name in named}
    ours |= {label_cells.SOURCE.format(name): pd.Categorical.from_codes(origins[:, at], sources) for at, name in named}
    if len(ours) <= 3 * len(labels):
        raise FewaskError("One label is named like another's column of probabilities or sources. Rename it.")
    return pd.concat([beside(own, ours).reset_index(drop=True), pd.DataFrame(ours, copy=False)], axis=1)


def send(
    project: Project, batches: Iterable[Array], path: Path, tool: str, asked: Mapping[int, Sequence[str]] | None = None
) -> list[Path]:
    """Write these items for another tool. With `asked` they are questions, and no prediction sways the person."""
    names, newest = project.labels.names, max(project.label_ids)

    def items() -> Iterator[Outgoing]:
        for rows in batches:
            proba, yes, origins = _pool_labels(project, rows)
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
