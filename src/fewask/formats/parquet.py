"""Parquet files, in and out."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fewask.core.errors import FewaskError
from fewask.formats.table import Table, from_arrow, typed_column


def read_parquet(path: Path) -> Table:
    """Columns keep their types. A struct's fields become columns such as `meta.id`."""
    try:
        with path.open("rb") as file:
            stored = parquet.ParquetFile(file).read().flatten()
    except (pa.ArrowException, OSError) as error:
        raise FewaskError(f"Cannot read {path} as Parquet: {error}. Write it again.") from None
    columns, notes = {}, []
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        kind = column.type
        if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            notes.append(f"The column {name!r} holds raw bytes, and is left out.")
        elif pa.types.is_integer(kind) and kind != pa.uint64():
            columns[name] = from_arrow(column.cast(pa.int64()))
        elif pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            columns[name] = from_arrow(column)
        else:
            columns[name] = typed_column(column.to_pylist())
    return Table(pd.DataFrame(columns, pd.RangeIndex(1, stored.num_rows + 1)), path, notes=notes)


def write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """A row group for each frame."""
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))
