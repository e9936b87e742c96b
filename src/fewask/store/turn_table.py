"""Turns as rows. In the file a label is its stable id; in a `Turn` it is its position among today's labels."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fewask.core.log import Turn
from fewask.core.turns import Reply
from fewask.store.database import Database


class TurnTable:
    """The log, seen through one set of labels. Answers about labels that are gone stay in the file, unseen."""

    def __init__(self, database: Database, ids: Sequence[int]) -> None:
        self._database, self._ids = database, [str(id) for id in ids]
        self._positions = {id: position for position, id in enumerate(self._ids)}

    def end(self) -> int:
        """The position of the next turn."""
        return int(self._database.value("SELECT coalesce(max(position) + 1, 0) FROM turns"))

    def position(self, key: object) -> int | None:
        """Where the turn with this key is, if there is one."""
        return self._database.value("SELECT position FROM turns WHERE key = ?", key) if isinstance(key, str) else None

    def unseen(self, replies: Iterable[Reply]) -> Iterator[Reply]:
        """The replies whose keys are neither in the log nor on a reply before them."""
        keys: set[str | None] = set()
        for reply in replies:
            if not isinstance(reply.key, str):
                yield reply
            elif reply.key not in keys and self.position(reply.key) is None:
                keys.add(reply.key)
                yield reply

    def append(self, turns: Iterable[Turn]) -> None:
        rows = ((position, *self._row(turn)) for position, turn in enumerate(turns, self.end()))
        self._database.run_many(f"INSERT INTO turns VALUES ({', '.join('?' * 15)})", rows)

    def read(self, start: int, stop: int) -> list[Turn]:
        rows = self._database.run("SELECT * FROM turns WHERE position >= ? AND position < ? ORDER BY 1", start, stop)
        if len(rows) != stop - start:
            raise self._database.damaged("answers are missing from its log")
        try:
            return [self._turn(*row[1:]) for row in rows]
        except (AttributeError, TypeError, ValueError):
            raise self._database.damaged("an answer cannot be read") from None

    def blank_erased(self) -> None:
        """Empty the turns about erased items. Who took them, when and at what cost stays."""
        self._database.run(
            "UPDATE turns SET yes = '', no = '', skipped = '', withdrawn = '', why = '', key = NULL, extra = NULL "
            "WHERE item IN erased"
        )

    def _row(self, turn: Turn) -> tuple[Any, ...]:
        cells: dict[bool | None, list[str]] = {True: [], False: [], None: []}
        for label, value in turn.values.items():
            cells[value].append(self._ids[label])
        withdrawn = [self._ids[label] for label in turn.withdrawn]
        extra = None if turn.extra is None else json.dumps(dict(turn.extra))
        notes = (turn.undoes, turn.at, turn.seconds, turn.why, turn.decisions, turn.carried, turn.key, extra)
        return (turn.item, turn.by, *map(" ".join, (*cells.values(), withdrawn)), *notes)

    def _turn(self, item: int, by: str | None, yes: str, no: str, skipped: str, withdrawn: str, *notes: Any) -> Turn:
        undoes, at, seconds, why, decisions, carried, key, extra = notes
        where = self._positions
        cells = ((yes, True), (no, False), (skipped, None))
        values = {where[id]: value for ids, value in cells if ids for id in ids.split() if id in where}
        gone = tuple(where[id] for id in withdrawn.split() if id in where) if withdrawn else ()
        extra = extra and json.loads(extra)
        return Turn(item, values, by, gone, undoes, at, seconds, why, decisions, bool(carried), key, extra)
