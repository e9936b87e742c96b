"""Images stay outside the file. It keeps their paths under one folder, and where that folder was."""

import os
from collections.abc import Callable
from pathlib import Path, PurePath

from fewask.store.database import Database, StoreError
from fewask.store.records import Records


class ImageFolder:
    """The folder is looked for where it lay from the project file, so the two can move together, then where it was."""

    def __init__(self, database: Database) -> None:
        self._database, self._settings = database, Records(database, "settings")
        self._found: tuple[dict[str, str], Path] | None = None

    def start(self, paths: list[Path]) -> None:
        self.remember(Path(os.path.commonpath({path.parent for path in paths})))

    def remember(self, folder: Path) -> None:
        relative = _relative(folder.resolve(), self._beside())
        self._settings["images"] = {"absolute": str(folder), "relative": relative}

    def locate(self, sample: Callable[[], list[str]]) -> Path:
        """The place that holds one of the `sample` of names, or else the first place if it is still there."""
        places = self._settings["images"]
        if self._found is None or self._found[0] != places:
            absolute = Path(places["absolute"])
            near = (self._beside() / places["relative"]).resolve()
            if near != absolute.resolve() and holds(near, sample()):
                self._found = places, near
            elif absolute.is_dir():
                self._found = places, absolute
            else:
                raise StoreError(
                    f"The images of {self._database.name} are neither in {absolute} nor in {near}. "
                    "Move their folder to one of these, or say where it is with Project.open(path).relocate(folder)."
                )
        return self._found[1]

    def _beside(self) -> Path:
        return self._database.path.parent if self._database.path else Path.cwd()


def holds(folder: Path, names: list[str]) -> bool:
    return any((folder / name).is_file() for name in names)


def names_under(folder: Path, paths: list[Path]) -> list[str]:
    return [_relative(path, folder) for path in paths]


def paths_under(folder: Path, names: list[str]) -> list[Path]:
    return [Path(os.path.normpath(folder / name)) for name in names]


def _relative(path: Path, start: Path) -> str:
    """With `/` on every system. A path on another drive stays whole."""
    return PurePath(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
