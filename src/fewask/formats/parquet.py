"""Parquet files, in and out."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
def opened_parquet(path: Path, **settings: Any) -> Iterator[parquet.ParquetFile]:
    """It reads through a small buffer, so that no row group has to fit in memory."""
    try:
        with pa.OSFile(str(path)) as file:
            yield parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False, **settings)
    except (pa.ArrowException, OSError) as error:
        raise FewaskError(f"Cannot read {path} as Parquet: {error}. Write it again.") from None


def read_parquet(path: Path) -> Table:
    measured_groups(path, whole=True)
    with opened_parquet(path) as file:
        stored = file.read()
    return table_of_arrow(stored, path)


def measured_groups(path: Path, whole: bool) -> list[tuple[int, int]]:
    """Each row group's rows, and about its bytes in memory. A file that unpacks too far is refused on the way."""
    packed, groups, total = path.stat().st_size, [], 0
    with (
        opened_parquet(path) as file,
        opened_parquet(path, metadata=(about := file.metadata), read_dictionary=range(about.num_columns)) as coded,
    ):
        for group in range(about.num_row_groups):
            before = total
            for column in range(about.num_columns):
                for size in _growing_size(file, coded, group, column):
                    limits.check_expansion(path, packed, total + size, whole)
                total += size
            groups.append((about.row_group(group).num_rows, total - before))
    return groups


def _growing_size(file: parquet.ParquetFile, coded: parquet.ParquetFile, group: int, column: int) -> Iterator[int]:
    """Ever closer lower bounds on the bytes of one column in one row group. `coded` reads texts as dictionaries.

    The file's notes count a repeated value once. So each value counts for at least 4, and texts that may be stored
    as repeats are measured: by their codes where Arrow can, and else a few rows at a time.
    """
    chunk, kind = file.metadata.row_group(group).column(column), file.schema.column(column)
    noted, size = chunk.total_uncompressed_size, max(4, kind.length) * chunk.num_values
    yield max(noted, size)
    encodings = " ".join(chunk.encodings)
    if kind.physical_type != "BYTE_ARRAY" or not ("DICTIONARY" in encodings or "DELTA_BYTE_ARRAY" in encodings):
        return
    has_codes = "DELTA" not in encodings and kind.logical_type.type in ("STRING", "ENUM", "NONE")
    reader, rows = (coded, 4096) if has_codes else (file, max(16, limits.HARMLESS_BYTES // max(1, noted, 1 << 16)))
    known = 0
    for batch in reader.iter_batches(rows, [group], [chunk.path_in_schema], use_threads=False):
        cells = batch.column(0)
        while cells.type.num_fields:  # the one leaf of lists and structs
            cells = cells.field(0) if pa.types.is_struct(cells.type) else cells.flatten()
        if pa.types.is_dictionary(cells.type):
            if 0 < known < len(cells.dictionary):  # the writer gave up on repeats, so the notes count the rest
                return
            known = len(cells.dictionary)
            size += pc.sum(pc.binary_length(cells.dictionary).take(cells.indices), min_count=0).as_py()
        else:
            size += cells.nbytes
        yield max(noted, size)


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
    """A row group for each frame. One is written while the next is made."""
    frames = iter(frames)
    first = pa.Table.from_pandas(next(frames), preserve_index=False, nthreads=1)
    with parquet.ParquetWriter(path, first.schema) as writer, ThreadPoolExecutor(1) as thread:
        writing = thread.submit(writer.write_table, first)
        for frame in frames:  # column by column, which spares them the notes on pandas' types
            columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
            writing.result()
            writing = thread.submit(writer.write_table, pa.Table.from_arrays(columns, schema=first.schema))
        writing.result()


def _vectors(column: pa.ChunkedArray) -> Any:
    if not hasattr(column.type, "value_field") or not pa.types.is_floating(column.type.value_type) or column.null_count:
        return None
    least, most = pc.min_max(pc.list_value_length(column)).as_py().values()
    if least != most or (least or 0) < LEAST_VECTOR:
        return None
    return np.fromiter(pc.list_flatten(column).to_numpy().reshape(len(column), least), object, len(column))
