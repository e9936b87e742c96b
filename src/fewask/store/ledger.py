"""The labels and the answers in memory, kept in step with a file that others write too."""

import gc
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fewask.core.answers import Answers
from fewask.core.labels import Labels
from fewask.core.log import Turn
from fewask.store.database import Database
from fewask.store.records import Caches, Records
from fewask.store.turn_table import TurnTable

SNAPSHOT_TURNS = 1000
"""A snapshot of what the log makes known is saved once the last is this many turns old."""
_MARKS = "SELECT value, (SELECT coalesce(max(position) + 1, 0) FROM turns) FROM settings WHERE name = 'revision'"


@dataclass(frozen=True)
class Edition:
    """All that stays the same until the items or the labels are edited."""

    revision: int
    pool_revision: int
    """Moves only when the features must be made anew."""
    labels: Labels
    ids: tuple[int, ...]
    erased: set[int]
    turns: TurnTable
    caches: Caches


@contextmanager
def _uncollected() -> Iterator[None]:
    """Turns form no cycles, yet while many are made Python would search all of its objects for some again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Ledger:
    """What is in memory is only ever read from the database, so it cannot hold what the file does not."""

    edition: Edition
    answers: Answers

    def __init__(self, database: Database) -> None:
        self.database, self.settings = database, Records(database, "settings")
        self._seen: str | None = None
        self._snapshot = 0
        self._lent: Counter[Answers] = Counter()

    def sync(self) -> "Ledger":
        """Catch up with the file."""
        with self.database.lock:
            revision, end = self._marks()
            if self._seen != revision or end != self.answers.position:
                with self.database.transaction(write=False), _uncollected():
                    self._catch_up()
        return self

    @contextmanager
    def writing(self) -> Iterator[Edition]:
        """A durable transaction, in which the answers are the latest and nobody else adds to them."""
        with self.database.transaction(), _uncollected():
            yield self.sync().edition
            self.database.on_rollback(self._forget)

    @contextmanager
    def lend(self) -> Iterator[tuple[Edition, Answers]]:
        """The answers so far, which stay as they are without holding up anyone: new turns go into a copy."""
        with self.database.lock:
            edition, answers = self.sync().edition, self.answers
            self._lent[answers] += 1
        try:
            yield edition, answers
        finally:
            with self.database.lock:
                self._lent -= Counter([answers])

    @contextmanager
    def frozen(self) -> Iterator[Answers]:
        with self.lend() as (_, answers):
            yield answers

    def save_snapshot(self) -> None:
        """Spare later openings the log, if it has grown enough since the last time."""
        if self.database.path is None:
            return
        with self.lend() as (edition, answers):
            if answers.position - self._snapshot >= SNAPSHOT_TURNS:
                edition.caches.put("answers", answers.state(), compress=True)
                self._snapshot = answers.position

    def write_labels(self, labels: Labels, ids: Sequence[int], change: str, turns: Iterable[Turn] = ()) -> None:
        """Start a new set of labels, with the turns that carry old answers over to it."""
        row = (time.time(), change, json.dumps(list(ids)), json.dumps(labels.to_json()))
        self.database.run("INSERT INTO label_sets VALUES (NULL, ?, ?, ?, ?)", *row)
        TurnTable(self.database, ids).append(turns)

    def new_label_id(self) -> int:
        """An id that no label has ever had."""
        return 1 + max(max(json.loads(ids)) for (ids,) in self.database.run("SELECT ids FROM label_sets"))

    def revise(self, keep: Sequence[str] = ()) -> None:
        """Mark an edit, so that everyone reloads. `keep` names the caches that it leaves true."""
        self.settings["revision"] += 1
        self.settings["pool_revision"] += "featurizer" not in keep
        self.database.run("DELETE FROM caches WHERE name NOT IN (SELECT value FROM json_each(?))", json.dumps(keep))

    def _forget(self) -> None:
        self._seen = None

    def _marks(self) -> tuple[str, int]:
        if not (rows := self.database.run(_MARKS)):
            raise self.database.damaged("its settings are missing")
        return rows[0]

    def _catch_up(self) -> None:
        revision, end = self._marks()
        seen, self._seen = self._seen, None  # should this be cut short, the next call starts afresh
        if seen != revision:
            self._load()
        elif self.answers in self._lent:
            self.answers = self.answers.copy()
        try:
            self.answers.extend(self.edition.turns.read(self.answers.position, end))
        except (IndexError, TypeError):
            raise self.database.damaged("an answer is about no item") from None
        self._seen = revision

    def _load(self) -> None:
        try:
            ids, described = self.database.run("SELECT ids, labels FROM label_sets ORDER BY number DESC LIMIT 1")[0]
            labels, ids = Labels(**json.loads(described)), tuple(json.loads(ids))
            revision, pool_revision, size = (self.settings[name] for name in ("revision", "pool_revision", "size"))
        except (LookupError, TypeError, json.JSONDecodeError):
            raise self.database.damaged("its labels or settings cannot be read") from None
        erased = {item for (item,) in self.database.run("SELECT item FROM erased")}
        turns, caches = TurnTable(self.database, ids), Caches(self.database, revision)
        self.edition = Edition(revision, pool_revision, labels, ids, erased, turns, caches)
        self.answers = Answers(size, labels)
        if snapshot := caches.get("answers"):
            self.answers.restore(snapshot, turns.read)
        self._snapshot = self.answers.position
