"""The tables of the project file. docs/project-file.md explains them."""

APPLICATION_ID = int.from_bytes(b"fewa")
FORMAT = 1

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE records (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE label_sets (
    number INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    change TEXT NOT NULL,
    ids TEXT NOT NULL,
    labels TEXT NOT NULL
);

CREATE TABLE blocks (
    stream TEXT NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    format TEXT NOT NULL,
    data BLOB,
    PRIMARY KEY (stream, start)
);
CREATE TABLE ids (item INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE set_aside (item INTEGER PRIMARY KEY, reason TEXT NOT NULL);
CREATE TABLE erased (item INTEGER PRIMARY KEY);

CREATE TABLE turns (
    position INTEGER PRIMARY KEY,
    item INTEGER NOT NULL,
    who TEXT,
    yes TEXT NOT NULL,
    no TEXT NOT NULL,
    skipped TEXT NOT NULL,
    withdrawn TEXT NOT NULL,
    undoes INTEGER,
    at REAL NOT NULL,
    seconds REAL,
    why TEXT NOT NULL,
    decisions INTEGER NOT NULL,
    carried INTEGER NOT NULL,
    key TEXT,
    extra TEXT
);
CREATE UNIQUE INDEX turn_keys ON turns (key) WHERE key IS NOT NULL;
CREATE TRIGGER turns_are_never_deleted BEFORE DELETE ON turns
    BEGIN SELECT raise(ABORT, 'the answer log is append-only'); END;
CREATE TRIGGER turns_are_never_changed BEFORE UPDATE ON turns WHEN old.item NOT IN erased
    BEGIN SELECT raise(ABORT, 'the answer log is append-only'); END;

CREATE TABLE caches (name TEXT PRIMARY KEY, version TEXT NOT NULL, data BLOB NOT NULL);
"""
