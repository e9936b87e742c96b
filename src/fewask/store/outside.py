"""Blocks of rows that lie outside the project file, and are mapped into memory only while they are read.

One is either the user's own .npy file, which is never written, or a file in the folder `PROJECT.pool`.
"""

import json
import mmap
import os
import uuid
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.store import blocks, images
from fewask.store.blocks import Format
from fewask.store.database import StoreError

MAPPED_BYTES = 1 << 27
"""How much of a file is mapped at a time. The system maps whole runs of pages around each row that is read."""


@dataclass(frozen=True)
class Outside:
    """checksum, stamp: of a file of the user's, its CRC-32, and its size and time when that was last right."""

    path: Path
    format: Format
    count: int
    checksum: int | None = None
    stamp: str = ""
    erased: tuple[int, ...] = ()
    """The rows of a file of the user's that read as blank."""

    @classmethod
    def written(cls, path: Path, format: Format, block: Any) -> Self:
        """A new file of ours: .npy for an array, else Arrow."""
        if format == "array":
            write_whole(path, lambda file: np.save(file, block, allow_pickle=False))
        else:
            from fewask.store import frames

            write_whole(path, lambda file: frames.write_file(block, file))
        return cls(path, format, blocks.count(block))

    @classmethod
    def of_user(cls, path: Path, count: int) -> Self:
        stamp = _stamp(path)
        return cls(path.resolve(), "array", count, _checksum(path), stamp)

    @classmethod
    def behind(cls, array: Array) -> Self | None:
        """The large .npy file of which the array is the whole memory map, if it is."""
        root: Any = array
        while isinstance(root.base, np.ndarray):
            root = root.base
        if array.nbytes < limits.LARGE_BYTES or not isinstance(root, np.memmap) or not isinstance(root.base, mmap.mmap):
            return None
        if root.mode == "c" or not root.filename or root.__array_interface__ != array.__array_interface__:
            return None
        try:
            saved = np.lib.format.open_memmap(root.filename, "r")
        except (OSError, ValueError):  # raw numbers, with no header
            return None
        alike = all(getattr(saved, name) == getattr(root, name) for name in ("offset", "shape", "strides", "dtype"))
        return cls.of_user(Path(root.filename), len(array)) if alike else None

    def take(self, rows: Array) -> Any:
        """These sorted rows. No mapping outlasts them, so what was read does not pile up in memory."""
        try:
            if self.format != "array":
                from fewask.store import frames

                return frames.read_file(self.path, rows, listed=self.format != "frame")
            block = self._numbers(rows)
        except (OSError, ValueError, IndexError) as error:
            raise StoreError(
                f"Cannot read the items in {self.path}: {getattr(error, 'strerror', None) or error}. "
                "Put the file back. On a cluster, every worker must see it under this path."
            ) from None
        hidden = np.flatnonzero(np.isin(rows, self.erased))
        return blocks.blanked("array", block, hidden) if len(hidden) else block

    def _numbers(self, rows: Array) -> Array:
        def mapped() -> Array:
            return np.asarray(np.lib.format.open_memmap(self.path, "r"))

        if self.checksum is not None and len(rows) > 1 and rows[-1] - rows[0] == len(rows) - 1:
            return mapped()[rows[0] : rows[-1] + 1]  # uncopied, since nothing will write over this file
        stretches = rows // max(1, MAPPED_BYTES * self.count // max(1, self.path.stat().st_size))
        runs = np.split(rows, np.flatnonzero(np.diff(stretches)) + 1)
        return blocks.join("array", (mapped()[run] for run in runs), len(rows))

    def blanked(self, rows: Array) -> Self:
        """Without these rows: wiped from a file of ours, and never again read from one of the user's."""
        if self.checksum is not None:
            return replace(self, erased=tuple(sorted({*self.erased, *rows.tolist()})))
        return self.written(self.path, self.format, blocks.blanked(self.format, self.take(np.arange(self.count)), rows))

    def to_json(self, project: Path) -> str:
        if self.checksum is None:
            return json.dumps({"name": self.path.name, "format": self.format, "count": self.count})
        return json.dumps(asdict(self) | {"path": str(self.path), "near": images.name_under(project.parent, self.path)})

    @classmethod
    def from_json(cls, text: str, project: Path) -> Self:
        """A file of the user's is looked for where it lay from the project, so the two can move together."""
        about = json.loads(text)
        if "name" in about:
            return cls(pool_folder(project) / Path(about.pop("name")).name, **about)
        near, path = images.path_under(project.parent, about.pop("near")), Path(about.pop("path"))
        return cls(near if near.is_file() else path, **about | {"erased": tuple(about["erased"])})

    def verified(self) -> Self:
        """With the file's present stamp. Only if that has moved is the file read, to see that it holds the same."""
        if self.checksum is None:
            return self
        if not self.path.is_file():
            raise StoreError(
                f"The project's items are in {self.path}, which is missing. "
                "Put it back, or say where it is with `fewask relocate` or `project.pool.relocate`."
            )
        if (stamp := _stamp(self.path)) == self.stamp:
            return self
        if _checksum(self.path) != self.checksum:
            raise StoreError(
                f"{self.path} has changed since the project took it in, so the answers may be about other rows. "
                "Put the earlier file back."
            )
        return replace(self, stamp=stamp)


def pool_folder(project: Path) -> Path:
    """Where the project keeps the rows that are too many for its file."""
    return project.with_name(f"{project.name}.pool")


def write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """The file appears only once all of it is on the disk."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror or error}. Check the folder and the disk.") from None
    finally:
        draft.unlink(missing_ok=True)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while piece := file.read(1 << 20):
            checksum = zlib.crc32(piece, checksum)
    return checksum
