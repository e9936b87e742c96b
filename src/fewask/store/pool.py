"""The items of a project, with the user's ids and their own columns."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.turns import checked_rows
from fewask.store import images
from fewask.store.blocks import Format
from fewask.store.database import Database
from fewask.store.records import Records
from fewask.store.streams import Stream

if TYPE_CHECKING:  # it needs pandas, which reading a project does not
    from fewask.store.arrivals import Arrival

_AMONG = "(SELECT value FROM json_each(?))"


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
        if self._settings["roles"]["images"]:
            return self._with_images(found, partial(images.path_under, self._folder.locate(self._some_images)))
        return list(found) if self.kind == "texts" else found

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
        """Say where the folder of images is now."""
        folder = Path(folder).resolve()
        if not self._settings["roles"]["images"]:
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
        if self._settings["roles"]["images"]:
            if not first:
                self._folder.remember(images.common_folder(self._images_in(items)))
            folder = self._folder.locate(self._some_images if first else list)
            items = self._with_images(items, partial(images.name_under, folder))
        self._streams["items"].append(new.kind, items)
        if new.embeddings is not None:
            self._streams["embeddings"].append("array", new.embeddings)
        self._append_optional("prior", new.prior, first, len(new))
        self._append_optional("columns", new.columns, first, len(new))
        names = [*self._settings.get("columns", ()), *(() if new.columns is None else new.columns.columns)]
        self._settings.update(size=first + len(new), has_ids=new.ids is not None, columns=list(dict.fromkeys(names)))
        return range(first, first + len(new))

    def note_set_aside(self, reasons: Mapping[int, str], among: range) -> None:
        """Record which of the items `among` cannot be used. Rows in `reasons` count from the first of them."""
        now = {among[row]: reason for row, reason in reasons.items()}
        for item in self.erased:
            now.pop(item, None)
        if now != {item: reason for item, reason in self.set_aside.items() if item in among}:
            with self._database.transaction():
                self._database.run("DELETE FROM set_aside WHERE item >= ? AND item < ?", among.start, among.stop)
                self._database.run_many("INSERT INTO set_aside SELECT ?1, ?2 WHERE ?1 NOT IN erased", now.items())

    def blank(self, rows: Array) -> None:
        """Wipe all that is stored of these sorted items. Call it in a transaction."""
        self._database.run_many("INSERT OR IGNORE INTO erased VALUES (?)", zip(rows.tolist()))
        for table in ("ids", "set_aside"):
            self._database.run(f"DELETE FROM {table} WHERE item IN erased")
        for stream in filter(len, self._streams.values()):
            stream.blank(rows)

    def _read(self, name: str, rows: Any) -> Any:
        stream = self._streams[name]
        return stream.read(checked_rows(rows, size)) if (size := len(stream)) else None

    def _some_images(self) -> list[str]:
        """Names from the start of the pool, enough to tell whether a folder is the right one."""
        for rows in self.batches(1000):
            if names := self._images_in(self._read("items", rows)):
                return names
        return []

    def _images_in(self, items: Any) -> list[Any]:
        columns = [items] if isinstance(items, list) else [items[name] for name in self._settings["roles"]["images"]]
        return [cell for column in columns for cell in column if isinstance(cell, str | Path)]

    def _with_images(self, items: Any, convert: Callable[[Any], Any]) -> Any:
        """The items with each image converted: from its path to its name in the file, or back."""

        def converted(cells: Iterable[Any]) -> list[Any]:
            return [convert(cell) if isinstance(cell, str | Path) else None for cell in cells]

        if isinstance(items, list):
            return converted(items)
        items = items.copy(deep=False)
        for name in self._settings["roles"]["images"]:
            items[name] = converted(items[name])
        return items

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
        stream.append("frame", pd.DataFrame(index=range(count)) if frame is None else frame)
