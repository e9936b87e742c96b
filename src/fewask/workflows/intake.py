"""Items from a file, with their ids, the user's own columns and any labels that they already have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.arrays import read_array
from fewask.formats.datasets import is_research_file, read_dataset
from fewask.formats.items import ids_of, items_of, vectors_of
from fewask.formats.label_cells import LabelFinder, find_label_columns, read_truth
from fewask.formats.label_lists import LabelSpec, read_labels
from fewask.formats.labelled_tables import choose_labels, expected_columns
from fewask.formats.layout import FileDataset, Options, layout_of
from fewask.formats.roles import LEARNED_FROM, Role, Roles, assign_roles, columns_of
from fewask.formats.table import TEXT, Table, frame_of_records
from fewask.formats.tables import read_table
from fewask.formats.tasks import GIVEN, ITEM_ID, NEWEST_LABEL, Task
from fewask.formats.text import suffix_of
from fewask.formats.tools import read_tasks
from fewask.formats.values import to_numbers

SOURCE = "source"
"""The record that keeps how a project's file was read, so that later files are read alike."""
_ABSENT = "absent"


@dataclass(frozen=True)
class Intake:
    """roles: what each column was taken to be. source: the record for `SOURCE`. notes: what the user should know.

    tasks: for a file from another tool, each task with its row.
    """

    items: Any
    labels: Labels
    source: dict[str, Any]
    ids: list[str] | None = None
    columns: pd.DataFrame | None = None
    known: Array | None = None
    embeddings: Array | None = None
    prior: pd.DataFrame | None = None
    roles: Roles = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tasks: list[tuple[int, Task]] = field(default_factory=list)

    def beside(self, with_ids: bool = True) -> dict[str, Any]:
        """What comes with the items, as arguments of `Project` and `add_items`."""
        parts = {name: getattr(self, name) for name in ("columns", "known", "embeddings", "prior")}
        return parts | {"ids": self.ids if with_ids else None}

    def take(self, rows: Sequence[int]) -> Self:
        """Only these rows."""
        places = {row: place for place, row in enumerate(rows)} if self.tasks else {}
        parts = {name: _rows_of(part, rows) for name, part in ({"items": self.items} | self.beside()).items()}
        return replace(self, tasks=[(places[row], task) for row, task in self.tasks if row in places], **parts)


def _rows_of(part: Any, rows: Sequence[int]) -> Any:
    if part is None:
        return None
    if isinstance(part, list):
        return [part[row] for row in rows]
    where = slice(rows.start, rows.stop) if isinstance(rows, range) else rows  # a slice copies nothing
    return part.iloc[where].reset_index(drop=True) if hasattr(part, "iloc") else part[where]


def take_in(
    path: Path,
    labels: LabelSpec,
    options: Options,
    *,
    tool: str | None = None,
    embeddings: Path | None = None,
    prior: str | None = None,
    like: Mapping[str, Any] | None = None,
    with_labels: bool = True,
    table: Table | None = None,
) -> Intake:
    """Read items for a new project or, given its `SOURCE` record as `like`, for one that exists.

    prior: the name of the columns of the user's own probabilities, with `{}` in place of the label.
    with_labels: whether the labels and ids in the file matter.
    table: some rows of the file, already read, to take in place of all.
    """
    vectors = None if embeddings is None else read_array(embeddings)
    source: dict[str, Any] = {"file": str(path.resolve()), "prior": prior or (like or {}).get("prior")}
    if suffix_of(path) == ".npy":
        if labels is None:
            raise FewaskError(f"{path} holds no labels. Name them with --labels.")
        return Intake(read_array(path), read_labels(labels), source, embeddings=vectors)
    if is_research_file(path, options):
        return replace(_research_file(path, labels, options, source, like), embeddings=vectors)

    options, like = replace(options, empty=options.empty or "unknown"), like or {}
    expect = [*like.get("roles", ())] or expected_columns(options)
    table, tasks = _table(path, labels, options, tool, expect) if table is None else (table, [])
    new = _from_table(table, tasks, labels, options, source, like, with_labels)
    if prior is not None and (new.prior is None or "{}" not in prior):
        raise FewaskError(
            f"{path} has no column for the prior {prior!r}. Write {{}} for the label, as in 'score_{{}}'."
        )
    return new if vectors is None else replace(new, embeddings=vectors)


def _from_table(
    table: Table,
    tasks: list[tuple[int, Task]],
    spec: LabelSpec,
    options: Options,
    source: dict[str, Any],
    like: Mapping[str, Any],
    with_labels: bool,
) -> Intake:
    earlier = {name: Role(kind) for name, kind in like.get("roles", {}).items()}
    if tasks:
        spec, options = (
            _labels_in(tasks, table.path) if spec is None else spec,
            replace(options, id=options.id or table.find(ITEM_ID)),
        )
    labels, options, _ = choose_labels(table, spec, options)
    pattern = source["prior"]
    priors = {name: column for name in labels.names if pattern and (column := table.find(pattern.replace("{}", name)))}
    spoken_for = [*options.ignore, *priors.values(), *columns_of(earlier, *LEARNED_FROM)]
    found = find_label_columns(table, labels, replace(options, ignore=spoken_for))
    known = read_truth(table, labels, found, options) if with_labels and found.names and not tasks else None
    if known is not None and found.listing and not found.exported and not labels.single:
        table.notes.extend(_listing_notes(known, found.listing, options))
    scores = {label: to_numbers(table, name, options.decimal) for label, name in priors.items()}

    taken = [*found.names, *priors.values()]
    if earlier:
        table, roles = _as_earlier(table, earlier, options, taken)
    else:
        bare = like.get("kind") in ("texts", "images")  # a project that was made in Python from a list
        roles = assign_roles(table, replace(options, features=()) if bare else options, taken)
        roles |= dict.fromkeys(priors.values(), Role("prior"))
        if columns_of(roles, "text", "image"):
            roles |= dict.fromkeys(columns_of(roles, "vector")[:1], Role("embeddings"))
    dropped = {*found.exported, *columns_of(roles, "vector", "embeddings")}
    dropped |= {*found.yes_no.values()} if with_labels or found.exported else set()
    dropped |= {name for name in roles if roles[name].why == _ABSENT}
    return Intake(
        items=items_of(table, roles, options),
        labels=labels,
        source=source | {"roles": {name: role.kind for name, role in roles.items()}},
        ids=ids_of(table, roles) if with_labels else None,
        columns=table.frame.drop(columns=list(dropped)).reset_index(drop=True),
        known=known,
        embeddings=next((vectors_of(table, name) for name in columns_of(roles, "embeddings")), None),
        prior=pd.DataFrame(scores) if scores else None,
        roles=roles,
        notes=table.notes,
        tasks=tasks,
    )


def _research_file(
    path: Path, labels: LabelSpec, options: Options, source: dict[str, Any], like: Mapping[str, Any] | None
) -> Intake:
    """Labels that were edited since the first file are matched by name."""
    first = None
    if like and "layout" in like:
        then = Labels(**like["labels"])
        first = FileDataset(np.zeros((1, like["width"])), np.full((1, len(then)), np.nan), then, layout=like["layout"])
    data = read_dataset(path, labels, like=first, **vars(options))
    now = labels if isinstance(labels, Labels) else data.labels
    known = pd.DataFrame(data.truth, columns=data.labels.names).reindex(columns=now.names).to_numpy()
    width = getattr(data.items, "shape", (0, 1))[1]
    return Intake(
        data.items,
        now,
        source | {"layout": layout_of(data), "labels": data.labels.to_json(), "width": width},
        known=known,
    )


def _table(
    path: Path, labels: LabelSpec, options: Options, tool: str | None, expect: list[str]
) -> tuple[Table, list[tuple[int, Task]]]:
    """The table; and for another tool's file its tasks, of which several may be about one row."""
    finder = LabelFinder(read_labels(labels)) if labels is not None and suffix_of(path) == ".json" else None
    tasks = read_tasks(path, tool, finder, options.encoding, surely=True)
    if tasks is None:
        return read_table(path, options, expect), []
    rows: dict[str, int] = {}
    records: list[dict[str, Any]] = []
    placed = []
    for task in tasks:
        data = {key: value for key, value in task.data.items() if key not in (GIVEN, NEWEST_LABEL)}
        row = rows.setdefault(str(data.get(ITEM_ID, data)), len(rows))
        if row == len(records):
            records.append(data)
        placed.append((row, task))
    return Table(frame_of_records(records, range(1, len(records) + 1), path), path, "item"), placed


def _labels_in(tasks: list[tuple[int, Task]], path: Path) -> Labels:
    names = {name for _, task in tasks for ballot in task.ballots for name in [*ballot.cells, *(ballot.listed or ())]}
    if not (names := names | {name for _, task in tasks for name in task.data.get(GIVEN) or ()}):
        raise FewaskError(f"{path} holds no labels yet. Name them with --labels.")
    return read_labels(sorted(names))


def _as_earlier(table: Table, earlier: Roles, options: Options, taken: list[str]) -> tuple[Table, Roles]:
    """The table with the columns that the project learns from, under their names there.

    A lone text or image column may have any name. Beside one, other columns may be absent.
    """
    frame = table.frame
    roles = {name: earlier[name] for name in columns_of(earlier, *LEARNED_FROM, "embeddings")}
    found = {name: table.find(name) for name in roles}
    for kind, given in (("text", options.texts), ("image", [options.image] if options.image else [])):
        wanted = columns_of(earlier, kind)
        if wanted and (given or not any(found[name] for name in wanted)):
            offered = [table.column(name) for name in given] or columns_of(assign_roles(table, options, taken), kind)
            if given or len(offered) == 1:
                found |= dict.fromkeys(wanted) | dict(zip(wanted, offered, strict=False))
    stands_alone = any(found[name] for name in columns_of(earlier, "text", "image"))
    for name in [name for name in roles if not found[name]]:
        if not stands_alone or roles[name].kind in ("vector", "embeddings"):
            raise FewaskError(f"{table.path} lacks the column {name!r}, which the project learns from. Add it.")
        table.notes.append(f"{table.path} has no column {name!r}, so it counts as empty.")
        roles[name] = Role(roles[name].kind, _ABSENT)
        frame = frame.assign(**{name: pd.Series(dtype=TEXT)})
    named = [options.id] if options.id else [*columns_of(earlier, "id"), ITEM_ID]
    if column := table.column(options.id) if options.id else next(filter(None, map(table.find, named)), None):
        name = next(iter(columns_of(earlier, "id")), column)
        found[name], roles[name] = column, Role("id")
    renamed = {column: name for name, column in found.items() if column and column != name}
    frame = frame.drop(columns=[name for name in renamed.values() if name in frame and name not in renamed])
    return replace(table, frame=frame.rename(columns=renamed)), roles


def _listing_notes(known: Array, column: str, options: Options) -> list[str]:
    notes = []
    if not options.partial and (known == 0).any():
        notes.append(f"A label that a row of {column!r} does not list counts as no (--partial leaves it unknown).")
    if blank := int(np.isnan(known).all(axis=1).sum()):
        notes.append(f"Empty cells of {column!r} stay unknown: {blank:,} (--empty no says that none applies).")
    return notes
