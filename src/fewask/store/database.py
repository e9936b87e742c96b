"""One SQLite connection that threads share, with transactions and errors that a user can act on."""

import os
import sqlite3
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fewask.core.errors import FewaskError
from fewask.store.schema import APPLICATION_ID, FORMAT, SCHEMA

BUSY_SECONDS = 60.0
_MENDS = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space, and try again. Every confirmed answer is safe",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Check it, and try again. Every confirmed answer is safe",
    sqlite3.SQLITE_BUSY: "another program keeps it locked. Wait for that one, or close it",
    sqlite3.SQLITE_READONLY: "it is read-only. Copy it to a folder that you may write in",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that you may read and write it and its folder",
    sqlite3.SQLITE_NOTADB: "it is no fewask project, or it is damaged. Check the name, or restore a copy",
    sqlite3.SQLITE_TOOBIG: "one value is too large to store. Shorten it",
}


class StoreError(FewaskError):
    """The project file cannot be read or written: it is missing, locked or damaged, or the disk is full."""


class Database:
    """A project's tables, in the file at `path` or, with `None`, in memory. It never makes a file: see `creating`."""

    def __init__(self, path: Path | None, drafting: Path | None = None) -> None:
        self.path, self.name = path and path.resolve(), drafting or path or "The project"
        self.home = (drafting or path or Path()).resolve()
        """Where the file is, or will be once it is whole."""
        self.closed = False
        self.lock = threading.RLock()
        self._repairs: list[Callable[[], None]] = []
        self._durable, self._depth = True, 0
        address = f"{self.path.as_uri()}?mode=rw" if self.path else ":memory:"
        try:
            self._connection = sqlite3.connect(
                address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._closer = weakref.finalize(self, self._connection.close)
            if path is None or drafting:
                self._connection.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {SCHEMA} COMMIT;")
        except sqlite3.Error as error:
            raise self._explained(error) from None

    @classmethod
    def open(cls, path: Path) -> "Database":
        """An existing project file. One that is refused is left as it is."""
        if not path.is_file():
            raise StoreError(f"There is no project file at {path}. Check the name, or start a project there.")
        database = cls(path)
        try:
            database._check()
        except BaseException:
            database.close()
            raise
        return database

    def close(self) -> None:
        """The last program to close the file folds the write-ahead log into it, leaving one file."""
        with self.lock:
            self.closed = True
            self._closer()

    def run(self, sql: str, *values: Any) -> list[Any]:
        """The rows that one statement gives."""
        with self.lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except (sqlite3.Error, UnicodeEncodeError) as error:
                raise self._explained(error) from None

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.lock:
            try:
                self._connection.executemany(sql, rows)
            except (sqlite3.Error, UnicodeEncodeError) as error:
                raise self._explained(error) from None

    def value(self, sql: str, *values: Any) -> Any:
        """The first value that a statement gives, or `None`."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, durable: bool = True, write: bool = True) -> Iterator[None]:
        """All or nothing, with no other writer in between. Inside another, it joins that one.

        A `durable` one has reached the disk when it ends. Any other survives a kill, but maybe not a power cut.
        """
        with self.lock:
            self._require_open()
            depth, repairs = self._depth, len(self._repairs)
            if depth and not self._connection.in_transaction:  # SQLite ends one by itself when the disk fails
                raise StoreError(f"{self.name}: an earlier step of this transaction failed. Try it all again.")
            if write and not depth and durable != self._durable:
                self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            try:
                self._depth = depth + 1
                self.run(f"SAVEPOINT step{depth}" if depth else "BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.run(f"RELEASE step{depth}" if depth else "COMMIT")
            except BaseException:
                for repair in self._repairs[repairs:]:
                    repair()
                with suppress(StoreError):  # there may be nothing left to roll back
                    self.run(f"ROLLBACK TO step{depth}" if depth else "ROLLBACK")
                raise
            finally:
                self._depth = depth
                if not depth:
                    self._repairs.clear()

    def on_rollback(self, repair: Callable[[], None]) -> None:
        """Call `repair` should what the open transaction has done so far be rolled back."""
        self._repairs.append(repair)

    def check_no_transaction(self, what: str) -> None:
        with self.lock:  # any transaction that is open while the lock is held is this thread's
            if self._depth:
                raise FewaskError(f"A project cannot {what} inside `transaction()`. Do it before or after.")

    def scrub(self) -> None:
        """Rewrite the file and empty the write-ahead log, so that nothing deleted is left in either."""
        self.run("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StoreError(f"{self.name}: {_MENDS[sqlite3.SQLITE_BUSY]}.")

    def damaged(self, detail: object) -> StoreError:
        return StoreError(f"{self.name} is damaged ({detail}). Restore a copy.")

    def _require_open(self) -> None:
        if self.closed:
            raise StoreError(f"{self.name} is closed. Open it again with Project.open.")

    def _check(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{self.name}: {_MENDS[sqlite3.SQLITE_NOTADB]}.")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise StoreError(
                f"{self.name} has format {found}, from a newer fewask; this one reads up to {FORMAT}. Upgrade fewask."
            )
        for table in ("settings", "turns"):  # the items have checksums, and may be too many to read here
            if (verdict := self.value(f"PRAGMA quick_check({table})")) != "ok":
                raise self.damaged(verdict.splitlines()[-1])
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = FAST", "journal_size_limit = 8388608"):
            self.run(f"PRAGMA {setting}")

    def _explained(self, error: Exception) -> Exception:
        self._require_open()
        if isinstance(error, UnicodeEncodeError):
            return FewaskError(f"{error.object[:50]!r} is not valid Unicode text. Correct it.")
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _MENDS:
            return StoreError(f"{self.name}: {_MENDS[code]}.")
        unreadable = isinstance(error, sqlite3.OperationalError) or code == sqlite3.SQLITE_CORRUPT
        return self.damaged(error) if unreadable else error


def check_free(path: Path) -> None:
    """Refuse a path at which no new project can be made."""
    if os.path.lexists(path):
        raise StoreError(f"{path} already exists, and is never overwritten. Open it, or choose another name.")
    if not path.parent.is_dir():
        raise StoreError(f"There is no folder {path.parent}. Make it, or choose another place for the project.")


@contextmanager
def creating(path: Path) -> Iterator[Database]:
    """An empty database to fill. Only once it is whole does it appear at `path`, and never over another file."""
    check_free(path)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.touch()
        database = Database(draft, drafting=path)
        try:
            with database.transaction():
                yield database
            database.run("PRAGMA journal_mode = WAL")
        finally:
            database.close()
        _publish(draft, path)
    except OSError as error:
        raise StoreError(f"Cannot make {path}: {error.strerror}. Choose another place or name.") from None
    finally:
        draft.unlink(missing_ok=True)


def _publish(draft: Path, path: Path) -> None:
    path.touch(exist_ok=False)
    for suffix in ("-wal", "-shm"):  # left by a deleted project, these would be taken for this one's
        path.with_name(path.name + suffix).unlink(missing_ok=True)
    draft.replace(path)
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
