"""A table as a person saved it, whatever the format."""

import datetime
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewask.core import limits
from fewask.core.errors import FewaskError, unknown_name

TEXT = pd.StringDtype("pyarrow")
CELLS = 200_000_000


@dataclass(frozen=True)
class Table:
    """frame: the cells as typed, with NA where empty; its index holds each row's number in the file.

    unit: what those numbers count. notes: what the reader assumed or left out, for the user to see.
    decimal: the decimal mark that the file's separator suggests.
    """

    frame: pd.DataFrame
    path: Path
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    decimal: str = "."

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): name for name in self.frame.columns[::-1]}

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its letter case and spacing."""
        return name if name in self.frame.columns else self._by_key.get(name_key(name))

    def column(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        if (found := self.find(name)) is None:
            raise FewaskError(f"{self.path}: {unknown_name('column', name, self.frame.columns)}")
        return found

    def texts(self, column: str) -> pd.Series:
        """A column as text, with "" where empty."""
        return as_texts(self.frame[column])

    def place(self, position: int) -> str:
        """Where a row is in the file."""
        return f"{self.path}, {self.unit} {self.frame.index[position]}"

    def error(self, position: int, problem: object) -> FewaskError:
        """The error for one row."""
        return FewaskError(f"{self.place(position)}: {problem}")


def check_cells(rows: int, columns: int, source: object) -> None:
    """Refuse a ragged table that would be too large once its empty cells are filled in."""
    limits.check_limit(f"Cells in {source} ({rows:,} rows by {columns:,} columns)", rows * columns, CELLS)


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def holds_lists(column: pd.Series) -> bool:
    """Whether the cells are lists, as in JSON and Parquet files."""
    return column.dtype == object and isinstance(next(iter(column.dropna()), None), list | np.ndarray)


def as_text(value: Any) -> str:
    """One cell as a person would type it."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if pd.isna(value):
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).removesuffix(".0")


def as_texts(column: pd.Series) -> pd.Series:
    """A column as text, with "" where empty."""
    if not isinstance(column.dtype, pd.StringDtype) and column.dtype.kind not in "iu":
        column = column.astype(object).map(as_text)
    return column.astype(TEXT).fillna("")


def typed_column(cells: Sequence[Any]) -> Any:
    """Python values as one column: of their type if they share one, else as text. Empty text is NA."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {list} or kinds == {list, str}:
        lists = [cell if isinstance(cell, list) else [cell] if cell else None for cell in cells]
        if not {type(value) for cell in lists for value in cell or ()} <= {int, float}:
            lists = [cell and [as_text(value) for value in cell] for cell in lists]
        return pd.Series(lists, dtype=object).array
    if kinds in ({bool}, {float}, {int, float}, {datetime.datetime}, {int}):
        try:
            return from_arrow(pa.array(cells))
        except (OverflowError, pa.ArrowInvalid):  # whole numbers past 64 bits
            pass
    texts = cells if kinds == {str} else map(as_text, cells)
    return pd.array([text or None for text in texts], dtype=TEXT)


def from_arrow(column: pa.Array | pa.ChunkedArray) -> Any:
    """An Arrow column of plain values for pandas. Whole numbers stay whole beside missing ones."""
    kinds = {pa.string(): TEXT, pa.large_string(): TEXT, pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return column.to_pandas(types_mapper=kinds.get, date_as_object=False).array


def frame_of_records(records: Sequence[Mapping[str, Any]], numbers: Sequence[int], source: object) -> pd.DataFrame:
    """A row a record. A nested record's fields become columns such as `meta.id`."""
    columns = _columns(records, source)
    nested = {name: cells for name, cells in columns.items() if dict in set(map(type, cells))}
    for name, cells in nested.items():
        inner = _columns([cell if isinstance(cell, dict) else {} for cell in cells], source)
        columns |= {f"{name}.{key}": part for key, part in inner.items()}
        columns[name] = [None if isinstance(cell, dict) else cell for cell in cells]
        if columns[name].count(None) == len(cells):
            del columns[name]
    return pd.DataFrame({name: typed_column(cells) for name, cells in columns.items()}, numbers)


def _columns(records: Sequence[Mapping[str, Any]], source: object) -> dict[str, list[Any]]:
    names = dict.fromkeys(chain.from_iterable(records))
    check_cells(len(records), len(names), source)
    return {name: [record.get(name) for record in records] for name in names}
