"""Items that are too many to read at once: a folder of Parquet or .npy files, or one large such file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.formats.arrays import read_array
from fewask.formats.folders import natural_order
from fewask.formats.parquet import measured_groups, opened_parquet, table_of_arrow
from fewask.formats.table import Table

SUFFIXES = (".parquet", ".pq", ".npy")
SHARD_ROWS = 1 << 16
RUN_BYTES = 1 << 26
"""About how much of a shard is in memory at a time."""


@dataclass(frozen=True)
class Shard:
    """Rows of one file that can be read without the others. `groups` are its row groups, in a Parquet file."""

    path: Path
    rows: range
    row_bytes: int
    groups: range | None = None

    @property
    def stamp(self) -> str:
        """It differs once the shard may hold something else."""
        status = self.path.stat()
        return f"{self.path} {self.rows} {status.st_size} {status.st_mtime_ns}"

    def arrays(self, most: int = SHARD_ROWS) -> Iterator[Array]:
        """The rows of a .npy file, at most `most` at a time. An infinite number is refused."""
        step = self._step(most)
        for start in self.rows[::step]:
            block = np.array(read_array(self.path)[start : min(start + step, self.rows.stop)])
            if block.dtype.kind == "f" and (infinite := np.isinf(block)).any():
                row, column = np.argwhere(infinite)[0]
                raise FewaskError(
                    f"{self.path}: row {start + row}, column {column} is infinite. Give a number, or NaN for missing."
                )
            yield block

    def tables(self, most: int = SHARD_ROWS, columns: list[str] | None = None) -> Iterator[Table]:
        """The rows of a Parquet file, at most `most` at a time, however large its row groups are."""
        start = self.rows.start
        with opened_parquet(self.path) as file:
            for batch in file.iter_batches(self._step(most), self.groups, columns, use_threads=False):
                yield table_of_arrow(pa.Table.from_batches([batch]), self.path, start)
                start += len(batch)

    def _step(self, most: int) -> int:
        return max(1, min(most, RUN_BYTES // max(1, self.row_bytes)))


def find_shards(path: Path) -> list[Shard]:
    """In the natural order of the files' names. None for any other path, or for a file that is small."""
    files = _files_in(path) if path.is_dir() else [path] if path.suffix.lower() in SUFFIXES and path.is_file() else []
    if len({file.suffix.lower() == ".npy" for file in files}) > 1:
        raise FewaskError(f"The folder {path} holds both Parquet and .npy files. Keep one kind in it.")
    shards = [shard for file in files for shard in _shards_of(file.resolve())]
    if not path.is_dir() and sum(len(shard.rows) * shard.row_bytes for shard in shards) < limits.LARGE_BYTES:
        return []
    if files and not shards:
        raise FewaskError(f"The files in {path} have no rows of data.")
    if odd := [shard for shard in shards if shard.groups is None and _width(shard) != _width(shards[0])][:1]:
        raise FewaskError(
            f"{odd[0].path} has {_width(odd[0])} columns, but {shards[0].path} has {_width(shards[0])}. "
            "Give the same columns in every file."
        )
    return shards


def _width(shard: Shard) -> int:
    return int(read_array(shard.path).shape[1])


def _files_in(folder: Path) -> list[Path]:
    """Spark and others keep notes beside the shards, under names that start with `_` or `.`."""
    names = [file.relative_to(folder) for file in folder.rglob("*") if file.suffix and file.is_file()]
    shown = [name.as_posix() for name in names if not any(part.startswith((".", "_")) for part in name.parts)]
    ours = sorted((name for name in shown if name.lower().endswith(SUFFIXES)), key=natural_order)
    others = [name for name in shown if not name.lower().endswith((*SUFFIXES, ".md", ".json"))]
    return [folder / name for name in ours] if len(ours) >= len(others) else []


def _shards_of(path: Path) -> Iterator[Shard]:
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        rows = range(len(array))
        yield from (Shard(path, rows[start : start + SHARD_ROWS], array[:1].nbytes) for start in rows[::SHARD_ROWS])
        return
    groups = measured_groups(path, whole=False)
    first = start = stop = size = 0
    for number, (count, unpacked) in enumerate(groups):
        stop, size = stop + count, size + unpacked
        if stop - start >= SHARD_ROWS or (number + 1 == len(groups) and stop > start):
            yield Shard(path, range(start, stop), -(-size // (stop - start)), range(first, number + 1))
            first, start, size = number + 1, stop, 0
