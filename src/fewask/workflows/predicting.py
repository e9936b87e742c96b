"""Labels for the items in a new file, or in shards of any size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewask.core import answers, cluster
from fewask.core.arrays import BLOCK_CELLS, blocks
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.engine.shelf import LEAST_WIDTH, pickled, unpickled
from fewask.features.views import Features
from fewask.formats.arrays import read_array
from fewask.formats.layout import Options
from fewask.formats.shards import Shard, find_shards
from fewask.formats.tables import check_writable, write_table
from fewask.project import Project
from fewask.project.saved_model import SavedModel
from fewask.store.blocks import count as count_of
from fewask.workflows.exporting import check_replaceable, check_sheet_rows, model_notes, own_files, steady_types
from fewask.workflows.intake import Intake, take_in
from fewask.workflows.label_tables import UNKNOWN, for_sheet, labelled
from fewask.workflows.shard_folder import ShardFolder, names_a_folder

Block = tuple[pd.DataFrame | None, int, list[int]]
"""Some labelled rows, or `None` if they are written already; their count; and the places of those without labels."""


@dataclass(frozen=True)
class _Task:
    """Items that are read already, or a shard that is not. `first` is the place of its first item among all."""

    number: int
    first: int
    items: Intake | Shard


@dataclass(frozen=True)
class _Labeller:
    """All that the tasks share. `model` is pickled where it has to travel."""

    model: SavedModel | bytes
    like: Mapping[str, Any]
    options: Options
    embeddings: Path | None
    suffix: str
    folder: ShardFolder | None

    def __call__(self, task: _Task) -> Iterator[Block]:
        model = unpickled(self.model, None) if isinstance(self.model, bytes) else self.model
        blank: list[int] = []

        def frames() -> Iterator[pd.DataFrame]:
            first = task.first
            for taken in self._runs(model, task):
                frame, unusable = self._labelled(model, taken, first)
                blank.extend(first + row for row in unusable)
                first += len(frame)
                yield frame

        if self.folder:
            self.folder.write(task.number, frames())
            yield None, _size(task), blank
        else:
            for frame in frames():
                yield frame, len(frame), blank.copy()
                blank.clear()

    def _runs(self, model: SavedModel, task: _Task) -> Iterator[Intake]:
        if isinstance(shard := task.items, Intake):
            yield shard
        elif shard.groups is None:
            yield from (Intake(block, model.labels, {}) for block in shard.arrays(_most_rows(model)))
        else:
            for table in shard.tables(_most_rows(model)):
                taken = take_in(shard.path, model.labels, self.options, like=self.like, with_labels=False, table=table)
                yield replace(taken, columns=steady_types(taken.columns))

    def _labelled(self, model: SavedModel, taken: Intake, first: int) -> tuple[pd.DataFrame, list[int]]:
        rows = range(first, first + count_of(taken.items))
        vectors = taken.embeddings if self.embeddings is None else read_array(self.embeddings)[first : rows.stop]
        features = model.featurizer.transform(taken.items, embeddings=vectors, prior=taken.prior)
        proba, unusable = model.model.proba(features), list(features.set_aside)
        origins = np.full(proba.shape, answers.PREDICTED, np.int8)
        origins[unusable] = UNKNOWN
        own = pd.DataFrame({"item": rows}) if taken.columns is None or taken.columns.empty else taken.columns
        return labelled(own, model.labels, proba, model.decide(proba), origins, self.suffix), unusable


def predict_file(
    model: Project | SavedModel,
    new: str | Path,
    path: str | Path,
    *,
    embeddings: str | Path | None = None,
    **options: Any,
) -> tuple[int, list[str]]:
    """Write the items in `new` with predicted labels. Gives their count, and notes for the user.

    new: a file, or a folder of Parquet or .npy shards. path: a table, or a folder for Parquet shards.
    """
    as_folder, path, new = names_a_folder(path), Path(path), Path(new)
    if not as_folder:
        check_writable(path)
    check_replaceable(path, new, *(own_files(model) if isinstance(model, Project) else ()))
    model, pool = _detached(model)
    like, chosen = {"kind": model.kind} | (model.notes if isinstance(model.notes, dict) else {}), Options(**options)
    suffix = ".parquet" if as_folder else path.suffix.lower()
    vectors = Path(embeddings).resolve() if embeddings else None
    tasks, notes = _tasks(model, new, chosen, like, suffix)
    count = sum(map(_size, tasks))
    check_sheet_rows(path, count)
    if vectors and len(read_array(vectors)) != count:
        raise FewaskError(f"{embeddings} has {len(read_array(vectors)):,} rows for {count:,} items. Give one for each.")
    folder = ShardFolder.opened(path, model.model, chosen, _stamps(new, vectors)) if as_folder else None
    left, blank = [task for task in tasks if not (folder and folder.has(task.number))], []
    labeller = _Labeller(pickled(model, pool) if cluster.in_use() else model, like, chosen, vectors, suffix, folder)

    def frames() -> Iterator[Any]:
        with progress_bar(sum(map(_size, left)), "Predicting") as bar:
            for frame, size, unusable in cluster.spread_runs(labeller, left):
                blank.extend(unusable)
                bar.update(size)
                yield frame

    if folder:
        list(frames())
        folder.finish(len(tasks))
    else:
        write_table(frames(), path)
    if len(left) < len(tasks):
        notes.append(f"{len(tasks) - len(left):,} of {len(tasks):,} shards were there from an earlier run.")
    if blank:
        first = f"The first is item {blank[0] + 1} of the file."
        notes.append(f"Empty or unreadable items get no labels: {len(blank):,}. {first}")
    return count, notes


def _detached(model: Project | SavedModel) -> tuple[SavedModel, Features | None]:
    """One model for all of the items, whatever is answered meanwhile; and the pool's features, which it may hold."""
    if isinstance(model, SavedModel):
        return model, None
    with model.working() as bench:
        parts = (bench.edition.labels, model.pool.kind, model_notes(model), bench.featurizer, bench.engine.model())
        return SavedModel(*parts), bench.engine.features


def _tasks(
    model: SavedModel, new: Path, options: Options, like: Mapping[str, Any], suffix: str
) -> tuple[list[_Task], list[str]]:
    runs: list[Any] = find_shards(new)
    notes: list[str] = []
    if not runs:
        taken = take_in(new, model.labels, options, like=like, with_labels=False)
        if taken.columns is not None:
            numbers = [name for name, role in taken.roles.items() if role.kind == "number"]
            taken = replace(taken, columns=for_sheet(taken.columns, numbers, suffix))
        rows = range(count_of(taken.items))
        runs = [taken.take(rows[block]) for block in blocks(len(rows), BLOCK_CELLS // _most_rows(model))]
        notes = taken.notes
    tasks, first = [], 0
    for number, items in enumerate(runs):
        tasks.append(_Task(number, first, items))
        first += _size(tasks[-1])
    return tasks, notes


def _most_rows(model: SavedModel) -> int:
    return BLOCK_CELLS // max(LEAST_WIDTH, len(model.labels))


def _size(task: _Task) -> int:
    return len(task.items.rows) if isinstance(task.items, Shard) else count_of(task.items.items)


def _stamps(new: Path, embeddings: Path | None) -> list[tuple[str, int, int]]:
    files = [*(sorted(new.rglob("*")) if new.is_dir() else [new]), *filter(None, [embeddings])]
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
