"""Starting a project from shards, and adding shards to one, with one run of rows in memory at a time."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.questions import Cost
from fewask.core.turns import imported_turns
from fewask.engine.engine import matched
from fewask.engine.shelf import fitting_rows
from fewask.features.roles import plan_roles
from fewask.features.sources import choose_sources
from fewask.features.wording import label_phrases
from fewask.formats.arrays import read_array
from fewask.formats.label_cells import labels_listed
from fewask.formats.label_lists import LabelSpec
from fewask.formats.labelled_tables import choose_labels
from fewask.formats.layout import Options
from fewask.formats.roles import columns_of
from fewask.formats.shards import Shard
from fewask.project import Project
from fewask.store import images
from fewask.store.arrivals import Arrival, arrival
from fewask.store.database import Database, creating
from fewask.store.ledger import Ledger
from fewask.store.outside import Outside, pool_folder
from fewask.store.parts import PASSING, Part
from fewask.store.pool import Pool
from fewask.store.records import Records
from fewask.store.settings import own_objects, plain_settings
from fewask.store.turn_table import TurnTable
from fewask.workflows.intake import SOURCE, Intake, take_in
from fewask.workflows.unpacking import Unpacker, user_arrays

HEAD_ROWS = 5_000
"""What each column is, is decided from so many of the first rows."""
_OUR_NAME = re.compile(r"[0-9a-f]{20}[-.].*|\.[0-9a-f]{32}\.part")
_DEFAULTS = {"strategy": "auto", "learner": "auto", "cost": Cost(), "planned": None, "seed": 0, "encoder": "auto"}


def start_large(
    path: Path,
    data: Path,
    shards: list[Shard],
    labels: LabelSpec,
    options: Options,
    embeddings: Path | None,
    prior: str | None,
    *,
    device: str = "auto",
    **given: Any,
) -> tuple[Project, Intake]:
    """As `start_project`. If it is cut short, a second call goes on from the shards that were finished."""
    given = _DEFAULTS | given
    settings = plain_settings(**given)
    matched(given["strategy"], given["learner"])
    resolve_device(device)
    new, options = _first_rows(data, shards, labels, options, prior, None)
    text = columns_of(new.roles, "text")[:1] if hasattr(new.items, "columns") else None
    roles, label_ids = plan_roles(new.items, text or None), range(len(new.labels))
    head = arrival(new.items, roles, new.labels, label_ids, **new.beside())
    folder = images.common_folder(images.images_in(head.items, roles.images)) if roles.images else None
    supplied = _own_embeddings(embeddings, shards)
    like = new.source | {"embeddings": bool(supplied)}
    unpacker = Unpacker(path.resolve(), new.labels, label_ids, options, like, roles, _one_row(head), folder, 0)
    parts = unpacker.unpack(shards)
    texts = _sampled_texts(unpacker, parts, settings["seed"]) if roles.texts else []
    has_vectors = bool(supplied) or head.embeddings is not None
    if sources := choose_sources(settings["encoder"], roles, texts, label_phrases(new.labels), has_vectors):
        parts = unpacker.encode(parts, sources, device)
    with creating(path) as database:
        ledger = Ledger(database)
        ledger.settings.update(settings, roles=asdict(roles), revision=0, pool_revision=0)
        ledger.write_labels(new.labels, label_ids, "start")
        Records(database, "records")[SOURCE] = new.source
        _attach(database, unpacker, parts, supplied)
    project = Project.open(path, device=device, **own_objects(given))
    try:
        project.engine  # noqa: B018 (learns the featurizer, and so refuses items from which nothing can be learned)
    except BaseException:
        project.close()
        path.unlink()
        raise
    _tidy(unpacker.project, parts, stale=True)
    return project, new


def add_large(
    project: Project,
    data: Path,
    shards: list[Shard],
    options: Options,
    embeddings: Path | None,
    like: Mapping[str, Any],
) -> tuple[range, Intake]:
    """As `add_items`."""
    if project.path is None:
        raise FewaskError("Shards stay on the disk beside a project's file, and this one has none. Give it a `path`.")
    labels, label_ids, pool = project.labels, project.label_ids, project.pool
    featurizer = project.engine.shelf.featurizer
    new, options = _first_rows(data, shards, labels, options, None, like)
    head = arrival(new.items, featurizer.roles, labels, label_ids, **new.beside(pool.has_ids))
    supplied = _own_embeddings(embeddings, shards)
    pool.check_fits(replace(head, embeddings=supplied.take(np.arange(1))) if supplied else head)
    folder, like = pool.image_folder() if pool.has_images else None, {**like, "embeddings": bool(supplied)}
    unpacker = Unpacker(
        project.path, labels, label_ids, options, like, featurizer.roles, _one_row(head), folder, len(pool)
    )
    parts = unpacker.unpack(shards)
    if featurizer.sources:
        parts = unpacker.encode(parts, featurizer.sources, featurizer.device)
    with closing(Database.open(project.path)) as database, (ledger := Ledger(database)).writing():
        rows = _attach(database, unpacker, parts, supplied)
        ledger.revise(keep=("answers",))
    _tidy(project.path, parts, stale=False)
    return rows, new


def _first_rows(
    data: Path,
    shards: list[Shard],
    spec: LabelSpec,
    options: Options,
    prior: str | None,
    like: Mapping[str, Any] | None,
) -> tuple[Intake, Options]:
    """How the first rows are read, and the options that read the others alike."""
    first, source = shards[0], {"file": str(data.resolve())}
    if first.groups is None:
        new = take_in(first.path, spec, options)
        return replace(new, items=np.array(new.items[:HEAD_ROWS]), source=new.source | source), options
    table = next(first.tables(HEAD_ROWS))
    if isinstance(spec, Labels) and like is not None:
        labels = spec
    else:
        labels, options = _labels_of(shards, table, spec, options)
    new = take_in(first.path, labels, options, prior=prior, like=like, table=table)
    notes = [f"In the first {len(table):,} rows: {note}" for note in new.notes]
    return replace(new, source=new.source | source, notes=notes), options


def _labels_of(shards: list[Shard], table: Any, spec: LabelSpec, options: Options) -> tuple[Labels, Options]:
    """Labels that are gathered from a column come from all of its rows."""
    labels, options, gathered = choose_labels(table, spec, options)
    for shard in shards if gathered else ():
        for run in shard.tables(columns=[column := str(options.label_column)]):
            labels = labels_listed(run, run.column(column), labels, options)
    return labels, options


def _one_row(head: Arrival) -> Arrival:
    """Enough to tell whether other items are like these."""
    embeddings = None if head.embeddings is None else head.embeddings[:1]
    return Arrival(head.kind, head.items[:1], head.ids and head.ids[:1], None, None, embeddings, None)


def _own_embeddings(path: Path | None, shards: list[Shard]) -> Outside | None:
    if path is None:
        return None
    array, count = read_array(path), sum(len(shard.rows) for shard in shards)
    if len(array) != count:
        raise FewaskError(f"{path} has {len(array):,} rows for {count:,} items. Give a row an item.")
    return user_arrays([Shard(path.resolve(), range(count), array[:1].nbytes)])[0].files["items"]


def _sampled_texts(unpacker: Unpacker, parts: list[Part], seed: int) -> list[str]:
    """The very texts from which the featurizer will choose its encoders."""
    rows, texts = fitting_rows(sum(map(len, parts)), unpacker.roles, seed), []
    for part in parts:
        if len(inside := rows[rows < len(part)]):
            texts += unpacker.roles.joined_texts(unpacker.items_of(part, inside))
        rows = rows[len(inside) :] - len(part)
    return texts


def _attach(database: Database, unpacker: Unpacker, parts: list[Part], embeddings: Outside | None) -> range:
    pool, turns, added = Pool(database), TurnTable(database, unpacker.label_ids), []
    for part in parts:
        added.append(rows := pool.attach(part, unpacker.image_folder))
        pool.note_set_aside(part.set_aside, rows)
        if "known" in part.files:
            turns.append(imported_turns(part.read("known"), rows.start))
    if embeddings:
        pool.attach_embeddings(embeddings, added[0].start)
    return range(added[0].start, added[-1].stop)


def _tidy(project: Path, parts: Sequence[Part], stale: bool) -> None:
    """Remove the receipts and what went into the project file; with `stale`, also all that other attempts left."""
    if not (folder := pool_folder(project)).is_dir():
        return
    files = {file.path: name for part in parts for name, file in part.files.items()}
    for path in folder.iterdir():
        unwanted = files[path] in PASSING if path in files else stale or path.suffix == ".done"
        if unwanted and _OUR_NAME.fullmatch(path.name):
            path.unlink()
