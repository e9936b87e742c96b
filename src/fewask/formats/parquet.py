"""Parquet files, in and out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from fewask.core import limits
from fewask.core.errors import FewaskError
from fewask.formats.table import TEXT, Table, from_arrow, typed_column

_PLAIN = (pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date, pa.types.is_boolean)
LEAST_VECTOR = 16
"""Lists of so many floats, in every row alike, stay rows of one matrix and never become Python lists."""


@contextmanager
def opened_parquet(path: Path) -> Iterator[parquet.ParquetFile]:
    """It reads through a small buffer, so that no row group has to fit in memory."""
    try:
        with pa.OSFile(str(path)) as file:
            yield parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise FewaskError(f"Cannot read {path} as Parquet: {error}. Write it again.") from None


def read_parquet(path: Path) -> Table:
    with opened_parquet(path) as file:
        size = sum(unpacked_bytes(file.metadata.row_group(number)) for number in range(file.num_row_groups))
        limits.check_expansion(path, path.stat().st_size, size)
        stored = file.read()
    return table_of_arrow(stored, path)


def unpacked_bytes(group: parquet.RowGroupMetaData) -> int:
    """A column of few distinct values takes far less in the file than in memory, so each value counts for 4."""
    columns = map(group.column, range(group.num_columns))
    return sum(max(column.total_uncompressed_size, 4 * column.num_values) for column in columns)


def table_of_arrow(stored: pa.Table, path: Path, above: int = 0) -> Table:
    """Columns keep their types. A struct's fields become columns such as `meta.id`. `above` rows come before these."""
    stored, columns, notes = stored.flatten(), {}, []
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        kind = column.type
        if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            notes.append(f"The column {name!r} holds raw bytes, and is left out.")
        elif pa.types.is_integer(kind) and kind != pa.uint64():
            columns[name] = from_arrow(column.cast(pa.int64()))
        elif any(is_kind(kind) for is_kind in _PLAIN):
            columns[name] = from_arrow(column)
        elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
            columns[name] = pd.array(pc.if_else(pc.equal(column, ""), None, column), dtype=TEXT)
        else:
            vectors = _vectors(column)
            columns[name] = typed_column(column.to_pylist()) if vectors is None else vectors
    return Table(pd.DataFrame(columns, pd.RangeIndex(above + 1, above + stored.num_rows + 1)), path, notes=notes)


def write_parquet(frames: Iterable[pd.DataFrame], path: Path | BinaryIO) -> None:
    """A row group for each frame."""
    frames = iter(frames)
    first = pa.Table.from_pandas(next(frames), preserve_index=False, nthreads=1)
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:  # column by column, which spares them the notes on pandas' types
            columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
            writer.write_table(pa.Table.from_arrays(columns, schema=first.schema))


def _vectors(column: pa.ChunkedArray) -> Any:
    if not hasattr(column.type, "value_field") or not pa.types.is_floating(column.type.value_type) or column.null_count:
        return None
    least, most = pc.min_max(pc.list_value_length(column)).as_py().values()
    if least != most or (least or 0) < LEAST_VECTOR:
        return None
    return np.fromiter(pc.list_flatten(column).to_numpy().reshape(len(column), least), object, len(column))
