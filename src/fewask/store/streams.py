"""Anything with a row for each item, kept as blocks in the `blocks` table, or outside and only named there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import take_items
from fewask.store import blocks
from fewask.store.blocks import Format
from fewask.store.database import Database, StoreError
from fewask.store.outside import Outside
from fewask.store.packing import UNREADABLE, pack, unpack


@dataclass(frozen=True)
class Piece:
    """Some rows, ready to go to another process: those that lie outside as their file and places, others whole."""

    format: Format
    count: int
    parts: Iterable[Any]

    def read(self) -> Any:
        read = (part[0].take(part[1]) if isinstance(part, tuple) else part for part in self.parts)
        return blocks.join(self.format, read, self.count)


class Stream:
    """Rows that are read block by block. A project in memory holds each part as it was given, uncopied."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name
        self._held: dict[int, Any] = {}

    def __len__(self) -> int:
        last = "SELECT stop FROM blocks WHERE stream = ? ORDER BY start DESC LIMIT 1"
        return int(self._database.value(last, self._name) or 0)

    @property
    def format(self) -> Format:
        return self._database.value("SELECT format FROM blocks WHERE stream = ? LIMIT 1", self._name)

    def append(self, format: Format, rows: Any) -> None:
        first = len(self)
        if self._database.path is None:
            self._put(first, format, rows)
        elif format == "array" and (file := Outside.behind(rows)):
            self.attach(file, first)
        else:
            self._put(first, format, rows, blocks.cut(format, rows))

    def attach(self, file: Outside, start: int) -> None:
        """Name a block that stays outside."""
        self._name_block(start, start + file.count, file.format, file.to_json(self._database.home))

    def read(self, rows: Array) -> Any:
        """These rows, in this order. Only the blocks that hold them are read."""
        rising = bool((rows[1:] > rows[:-1]).all())
        wanted, places = (rows, None) if rising else np.unique(rows, return_inverse=True)
        joined = Piece(self.format, len(wanted), self._parts(wanted)).read()
        return joined if places is None else blocks.join(self.format, iter([take_items(joined, places)]), len(rows))

    def holds(self, rows: Array) -> Array:
        """Which of these rows it has. A stream of vectors has none for items that were added without."""
        spans = self._database.run("SELECT start, stop FROM blocks WHERE stream = ? ORDER BY start", self._name)
        return np.searchsorted(np.ravel(spans), rows, "right") % 2 == 1

    def piece(self, rows: Array) -> Piece:
        """These sorted rows. What lies outside is not read yet."""
        return Piece(self.format, len(rows), list(self._parts(rows)))

    def blank(self, rows: Array) -> None:
        """Wipe these sorted rows."""
        for start, within in self._split(rows):
            if isinstance(block := self._get(start), Outside):
                self.attach(block.blanked(within), start)
            else:
                self._put(start, self.format, blocks.blanked(self.format, block, within))

    def relocate(self, folder: Path) -> int | None:
        """Read those of the user's files that are in this folder from there. Gives how many, or `None` of none."""
        rows = self._database.run(
            "SELECT start, data FROM blocks WHERE stream = ? AND typeof(data) = 'text'", self._name
        )
        files = {start: Outside.from_json(data, self._database.home) for start, data in rows}
        users = {start: replace(file, path=folder / file.path.name) for start, file in files.items() if file.stamp}
        found = {start: file.verified() for start, file in users.items() if file.path.is_file()}
        for start, file in found.items():
            self.attach(file, start)
        return len(found) if users else None

    def _parts(self, rows: Array) -> Iterator[Any]:
        for start, within in self._split(rows) if len(rows) else [(0, rows)]:
            if isinstance(block := self._get(start), Outside):
                yield block, within
            else:
                yield block if len(within) == blocks.count(block) else take_items(block, within)

    def _split(self, rows: Array) -> Iterator[tuple[int, Array]]:
        """For sorted rows: the start of each block that holds some, and their places in it."""
        holder = "SELECT start, stop FROM blocks WHERE stream = ? AND start <= ? ORDER BY start DESC LIMIT 1"
        while len(rows):
            found = self._database.run(holder, self._name, int(rows[0]))
            if not found or rows[0] >= found[0][1]:
                raise self._database.damaged(f"row {rows[0]} of its {self._name} is missing")
            start, stop = found[0]
            inside = np.searchsorted(rows, stop)
            yield start, rows[:inside] - start
            rows = rows[inside:]

    def _get(self, start: int) -> Any:
        if self._database.path is None:
            return self._held[start]
        query = "SELECT format, data FROM blocks WHERE stream = ? AND start = ?"
        format, data = self._database.run(query, self._name, start)[0]
        try:
            if not isinstance(data, str):
                return blocks.from_state(format, unpack(data))
            stored = Outside.from_json(data, self._database.home)
        except (*UNREADABLE, TypeError):
            raise self._database.damaged(f"its {self._name} from row {start} on cannot be read") from None
        if (file := stored.verified()) != stored:  # copied or touched: spare later calls the checksum
            with suppress(StoreError):
                update = "UPDATE blocks SET data = ? WHERE stream = ? AND start = ? AND data = ?"
                self._database.run(update, file.to_json(self._database.home), self._name, start, data)
        return file

    def _put(self, start: int, format: Format, rows: Any, cuts: Iterable[slice] = ()) -> None:
        """As one block, or as one for each of the `cuts`."""
        cuts = list(cuts) or [slice(0, blocks.count(rows))]
        packed = [None] if self._database.path is None else map(pack, blocks.to_states(format, rows, cuts))
        for cut, data in zip(cuts, packed, strict=True):
            self._name_block(start + cut.start, start + cut.stop, format, data)
        if self._database.path is None:
            self._held[start] = rows

    def _name_block(self, start: int, stop: int, format: Format, data: bytes | str | None) -> None:
        self._database.run("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", self._name, start, stop, format, data)
