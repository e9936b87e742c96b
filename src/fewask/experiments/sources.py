"""The data of an experiment, given as objects or as files."""

from pathlib import Path
from typing import TypeAlias

from fewask import formats
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError

Source: TypeAlias = Dataset | str | Path


def load(data: Source, test: Source | None = None) -> tuple[Dataset, Dataset | None]:
    """The data and its test part, read if they are files. For reading options, call `read_split` first."""
    for part in (data, test):
        if not isinstance(part, Source | None):
            raise FewaskError(f"Give the data as a file or a `fewask.Dataset`, not as {type(part).__name__}.")
    if isinstance(test, str | Path):
        if not isinstance(data, Dataset):
            return formats.read_split(data, test)
        test = formats.read_dataset(test, like=data)
    if isinstance(data, Dataset):
        return data, test
    read, held = formats.read_split(data)
    return read, held if test is None else test
