"""Which parts of some items are text, which are images and which are a table."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewask.core import limits
from fewask.core.arrays import sample_rows
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.suffixes import IMAGE_SUFFIXES

LISTED = ""
"""The name of the only column of items that were given as a list."""
_WORD = re.compile(r"[\u2e80-\ud7ff]{1,2}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{1,5}|[^\W\d_][^\s\u2e80-\ud7ff]*")
"""A word, or as many characters as make one in scripts that are written without spaces."""


@dataclass(frozen=True)
class Roles:
    """Column names by what they hold. `table` is `None` where the items are a table and nothing else."""

    texts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    table: list[str] | None = None

    def joined_texts(self, items: Any) -> list[str]:
        """Each row's text columns as one text, a line each; "" where all are empty. With no such column, no texts."""
        columns = [_texts(self._cells(items, name)) for name in self.texts]
        texts = (
            columns[0] if len(columns) == 1 else ["\n".join(filter(None, row)) for row in zip(*columns, strict=True)]
        )
        if texts:
            longest = int(np.argmax([len(text) for text in texts]))
            limits.check_limit(f"Characters in the text of row {longest}", len(texts[longest]), limits.TEXT_CHARACTERS)
        return texts

    def paths(self, items: Any, name: str) -> list[Path | None]:
        cells = self._cells(items, name)
        for row, cell in enumerate(cells):
            if not isinstance(cell, str | PathLike) and not _absent(cell):
                raise FewaskError(f"Row {row} holds a {type(cell).__name__} where the pool has images. Give a path.")
        return [None if _absent(cell) else cell if isinstance(cell, Path) else Path(cell) for cell in cells]

    def table_of(self, items: Any) -> Any:
        if self.table is None:
            return items
        return pd.DataFrame({name: self._column(items, name) for name in self.table})

    def _cells(self, items: Any, name: str) -> Sequence[Any]:
        alone = len(self.texts) + len(self.images) + len(self.table or ()) == 1
        if alone and isinstance(items, pd.DataFrame) and name == LISTED and items.shape[1] == 1:
            return items.iloc[:, 0].tolist()
        if alone and (cells := _listed(items)) is not None:
            kind = "texts" if self.texts else "image paths"
            if self.texts and (odd := next((c for c in cells if _is_no_text(c)), None)) is not None:
                raise FewaskError(f"The items hold a {type(odd).__name__}, but the pool holds {kind}. Give {kind}.")
            return cells
        return self._column(items, name).tolist()

    def _column(self, items: Any, name: str) -> pd.Series:
        names = [str(column) for column in items.columns] if isinstance(items, pd.DataFrame) else []
        if name == LISTED and name not in names:
            raise FewaskError(f"The pool is a list of {'texts' if self.texts else 'image paths'}. Give such a list.")
        if name not in names:
            raise FewaskError(f"The items lack the column {name!r}, which the pool has. Give a table with it.")
        return items.iloc[:, names.index(name)].reset_index(drop=True)


def plan_roles(items: Any, text: str | Iterable[str] | None = None) -> Roles:
    """Decide what the items are. `text` names columns that are text whatever they look like."""
    named = [] if text is None else [str(name) for name in ([text] if isinstance(text, str | int) else text)]
    if isinstance(items, pd.DataFrame):
        return _plan_frame(items, named)
    if named:
        raise FewaskError(f"`text` names the column {named[0]!r}, but the items have no columns. Leave it out.")
    if (cells := _listed(items)) is None:
        return Roles()
    if not cells:
        raise FewaskError("There are no items. Give some.")
    kinds = {"text" if isinstance(cell, str) else isinstance(cell, PathLike) for cell in cells if not _absent(cell)}
    if kinds >= {"text", True}:
        raise FewaskError("The items mix texts and paths. Give one kind, or a DataFrame with a column for each.")
    if True in kinds or ("text" in kinds and _are_images(_sample(cells))):
        return Roles(images=[LISTED], table=[])
    return Roles() if kinds == {False} else Roles(texts=[LISTED], table=[])


def _plan_frame(frame: pd.DataFrame, named: list[str]) -> Roles:
    names = [str(name) for name in frame.columns]
    if missing := [name for name in named if name not in names]:
        raise unknown_name("text column", missing[0], names)
    if len(set(names)) < len(names):
        return Roles()  # the table's own check names the column
    texts, images = [], []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        cells = _sample(column) if column.dtype.kind in "OU" else []
        if name in named:
            texts.append(name)
        elif cells and _are_images(cells):
            images.append(name)
        elif cells and _is_prose(cells, alone=len(names) == 1):
            texts.append(name)
    table = [name for name in names if name not in texts + images]
    return Roles(texts, images, table) if texts or images else Roles()


def _sample(cells: Any) -> list[Any]:
    rows = sample_rows(len(cells), 1000, np.random.default_rng(0))
    sample = cells.iloc[rows].tolist() if isinstance(cells, pd.Series) else [cells[row] for row in rows]
    return [cell for cell in sample if not _absent(cell)]


def _are_images(cells: list[Any]) -> bool:
    """Paths, or strings that mostly end like image files, of which some exist."""
    if any(isinstance(cell, PathLike) for cell in cells):
        return True
    short = (cell for cell in cells if isinstance(cell, str) and len(cell) < 1000)
    named = [cell for cell in short if cell[-6:].lower().endswith(IMAGE_SUFFIXES)]
    return 2 * len(named) > len(cells) and any(map(os.path.isfile, named))


def _is_prose(cells: list[Any], alone: bool) -> bool:
    """Several words a cell that seldom repeat, or long sentences however often they do. Else it is a category."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if 2 * len(texts) <= len(cells):
        return False
    words = np.mean([len(_WORD.findall(text[:500])) for text in texts])
    varied = 2 * len(set(texts)) > len(texts)
    return bool(words >= 8 or (varied and words >= 2.5) or (alone and words >= 1))


def _listed(items: Any) -> list[Any] | None:
    """The items as a list, if they are one-dimensional."""
    if isinstance(items, str | bytes | PathLike):
        raise FewaskError(f"The items must be a list, even of one, and not a single {type(items).__name__}.")
    if isinstance(items, list | tuple):
        return None if items and isinstance(items[0], list | tuple | np.ndarray) else list(items)
    return items.tolist() if getattr(items, "ndim", 0) == 1 and hasattr(items, "tolist") else None


def _texts(cells: Sequence[Any]) -> list[str]:
    """Without the space around them, and without lone surrogates, which no tokenizer takes."""
    texts = (cell.strip() if isinstance(cell, str) else "" if _absent(cell) else str(cell) for cell in cells)
    return [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]


def _is_no_text(cell: Any) -> bool:
    return not isinstance(cell, str) and (isinstance(cell, bytes) or not (np.isscalar(cell) or _absent(cell)))


def _absent(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True
