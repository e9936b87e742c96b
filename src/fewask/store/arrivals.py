"""New items with all that comes with them, checked before anything is stored."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core.arrays import Array
from fewask.core.dataset import checked_truth
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features.roles import LISTED, Roles
from fewask.store import blocks
from fewask.store.blocks import Format

_KINDS = {
    "array": "an array",
    "sparse": "a sparse matrix",
    "frame": "a DataFrame",
    "texts": "texts",
    "images": "images",
}


@dataclass(frozen=True)
class Arrival:
    """`prior` is a DataFrame whose columns are label ids, so that it outlasts edits to the labels."""

    kind: Format
    items: Any
    ids: list[str] | None
    columns: pd.DataFrame | None
    known: Array | None
    embeddings: Array | None
    prior: pd.DataFrame | None

    def __len__(self) -> int:
        return blocks.count(self.items)

    def beside(self) -> dict[str, Any]:
        """Those of `embeddings` and `prior` that were given, as a featurizer takes them."""
        given = {"embeddings": self.embeddings, "prior": self.prior}
        return {name: np.asarray(table) for name, table in given.items() if table is not None}

    def check_fits(self, kind: Format, sample: Any, has_ids: bool, embeddings: Array | None) -> None:
        """Refuse items that are not like those of the pool, of which `sample` is one row."""
        if self.kind != kind:
            raise FewaskError(f"The pool was given as {_KINDS[kind]}, but these items as {_KINDS[self.kind]}.")
        if kind == "frame" and (odd := sorted(set(sample.columns) ^ set(self.items.columns))):
            side = "lack the pool's" if odd[0] in sample.columns else "have the extra"
            raise FewaskError(f"The new items {side} column {odd[0]!r}. Give the same columns as the pool.")
        if kind in ("array", "sparse") and sample.shape[1:] != self.items.shape[1:]:
            raise FewaskError(
                f"These items have {self.items.shape[1]} features, but the pool has {sample.shape[1]}. "
                "Give the same columns in the same order."
            )
        if has_ids != (self.ids is not None):
            raise FewaskError(
                "The pool's items have ids. Give ids for the new ones too."
                if has_ids
                else "The pool's items go by their position. Leave out the ids."
            )
        width, wanted = (0 if given is None else given.shape[1] for given in (self.embeddings, embeddings))
        if width != wanted:
            raise FewaskError(f"The pool's embeddings have {wanted} numbers an item, but these have {width}.")


def arrival(
    items: Any,
    roles: Roles,
    labels: Labels,
    label_ids: Sequence[int],
    ids: Iterable[object] | None,
    columns: Any,
    known: Any,
    embeddings: Any,
    prior: Any,
) -> Arrival:
    kind, items = _recognised(items, roles)
    if not (count := blocks.count(items)):
        raise FewaskError("There are no items. Give at least one.")
    if known is not None:
        known = checked_truth(_by_label(known, labels), count, len(labels))
        labels.close(known)
    if prior is not None:
        prior = _numbers("prior", _by_label(prior, labels), count, len(labels))
        prior = pd.DataFrame(prior.astype(np.float32, copy=False), copy=False)
        prior = prior.set_axis(list(map(str, label_ids)), axis=1)
    if columns is not None:
        columns = _named(pd.DataFrame(columns))
        _check_count("rows in `columns`", len(columns), count)
    return Arrival(
        kind,
        items,
        None if ids is None else _checked_ids(ids, count),
        columns,
        known,
        None if embeddings is None else _numbers("embeddings", embeddings, count),
        prior,
    )


def _recognised(items: Any, roles: Roles) -> tuple[Format, Any]:
    """The format of some items, and the items in that format's own type. Nothing large is copied."""
    if isinstance(items, pd.DataFrame):
        frame = _named(items)
        for name in set(roles.images) & set(frame.columns):
            frame[name] = pd.Series(_absolute(roles.paths(frame, name)), frame.index, dtype=object)
        return "frame", frame
    if sparse.issparse(items):
        return "sparse", items.tocsr()
    if roles.images == [LISTED]:
        return "images", _absolute(roles.paths(items, LISTED))
    if roles.texts == [LISTED]:
        plain = roles.joined_texts(items)
        return "texts", [str(cell) if isinstance(cell, str) else text for cell, text in zip(items, plain, strict=True)]
    try:
        array = np.asarray(items)
        array = array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise FewaskError(
            f"The items are no table of numbers ({error}). For categories and dates, give a DataFrame."
        ) from None
    if array.ndim < 2:
        raise FewaskError(f"The items have the shape {array.shape}. Give a table with one row an item.")
    return "array", array


def _absolute(paths: list[Path | None]) -> list[Path | None]:
    """Links are not followed, so an image keeps the name that the user knows it by."""
    return [path and Path(os.path.normpath(path.absolute())) for path in paths]


def _by_label(table: Any, labels: Labels) -> Any:
    """A DataFrame with named columns in the order of the labels; those that it lacks are unknown."""
    if isinstance(table, Mapping):
        table = pd.DataFrame({name: pd.Series(list(cells)) for name, cells in table.items()})
    if not isinstance(table, pd.DataFrame) or isinstance(table.columns, pd.RangeIndex):
        return table
    names = [labels.names[labels.index(name)] for name in table]
    return _named(table.set_axis(names, axis=1)).reindex(columns=labels.names)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    names = list(map(str, frame.columns))
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise FewaskError(f"The table has several columns named {twice[0]!r}. Give each its own name.")
    return frame.set_axis(names, axis=1)


def _numbers(name: str, given: Any, count: int, width: int | None = None) -> Array:
    try:
        array = np.asarray(given.toarray() if sparse.issparse(given) else given)
        array = array if array.dtype.kind == "f" else array.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise FewaskError(f"`{name}` must be a table of numbers: {error}.") from None
    if array.ndim != 2 or len(array) != count or width not in (None, array.shape[1]):
        raise FewaskError(
            f"`{name}` has the shape {array.shape}, but needs ({count}, {width or 'any'}): a row an item."
        )
    return array


def _checked_ids(given: Iterable[object], count: int) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise FewaskError(f"`ids` is a list with one id an item, not {given!r}.")
    rows: dict[str, int] = {}
    for row, id in enumerate(given):
        if not isinstance(id, (str, int, np.integer)) or not str(id).strip() or "\0" in str(id):
            raise FewaskError(f"Item {row} has the id {id!r}. Give each item an id, as text or a whole number.")
        if (other := rows.setdefault(str(id), row)) != row:
            raise FewaskError(f"Items {other} and {row} have the same id {str(id)!r}. Give each item its own.")
    _check_count("ids", len(rows), count)
    return list(rows)


def _check_count(what: str, found: int, count: int) -> None:
    if found != count:
        raise FewaskError(f"There are {found:,} {what} for {count:,} items. Give one for each item.")
