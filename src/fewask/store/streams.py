"""Anything with a row for each item, kept as blocks in the `blocks` table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import take_items
from fewask.store import blocks
from fewask.store.blocks import Format
from fewask.store.database import Database
from fewask.store.packing import UNREADABLE, pack, unpack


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
        return self._database.value("SELECT format FROM blocks WHERE stream = ? AND start = 0", self._name)

    def append(self, format: Format, rows: Any) -> None:
        first = len(self)
        if self._database.path is None:
            self._put(first, format, rows)
            return
        for part in blocks.cut(format, rows):
            self._put(first + part.start, format, rows.iloc[part] if format == "frame" else rows[part])

    def read(self, rows: Array) -> Any:
        """These rows, in this order. Only the blocks that hold them are read."""
        if not len(rows):
            return take_items(self._get(0), rows)
        rising = bool((rows[1:] > rows[:-1]).all())
        wanted, places = (rows, None) if rising else np.unique(rows, return_inverse=True)
        joined = blocks.join(self.format, self._parts(wanted), len(wanted))
        return joined if places is None else blocks.join(self.format, iter([take_items(joined, places)]), len(rows))

    def blank(self, rows: Array) -> None:
        """Wipe these sorted rows."""
        for start, within in self._split(rows):
            self._put(start, self.format, blocks.blanked(self.format, self._get(start), within))

    def _parts(self, rows: Array) -> Iterator[Any]:
        for start, within in self._split(rows):
            block = self._get(start)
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
            return blocks.from_state(format, unpack(data))
        except UNREADABLE:
            raise self._database.damaged(f"its {self._name} from row {start} on cannot be read") from None

    def _put(self, start: int, format: Format, block: Any) -> None:
        data = None if self._database.path is None else pack(blocks.to_state(format, block))
        row = (self._name, start, start + blocks.count(block), format, data)
        self._database.run("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", *row)
        if data is None:
            self._held[start] = block
