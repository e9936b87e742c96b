"""An item as the page shows it: its id, its texts, its short fields and its images."""

import io
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.turns import checked_item
from fewask.features.pixels import read_picture
from fewask.formats.table import as_text
from fewask.project import Project
from fewask.workflows.showing import columns_as, shown_columns

SHOWN_CHARACTERS = 200_000
SHORT_CHARACTERS = 30
PICTURE_SIDE = 1600
KEPT_CARDS = 1000
NUMERALS = set("0123456789.+-einf")
Card = dict[str, Any]


def cards_of(project: Project, rows: Sequence[int]) -> list[Card]:
    """Plain JSON for each item. Of images there is only the count: a file's name may give away its label."""
    if not len(rows):
        return []
    shown = shown_columns(project, rows)
    prose = {*columns_as(project, "text"), *(shown if project.pool.kind == "texts" else ())}
    cards = []
    for row, id, cells in zip(rows, project.pool.ids(rows), shown.itertuples(index=False), strict=True):
        card: Card = {"item": int(row), "id": id, "texts": [], "fields": [], "images": 0}
        for name, cell in zip(shown, cells, strict=True):
            text = _text(cell)
            if isinstance(cell, Path):
                card["images"] += 1
            elif name in prose or len(text) > SHORT_CHARACTERS or "\n" in text:
                more = max(0, len(text) - SHOWN_CHARACTERS)
                card["texts"].append({"name": str(name), "text": text[:SHOWN_CHARACTERS], "more": more})
            else:
                card["fields"].append({"name": str(name), "text": text})
        cards.append(card)
    return cards


def holding(project: Project, rows: Array, words: Sequence[str]) -> Array:
    """(rows,) mask of the items that have each word, in any case, on their card or in an image file's name."""
    holds = np.ones(len(rows), bool)
    if not words:
        return holds
    shown = shown_columns(project, rows)
    for word in map(str.casefold, words):
        # Writing numbers out is the slow part, and most words cannot be in one.
        part = shown if set(word) <= NUMERALS else shown.loc[:, [dtype.kind not in "iuf" for dtype in shown.dtypes]]
        cells = (map(_text, column.tolist()) for _, column in part[holds].items())
        holds[holds] = [word in "\n".join(row).casefold() for row in zip(*cells, strict=True)] or False
    return holds


def picture(project: Project, item: int, number: int) -> bytes:
    """One of an item's images as a JPEG. It is decoded and drawn anew, so nothing but pixels can be served."""
    cells = shown_columns(project, [checked_item(item, len(project))]).iloc[0]
    paths = [cell for cell in cells if isinstance(cell, Path)]
    if not 0 <= number < len(paths):
        raise FewaskError(f"Item {item} has no image {number}.")
    if isinstance(image := read_picture(paths[number], PICTURE_SIDE), str):
        raise FewaskError(f"The image {paths[number].name} is missing or cannot be read. Put it back, or skip it.")
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    image.info.clear()
    image.save(data := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return data.getvalue()


class CardCache:
    """The cards of queued items, so that an answer need not wait for the next item to be read from the file."""

    def __init__(self, project: Project) -> None:
        self._project, self._lock = project, threading.Lock()
        self._cards: OrderedDict[int, Card] = OrderedDict()

    def keep(self, cards: Iterable[Card]) -> None:
        with self._lock:
            for card in cards:
                self._cards[card["item"]] = card
                self._cards.move_to_end(card["item"])
            while len(self._cards) > KEPT_CARDS:
                self._cards.popitem(last=False)

    def get(self, item: int) -> Card:
        if (card := self._cards.get(item)) is None:
            self.keep([card := cards_of(self._project, [item])[0]])
        return card


def _text(cell: Any) -> str:
    """A small number loses the digits that only rounding put there."""
    if isinstance(cell, Path):
        return cell.name
    return f"{cell:.7g}" if isinstance(cell, float) and abs(cell) < 1e4 else as_text(cell)
