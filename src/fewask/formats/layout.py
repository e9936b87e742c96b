"""What the readers of labelled files share: the caller's choices, and how a test file follows its training file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.labels import Labels


@dataclass(frozen=True)
class Options:
    """How to read a file. Whatever is left out is worked out from the file.

    text, image, id, group: the columns with these roles. features: the only other columns to learn from.
    ignore: columns never to learn from. label_column: the column that lists each row's labels.
    single: exactly one label applies to each row. partial: a label that a row does not list is unknown.
    empty: what an empty label cell or list means. By default a cell is unknown and a list `[]` is no.
    header: the number of the row that names the columns, or 0 if none does.
    """

    text: str | Sequence[str] = ()
    image: str | None = None
    id: str | None = None
    group: str | None = None
    features: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    label_column: str | None = None
    single: bool = False
    partial: bool = False
    empty: Literal["unknown", "no"] | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: int | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None

    def __post_init__(self) -> None:
        for name in ("features", "ignore"):
            if isinstance(column := getattr(self, name), str):
                object.__setattr__(self, name, [column])
        choices = {"empty": ("unknown", "no"), "decimal": (".", ","), "dates": ("dmy", "mdy")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise unknown_name(f"value of `{name}`:", getattr(self, name), allowed)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise FewaskError(f"The separator must be one character, such as ';', not {self.separator!r}.")

    @property
    def texts(self) -> list[str]:
        """The text columns."""
        return [self.text] if isinstance(self.text, str) else list(self.text or ())


@dataclass(frozen=True)
class FileDataset(Dataset):
    """A data set that remembers how its file was laid out, so that a test file is read the same way."""

    layout: dict[str, Any] = field(default_factory=dict)


def layout_of(like: Dataset | None) -> dict[str, Any]:
    """How the training file was laid out, as far as that is known."""
    return like.layout if isinstance(like, FileDataset) else {}


def with_names(labels: Labels | None, names: Iterable[str], single: bool = False) -> Labels:
    """`labels`, followed by those of `names` that it lacks."""
    spec: dict[str, Any] = labels.to_json() if labels else {"names": {}, "single": single}
    spec["names"] |= {name: "" for name in names if name not in spec["names"]}
    return labels if labels and len(spec["names"]) == len(labels) else Labels(**spec)


def listed_truth(rows: Array, positions: Array, count: int, labels: Labels) -> Array:
    """(count, labels) truth where the listed cells and their ancestors are yes, and all others no."""
    limits.check_label_cells(count, len(labels))
    yes = np.zeros((count, len(labels)), dtype=bool)
    yes[rows, positions] = True
    return (yes if labels.flat else (labels.descendants @ yes.T).T > 0).astype(np.float32)
