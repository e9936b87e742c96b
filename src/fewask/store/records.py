"""Small named values that last, and large ones that can be rebuilt."""

import json
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

from fewask.core.arrays import State
from fewask.core.errors import FewaskError
from fewask.store.database import Database, StoreError
from fewask.store.packing import UNREADABLE, pack, unpack


class Records(MutableMapping[str, Any]):
    """A dict from names to plain JSON, kept in a table. Each read gives a fresh copy, so assign to change one."""

    def __init__(self, database: Database, table: str) -> None:
        self._database, self._table = database, table

    def __getitem__(self, name: str) -> Any:
        text = self._database.value(f"SELECT value FROM {self._table} WHERE name = ?", name)
        if text is None:
            raise KeyError(name)
        try:
            return json.loads(text)
        except ValueError:
            raise self._database.damaged(f"{name!r} in the {self._table}") from None

    def __setitem__(self, name: str, value: Any) -> None:
        try:
            text = json.dumps(value)
        except (TypeError, ValueError) as error:
            raise FewaskError(f"The record {name!r} must be plain JSON: {error}.") from None
        with self._database.transaction():
            self._database.run(f"REPLACE INTO {self._table} VALUES (?, ?)", name, text)

    def __delitem__(self, name: str) -> None:
        with self._database.transaction():
            if name not in self:
                raise KeyError(name)
            self._database.run(f"DELETE FROM {self._table} WHERE name = ?", name)

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._database.run(f"SELECT name FROM {self._table}"))

    def __len__(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM {self._table}"))


class Caches:
    """Named states that belong to one revision of the project. None is ever needed.

    One that is damaged, or was made by another version of fewask, counts as absent. One that cannot be written,
    because the disk is full or the project has been edited since, is dropped.
    """

    def __init__(self, database: Database, revision: int) -> None:
        self._database, self._revision = database, revision
        self.durable = database.path is not None
        self._written: dict[str, int] = {}

    def names(self, prefix: str) -> list[str]:
        return [name for (name,) in self._database.run("SELECT name FROM caches") if name.startswith(prefix)]

    def has(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM caches WHERE name = ? AND version = ?", name, _version()))

    def get(self, name: str) -> State | None:
        with suppress(*UNREADABLE), self._database.transaction(write=False):
            data = self._database.value("SELECT data FROM caches WHERE name = ? AND version = ?", name, _version())
            return unpack(data) if data and self._is_current() else None
        return None

    def put(self, name: str, state: State, *, compress: bool = False, drop: list[str] | None = None) -> None:
        """Keep a state, unless it is as it was. The caches named in `drop` go in the same step."""
        data = pack(state, compress)
        if self._written.get(name) == hash(data):
            return
        with suppress(StoreError):
            with self._database.transaction(durable=False):
                if self._is_current():
                    self._database.run_many("DELETE FROM caches WHERE name = ?", zip(drop or ()))
                    self._database.run("REPLACE INTO caches VALUES (?, ?, ?)", name, _version(), data)
            self._written = {k: v for k, v in self._written.items() if k not in (drop or ())} | {name: hash(data)}

    def _is_current(self) -> bool:
        return Records(self._database, "settings")["revision"] == self._revision


@cache
def _version() -> str:
    return metadata.version("fewask")
