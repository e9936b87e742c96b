"""The items of a project, with the user's ids and their own columns."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.turns import checked_rows
from fewask.store import images
from fewask.store.blocks import Format
from fewask.store.database import Database
from fewask.store.outside import Outside
from fewask.store.records import Records
from fewask.store.streams import Stream

if TYPE_CHECKING:  # it needs pandas, which reading a project does not
    from fewask.store.arrivals import Arrival
    from fewask.store.parts import Part

_AMONG = "(SELECT value FROM json_each(?))"
ENCODED = "encoded/"
"""The start of the name of a stream of an encoder's vectors. Only items that came as shards have one."""


class Pool:
    """Reads only what is asked for. `rows` are positions, as a list, an array or a slice; `None` is all."""

    def __init__(self, database: Database) -> None:
        self._database, self._settings = database, Records(database, "settings")
        self._streams = {name: Stream(database, name) for name in ("items", "columns", "embeddings", "prior")}
        self._folder = images.ImageFolder(database)

    def __len__(self) -> int:
        return int(self._settings["size"])

    @property
    def kind(self) -> Format:
        """What the items are: `array`, `sparse`, `frame`, `texts` or `images`."""
        return self._streams["items"].format

    @property
    def is_large(self) -> bool:
        """Whether the items are on the disk, and too many to hold in memory."""
        if self._database.path is None:
            return False
        roles = self._settings["roles"]
        if (roles["texts"] or roles["images"]) and len(self) >= limits.LARGE_ENCODED_ITEMS:
            return True
        outside, size = self._database.run(
            "SELECT max(typeof(data) = 'text'), sum(length(data)) FROM blocks WHERE stream != 'columns'"
        )[0]
        return bool(outside or size >= limits.LARGE_BYTES)

    @property
    def has_images(self) -> bool:
        return bool(self._settings["roles"]["images"])

    @property
    def has_ids(self) -> bool:
        """Whether the user gave ids. Otherwise an item's id is its position, written as text."""
        return bool(self._settings["has_ids"])

    @property
    def set_aside(self) -> dict[int, str]:
        """The items that cannot be used, such as unreadable images, each with the reason. They are never asked."""
        return dict(self._database.run("SELECT item, reason FROM set_aside WHERE item NOT IN erased"))

    @property
    def erased(self) -> set[int]:
        """The positions of erased items. They are blank rows, so that no other item moves."""
        return {item for (item,) in self._database.run("SELECT item FROM erased")}

    def items(self, rows: Any = None) -> Any:
        """The items, as an array, a sparse matrix, a DataFrame, a list of texts or a list of paths (all absolute)."""
        found = self._read("items", rows)
        if names := self._settings["roles"]["images"]:
            return images.with_images(found, names, partial(images.path_under, self.image_folder()))
        return list(found) if self.kind == "texts" else found

    def image_folder(self) -> Path:
        return self._folder.locate(self._some_images)

    def streams(self) -> list[str]:
        """The names of all that is stored with a row an item."""
        return [name for (name,) in self._database.run("SELECT DISTINCT stream FROM blocks")]

    def piece(self, name: str, rows: Array) -> tuple[Array, Any]:
        """Which of these sorted rows a stream has, and those as a `Piece` for reading elsewhere; or `None`."""
        stream = self._stream(name)
        held = stream.holds(rows) if name.startswith(ENCODED) else np.full(len(rows), bool(len(stream)))
        return held, stream.piece(rows[held]) if held.any() or name == "items" else None

    def columns(self, rows: Any = None) -> Any:
        """The user's own columns as a DataFrame, or `None`. They are never features."""
        frame = self._read("columns", rows)
        return None if frame is None else frame.reindex(columns=self._settings["columns"])

    def embeddings(self, rows: Any = None) -> Array | None:
        return self._read("embeddings", rows)

    def prior(self, label_ids: Iterable[int], rows: Any = None) -> Array | None:
        """(rows, labels) of the user's own probabilities; NaN where they gave none."""
        frame = self._read("prior", rows)
        return None if frame is None else frame.reindex(columns=list(map(str, label_ids))).to_numpy(np.float32)

    def ids(self, rows: Any = None) -> list[str]:
        """The user's ids, exactly as given. An erased item's is empty."""
        wanted = checked_rows(rows, len(self)).tolist()
        if not self.has_ids:
            return list(map(str, wanted))
        found = dict(self._database.run(f"SELECT item, id FROM ids WHERE item IN {_AMONG}", json.dumps(wanted)))
        return [found.get(item, "") for item in wanted]

    def positions(self, ids: Iterable[object]) -> list[int | None]:
        """The position of each id; `None` for one that no item has."""
        wanted, size = list(map(str, ids)), len(self)
        if not self.has_ids:
            numbers = (int(id) if id.isascii() and id.isdigit() and len(id) < 19 else size for id in wanted)
            return [n if n < size and str(n) == id else None for n, id in zip(numbers, wanted, strict=True)]
        found = dict(self._database.run(f"SELECT id, item FROM ids WHERE id IN {_AMONG}", json.dumps(wanted)))
        return [found.get(id) for id in wanted]

    def ids_near(self, numbers: Iterable[float]) -> list[tuple[int, str]]:
        """Each item whose id starts with a digit and begins as about one of these numbers, with that id."""
        rounded = "printf('%.12g', CAST(replace({}, ',', '.') AS REAL))".format
        among = f"SELECT {rounded('value')} FROM json_each(?)"
        query = f"SELECT item, id FROM ids WHERE id GLOB '[0-9]*' AND {rounded('id')} IN ({among}) ORDER BY item"
        return self._database.run(query, json.dumps(list(map(repr, numbers))))

    def position(self, id: object) -> int:
        """The position of the item with this id."""
        (position,) = self.positions([id])
        if position is None:
            raise FewaskError(f"No item has the id {str(id)!r}. Write it exactly as it is in the data.")
        return position

    def batches(self, size: int = 1 << 16) -> Iterator[Array]:
        """The positions of all items but the erased, in runs of about `size`, for working through a large pool."""
        total, erased = len(self), list(self.erased)
        for start in range(0, total, size):
            if len(rows := np.setdiff1d(np.arange(start, min(start + size, total)), erased, assume_unique=True)):
                yield rows

    def relocate(self, folder: str | Path) -> None:
        """Say in which folder the images, or the .npy files of a large pool, are now."""
        folder = Path(folder).resolve()
        with self._database.transaction():
            moved = [self._streams[name].relocate(folder) for name in ("items", "embeddings")]
        if any(moved):
            return
        if not self.has_images:
            if any(found is not None for found in moved):
                raise FewaskError(f"{folder} holds none of the project's .npy files. Name the folder that does.")
            raise FewaskError("This project's items are no images, so they are all in its file.")
        if not images.holds(folder, names := self._some_images()):
            raise FewaskError(f"{folder} holds none of the project's images, such as {', '.join(names[:2])}.")
        with self._database.transaction():
            self._folder.remember(folder)
            for name in ("revision", "pool_revision"):
                self._settings[name] += 1

    def check_fits(self, new: "Arrival") -> None:
        new.check_fits(self.kind, self._read("items", [0]), self.has_ids, self.embeddings([0]))

    def append(self, new: "Arrival") -> range:
        """Add items at the end. Call it in a transaction."""
        first = self._settings.get("size", 0)
        if new.ids is not None:
            self._append_ids(new.ids, first)
        items = new.items
        if names := self._settings["roles"]["images"]:
            if not first:
                self._folder.remember(images.common_folder(images.images_in(items, names)))
            folder = self._folder.locate(self._some_images if first else list)
            items = images.with_images(items, names, partial(images.name_under, folder))
        self._streams["items"].append(new.kind, items)
        if new.embeddings is not None:
            self._streams["embeddings"].append("array", new.embeddings)
        self._append_optional("prior", new.prior, first, len(new))
        self._append_optional("columns", new.columns, first, len(new))
        return self._grow(len(new), new.ids is not None, () if new.columns is None else new.columns.columns)

    def attach(self, part: "Part", image_folder: Path | None) -> range:
        """Add items that stay in their own files. Call it in a transaction."""
        first, files = self._settings.get("size", 0), part.files
        if "ids" in files:
            self._append_ids(part.read("ids"), first)
        if image_folder and not first:
            self._folder.remember(image_folder)
        for name, file in files.items():
            if name in ("items", "embeddings") or name.startswith(ENCODED):
                self._stream(name).attach(file, first)
        for name in ("prior", "columns"):
            self._append_optional(name, files.get(name), first, len(part))
        return self._grow(len(part), "ids" in files, part.read("columns", [0]).columns if "columns" in files else ())

    def attach_embeddings(self, file: Outside, first: int) -> None:
        """The user's vectors for all the parts that were attached from the item `first` on."""
        self._streams["embeddings"].attach(file, first)

    def note_set_aside(self, reasons: Mapping[int, str], among: range) -> None:
        """Record which of the items `among` cannot be used. Rows in `reasons` count from the first of them."""
        now = {among[row]: reason for row, reason in reasons.items()}
        for item in self.erased:
            now.pop(item, None)
        within = "SELECT item, reason FROM set_aside WHERE item >= ? AND item < ? AND item NOT IN erased"
        if now != dict(self._database.run(within, among.start, among.stop)):
            with self._database.transaction():
                self._database.run("DELETE FROM set_aside WHERE item >= ? AND item < ?", among.start, among.stop)
                self._database.run_many("INSERT INTO set_aside SELECT ?1, ?2 WHERE ?1 NOT IN erased", now.items())

    def blank(self, rows: Array) -> None:
        """Wipe all that is stored of these sorted items. Call it in a transaction."""
        self._database.run_many("INSERT OR IGNORE INTO erased VALUES (?)", zip(rows.tolist()))
        for table in ("ids", "set_aside"):
            self._database.run(f"DELETE FROM {table} WHERE item IN erased")
        for stream in map(self._stream, self.streams()):
            stream.blank(rows[stream.holds(rows)])

    def _stream(self, name: str) -> Stream:
        return self._streams.setdefault(name, Stream(self._database, name))

    def _grow(self, count: int, has_ids: bool, columns: Iterable[str]) -> range:
        first, names = self._settings.get("size", 0), [*self._settings.get("columns", ()), *columns]
        self._settings.update(size=first + count, has_ids=has_ids, columns=list(dict.fromkeys(names)))
        return range(first, first + count)

    def _read(self, name: str, rows: Any) -> Any:
        stream = self._streams[name]
        return stream.read(checked_rows(rows, size)) if (size := len(stream)) else None

    def _some_images(self) -> list[str]:
        """Names from the start of the pool, enough to tell whether a folder is the right one."""
        for rows in self.batches(1000):
            if names := images.images_in(self._read("items", rows), self._settings["roles"]["images"]):
                return names
        return []

    def _append_ids(self, ids: list[str], first: int) -> None:
        taken = self._database.value(f"SELECT id FROM ids WHERE id IN {_AMONG}", json.dumps(ids)) if first else None
        if taken is not None:
            raise FewaskError(f"The project already has an item with the id {taken!r}. Give each item its own id.")
        self._database.run_many("INSERT INTO ids VALUES (?, ?)", enumerate(ids, first))

    def _append_optional(self, name: str, frame: Any, first: int, count: int) -> None:
        """Items that came without this frame get rows with no columns."""
        stream = self._streams[name]
        if frame is None and not len(stream):
            return
        import pandas as pd

        if gap := first - len(stream):
            stream.append("frame", pd.DataFrame(index=range(gap)))
        if isinstance(frame, Outside):
            stream.attach(frame, first)
        else:
            stream.append("frame", pd.DataFrame(index=range(count)) if frame is None else frame)
