"""Images stay outside the file. It keeps their paths under one folder, and where that folder was."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any

from fewask.store.database import Database, StoreError
from fewask.store.records import Records


class ImageFolder:
    """The folder is looked for where it lay from the project file, so the two can move together, then where it was."""

    def __init__(self, database: Database) -> None:
        self._database, self._settings = database, Records(database, "settings")
        self._found: tuple[dict[str, str], Path] | None = None

    def remember(self, folder: Path) -> None:
        file = self._database.path
        relative = name_under(file.parent, folder.resolve()) if file else str(folder)
        self._settings["images"] = {"absolute": str(folder), "relative": relative}

    def locate(self, sample: Callable[[], list[str]]) -> Path:
        """The place beside the project if it holds one of a `sample` of names, or else the old place."""
        places = self._settings["images"]
        if self._found is None or self._found[0] != places:
            absolute, file = Path(places["absolute"]), self._database.path
            near = (file.parent / places["relative"] if file else absolute).resolve()
            if near != absolute.resolve() and holds(near, sample()):
                self._found = places, near
            elif absolute.is_dir():
                self._found = places, absolute
            else:
                raise StoreError(
                    f"The images of {self._database.name} are not in {' or '.join(map(str, {absolute: 0, near: 0}))}. "
                    "Put their folder there, or say where it is with `fewask relocate` or `project.pool.relocate`."
                )
        return self._found[1]


def images_in(items: Any, columns: list[str]) -> list[Any]:
    """The paths, or the names, in a list or in these columns of a DataFrame."""
    cells = [items] if isinstance(items, list) else [items[name] for name in columns]
    return [cell for column in cells for cell in column if isinstance(cell, str | Path)]


def with_images(items: Any, columns: list[str], convert: Callable[[Any], Any]) -> Any:
    """The items with each image converted: from its path to its name in the file, or back."""

    def converted(cells: Iterable[Any]) -> list[Any]:
        return [convert(cell) if isinstance(cell, str | Path) else None for cell in cells]

    if isinstance(items, list):
        return converted(items)
    items = items.copy(deep=False)
    for name in columns:
        items[name] = converted(items[name])
    return items


def common_folder(paths: list[Path]) -> Path:
    """The deepest folder over all of the paths that are on the first one's drive."""
    return Path(os.path.commonpath({path.parent for path in paths if path.drive == paths[0].drive}))


def holds(folder: Path, names: list[str]) -> bool:
    return any(path_under(folder, name).is_file() for name in names)


def name_under(folder: Path, path: Path) -> str:
    """With `/` on every system. A path on another drive stays whole."""
    if path.parent == folder:
        return path.name
    return PurePath(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def path_under(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name)) if ".." in name else folder / name
