"""A run of new items, unpacked into files from which any row can be read at once. Any machine can write one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewask.store import blocks
from fewask.store.blocks import Format
from fewask.store.outside import Outside

PASSING = ("ids", "known")
"""The streams that go into the project file, after which their own files are not needed."""


@dataclass(frozen=True)
class Part:
    """files: by stream, such as `items` and `columns`. set_aside: by row, why an item cannot be used."""

    files: Mapping[str, Outside]
    set_aside: Mapping[int, str]

    def __len__(self) -> int:
        return self.files["items"].count

    @classmethod
    def written(cls, stem: Path, streams: Mapping[str, tuple[Format, Any]], set_aside: Mapping[int, str]) -> Self:
        """A file for each stream that has a block, with a name that begins as `stem`."""
        files = {
            name: Outside.written(stem.with_name(f"{stem.name}-{number}.{_suffix(format)}"), format, block)
            for number, (name, (format, block)) in enumerate(streams.items())
            if block is not None and blocks.count(block)
        }
        return cls(files, set_aside)

    def read(self, name: str, rows: Any = None) -> Any:
        return self.files[name].take(np.arange(len(self)) if rows is None else np.asarray(rows))

    def to_json(self, project: Path) -> str:
        files = {name: file.to_json(project) for name, file in self.files.items()}
        return json.dumps([files, list(self.set_aside.items())])

    @classmethod
    def from_json(cls, text: str, project: Path) -> Self:
        files, set_aside = json.loads(text)
        return cls({name: Outside.from_json(file, project) for name, file in files.items()}, dict(set_aside))


def _suffix(format: Format) -> str:
    return "npy" if format == "array" else "arrow"
