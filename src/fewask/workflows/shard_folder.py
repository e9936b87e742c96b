"""Labels out as a folder of Parquet files. Workers write them themselves, and a rerun keeps those that are there."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import pandas as pd

from fewask.core.errors import FewaskError
from fewask.formats.parquet import write_parquet
from fewask.learners.base import Model
from fewask.store.outside import write_whole

STATE, FINISHED = "_fewask", "_SUCCESS"
"""Readers of Parquet folders pass over names that start so. The second is there only once every shard is."""


@dataclass(frozen=True)
class ShardFolder:
    path: Path

    @classmethod
    def opened(cls, path: Path, model: Model, *facts: object) -> Self:
        """Shards that another model wrote, or that came from other `facts`, are deleted. No other file ever is."""
        digest = hashlib.sha256(repr([version("fewask"), model.labels.to_json(), model.threshold, facts]).encode())
        for name, array in sorted(model.state().items()):
            digest.update(name.encode() + array.tobytes())
        if not path.parent.is_dir():
            raise FewaskError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
        if path.exists() and not (path / STATE).is_file() and (not path.is_dir() or any(path.iterdir())):
            raise FewaskError(f"{path} holds files that are no labels from fewask, so it is kept. Choose another name.")
        path.mkdir(exist_ok=True)
        (path / FINISHED).unlink(missing_ok=True)
        if not (path / STATE).is_file() or (path / STATE).read_bytes() != digest.hexdigest().encode():
            for shard in path.glob(f"part-{'[0-9]' * 6}.parquet"):
                shard.unlink()
            write_whole(path / STATE, lambda file: file.write(digest.hexdigest().encode()))
        return cls(path.resolve())

    def has(self, number: int) -> bool:
        return self._file(number).is_file()

    def write(self, number: int, frames: Iterable[pd.DataFrame]) -> None:
        write_whole(self._file(number), lambda file: write_parquet(frames, file))

    def finish(self, count: int) -> None:
        if not all(map(self.has, range(count))):
            raise FewaskError(f"The workers' files did not arrive in {self.path}. Choose a folder that all share.")
        for draft in self.path.glob(".*.part"):  # of a worker that was killed
            draft.unlink(missing_ok=True)
        (self.path / FINISHED).touch()

    def _file(self, number: int) -> Path:
        return self.path / f"part-{number:06}.parquet"


def names_a_folder(given: str | Path) -> bool:
    """A folder that exists, or a name that ends in a slash. A name that only lacks its suffix is likelier a slip."""
    return Path(given).is_dir() or str(given).endswith(("/", "\\"))
