"""Embeddings on disk, by content and model, shared by all of a user's projects and processes."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError

VARIABLE = "FEWASK_CACHE"
SETTLED_NANOSECONDS = 2_000_000_000
"""A file younger than this could change again without its times moving, so its digest is not remembered."""
_TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS vectors (key BLOB, model TEXT, width INTEGER, data BLOB, PRIMARY KEY (key, model));
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, key BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS revisions (model TEXT PRIMARY KEY, revision TEXT);
"""


def cache_file() -> Path:
    """The cache's file: in $FEWASK_CACHE, or else in the system's place for a user's caches."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_dir("fewask")).expanduser() / "embeddings-1.sqlite"


def text_key(text: str) -> bytes:
    """A digest of the text. The cache holds no text and no path, only digests."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:20]


class Cache:
    """An open cache. Each write is one transaction, so a kill loses only the work since the last one."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def read(self, model: str, keys: Sequence[bytes]) -> Iterator[tuple[bytes, Array]]:
        """Those of the keys that are stored, each with its (windows, width) float16 vectors."""
        for start in range(0, len(keys), 500):
            part = keys[start : start + 500]
            query = f"SELECT key, width, data FROM vectors WHERE model = ? AND key IN ({','.join('?' * len(part))})"
            for key, width, data in self._database.execute(query, (model, *part)).fetchall():
                yield key, np.frombuffer(data, "<f2").reshape(-1, width)

    def write(self, model: str, entries: Iterable[tuple[bytes, Array]]) -> None:
        """Store (windows, width) vectors. What another process stored first stands."""
        rows = [(key, model, vectors.shape[1], vectors.astype("<f2").tobytes()) for key, vectors in entries]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def file_keys(self, paths: Iterable[Path], tick: Callable[[], object] = lambda: None) -> list[bytes | None]:
        """A digest of each file's content, or `None` if it cannot be read. An unchanged file is read only once."""
        keys: list[bytes | None] = []
        learned: list[tuple[bytes, str, bytes]] = []
        for path in paths:
            try:
                keys.append(self._file_key(path, learned) if path.is_file() else None)
            except (OSError, ValueError):
                keys.append(None)
            tick()
        if learned:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", learned)
        return keys

    def revision(self, model: str) -> str | None:
        """The hub's commit that the model's stored vectors came from."""
        row = self._database.execute("SELECT revision FROM revisions WHERE model = ?", (model,)).fetchone()
        return row[0] if row else None

    def keep_revision(self, model: str, revision: str) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO revisions VALUES (?, ?)", (model, revision))

    def forget(self, texts: Iterable[str], paths: Sequence[Path]) -> None:
        """Overwrite all that any model stored about these texts and files, even files that are gone."""
        places = [(_path_key(path),) for path in paths]
        with self._database:
            self._database.executemany("DELETE FROM vectors WHERE key = (SELECT key FROM files WHERE path = ?)", places)
        keys = [(key,) for key in (*map(text_key, texts), *self.file_keys(paths))]
        with self._database:
            self._database.executemany("DELETE FROM vectors WHERE key = ?", keys)
            self._database.executemany("DELETE FROM files WHERE path = ?", places)

    def _file_key(self, path: Path, learned: list[tuple[bytes, str, bytes]]) -> bytes:
        status, place = path.stat(), _path_key(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < SETTLED_NANOSECONDS:
            stamp = ""
        known = self._database.execute("SELECT stamp, key FROM files WHERE path = ?", (place,)).fetchone()
        if known and stamp and known[0] == stamp:
            return known[1]
        with path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").digest()[:21]  # one byte longer than any text's key
        if known != (stamp, key):
            learned.append((place, stamp, key))
        return key


@contextmanager
def open_cache(lasting: bool = True) -> Iterator[Cache]:
    """The user's cache, or one that ends with the block. A fault of the file or the disk names its mend."""
    file = cache_file()
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(file, error) from None
    try:
        with closing(sqlite3.connect(file if lasting else ":memory:", timeout=300)) as database:
            database.executescript(_TABLES)
            yield Cache(database)
    except sqlite3.DatabaseError as error:
        raise _unusable(file, error) from None


def _path_key(path: Path) -> bytes:
    return text_key(str(path.absolute()))


def _unusable(file: Path, error: Exception) -> FewaskError:
    return FewaskError(
        f"The cache of embeddings, {file}, cannot be used: {error}. It holds no answers, so delete it if it is "
        f"damaged, or set {VARIABLE} to a writable folder with free space."
    )
