"""Blocks of a DataFrame, as Arrow. Column names are kept as text, and the index is not kept."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from fewask.core.arrays import Array, State
from fewask.core.errors import FewaskError
from fewask.store.packing import array_json, json_array

_ONE_TYPE = ("string", "bytes", "date", "time", "decimal", "empty")


def to_states(frame: pd.DataFrame, cuts: Iterable[slice]) -> Iterator[State]:
    """A state for each run of rows. The frame is converted once, since that costs by the column."""
    table, about = _to_arrow(frame)
    for cut in cuts:
        rows, sink = np.arange(*cut.indices(len(frame))), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(_taken(table, rows))
        yield {"about": json_array(about | {"rows": len(rows)}), "arrow": np.frombuffer(sink.getvalue(), np.uint8)}


def from_state(state: State) -> pd.DataFrame:
    return _from_arrow(pa.ipc.open_stream(state["arrow"].tobytes()).read_all(), array_json(state["about"]))


def write_file(block: pd.DataFrame | list[str | None], file: BinaryIO) -> None:
    """An uncompressed Arrow file, so that `read_file` can pick rows out of it. A list is its only column."""
    table, about = _to_arrow(pd.DataFrame({"": block}, dtype=object) if isinstance(block, list) else block)
    table = table.replace_schema_metadata((table.schema.metadata or {}) | {b"fewask": json.dumps(about)})
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(_taken(table, np.arange(len(block))))


def read_file(path: Path, rows: Array, listed: bool) -> Any:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
        about = json.loads(table.schema.metadata[b"fewask"]) | {"rows": len(rows)}
        table = _taken(table, rows)
    return table.column(0).to_pylist() if listed else _from_arrow(table, about)


def _to_arrow(frame: pd.DataFrame) -> tuple[pa.Table, dict[str, Any]]:
    """Columns that mix types, such as a spreadsheet's numbers and notes, go cell by cell as JSON."""
    columns, mixed, categorical = {}, [], []
    for position, (_, column) in enumerate(frame.reset_index(drop=True).items()):
        if isinstance(column.dtype, pd.CategoricalDtype):  # the list of categories would outlive an erased row
            column = column.astype(object)
            categorical.append(position)
        elif isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        if column.dtype == object and pd.api.types.infer_dtype(column) not in _ONE_TYPE:
            column = pd.Series([json.dumps(cell, default=_plain) for cell in column], dtype=object)
            mixed.append(position)
        columns[str(position)] = column
    try:
        table = pa.Table.from_pandas(pd.DataFrame(columns, copy=False), preserve_index=False, nthreads=1)
    except (pa.ArrowException, UnicodeError) as error:
        raise FewaskError(f"The table cannot be stored ({error}). Give that column as numbers or text.") from None
    about = {"rows": len(frame), "names": list(map(str, frame.columns)), "mixed": mixed, "categorical": categorical}
    return table.combine_chunks(), about


def _taken(table: pa.Table, rows: Array) -> pa.Table:
    """Never a slice, which Arrow pads with its neighbours' bytes, and those may be erased later."""
    return table.take(rows) if table.num_columns else table


def _from_arrow(table: pa.Table, about: dict[str, Any]) -> pd.DataFrame:
    if not about["names"]:
        return pd.DataFrame(index=range(about["rows"]))
    frame = table.to_pandas(use_threads=False)
    for name in map(str, about["mixed"]):
        frame[name] = pd.Series([json.loads(cell) for cell in frame[name]], dtype=object)
    return _cast(frame, map(str, about["categorical"]), "category").set_axis(about["names"], axis=1)


def _cast(frame: pd.DataFrame, names: Iterable[str], dtype: Any) -> pd.DataFrame:
    """`astype` takes the whole frame apart by column, even if it has none to change."""
    dtypes = dict.fromkeys(names, dtype)
    return frame.astype(dtypes) if dtypes else frame


def join(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The parts one under another, matched by column name. A column that a part lacks is empty there."""
    if len(parts) == 1:
        return parts[0].reset_index(drop=True)
    if any(not part.columns.equals(parts[0].columns) for part in parts):  # whole numbers must not turn into floats
        parts = [_cast(part, part.select_dtypes("integer"), object) for part in parts]
    return _cast(pd.concat(parts, ignore_index=True), parts[0].select_dtypes("category"), "category")


def blanked(frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """The cells of these rows become missing, or 0 in a column that cannot hold a missing value."""
    frame, hit = frame.copy(), np.isin(np.arange(len(frame)), rows)
    for position, (_, column) in enumerate(list(frame.items())):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
            column = column.mask(hit, column.dtype.type(0))
        elif isinstance(column.dtype, pd.CategoricalDtype):
            column = column.mask(hit).cat.remove_unused_categories()
        else:
            column = column.mask(hit)
        frame.isetitem(position, column)
    return frame


def _plain(cell: Any) -> Any:
    if cell is pd.NA or cell is pd.NaT:
        return None
    return cell.tolist() if isinstance(cell, np.ndarray | np.number | np.bool_) else str(cell)
