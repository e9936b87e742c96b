"""Runs of rows in each format of item: cutting, joining, blanking and storing them."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, State
from fewask.store.packing import array_json, json_array

Format = Literal["array", "sparse", "frame", "texts", "images"]
BLOCK_BYTES = 1 << 18
BLOCK_ROWS = 4096
COLUMN_BYTES = 4096
"""A wide frame's blocks are larger, since each of their columns has a fixed cost."""


def count(block: Any) -> int:
    return int(block.shape[0]) if hasattr(block, "shape") else len(block)


def cut(format: Format, items: Any) -> Iterator[slice]:
    """Slices of about `BLOCK_BYTES`, so that one item can be read without the rest."""
    total = count(items)
    if format in ("array", "frame"):
        size = items.nbytes if format == "array" else int(items.memory_usage(deep=True, index=False).sum())
        wanted = max(BLOCK_BYTES, COLUMN_BYTES * items.shape[1] * (format == "frame"))
        step = min(BLOCK_ROWS, max(1, wanted * total // max(1, size)))
        return (slice(start, min(start + step, total)) for start in range(0, total, step))
    sizes = np.diff(items.indptr) * 12 if format == "sparse" else np.array([len(item or "") for item in items])
    before = np.cumsum(np.maximum(sizes, BLOCK_BYTES // BLOCK_ROWS), dtype=np.int64) // BLOCK_BYTES
    edges = [0, *(np.flatnonzero(np.diff(before)) + 1).tolist(), total]
    return (slice(start, stop) for start, stop in pairwise(edges))


def join(format: Format, parts: Iterator[Any], total: int) -> Any:
    """The parts, of `total` rows in all, one under another. An array's are not all held at once."""
    if format == "frame":
        from fewask.store import frames

        return frames.join(list(parts))
    first = next(parts)
    if count(first) == total:
        return first
    if format == "sparse":
        return sparse.vstack([first, *parts], format="csr")
    if format != "array":
        return list(chain(first, *parts))
    joined, start = np.zeros((total, *first.shape[1:]), first.dtype), 0
    for part in chain([first], parts):
        joined = joined.astype(np.result_type(joined, part), copy=False)
        joined[start : start + len(part)] = part
        start += len(part)
    return joined


def blanked(format: Format, block: Any, rows: Array) -> Any:
    """A copy of the block, in which nothing is left of these rows."""
    if format == "frame":
        from fewask.store import frames

        return frames.blanked(block, rows)
    block = block.copy()
    if format == "array":
        block[rows] = np.nan if block.dtype.kind == "f" else 0
    elif format == "sparse":
        for row in rows:
            block.data[block.indptr[row] : block.indptr[row + 1]] = 0
        block.eliminate_zeros()
    else:
        for row in rows:
            block[row] = "" if format == "texts" else None
    return block


def to_states(format: Format, items: Any, cuts: list[slice]) -> Iterator[State]:
    if format == "frame":
        from fewask.store import frames

        return frames.to_states(items, cuts)
    return (_to_state(format, items[cut]) for cut in cuts)


def _to_state(format: Format, block: Any) -> State:
    if format == "sparse":
        return {"data": block.data, "indices": block.indices, "indptr": block.indptr, "shape": np.array(block.shape)}
    return {"values": block if format == "array" else json_array(block)}


def from_state(format: Format, state: State) -> Any:
    if format == "frame":
        from fewask.store import frames

        return frames.from_state(state)
    if format == "sparse":
        return sparse.csr_array((state["data"], state["indices"], state["indptr"]), tuple(state["shape"]))
    return state["values"] if format == "array" else array_json(state["values"])
