"""Finding the project's item that a row of a file is about."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from fewask.core.errors import FewaskError
from fewask.formats.table import as_text, as_texts
from fewask.formats.tasks import ITEM_ID
from fewask.formats.text import shown
from fewask.project import Project
from fewask.workflows.showing import content_of, id_column, shown_columns


class Matcher:
    """By id; for another tool's file, which may have lost the ids, also by text or file name."""

    def __init__(self, project: Project, ids: Sequence[str] = ()) -> None:
        """`ids` are those that will be asked for, so that they are looked up at once."""
        self._project = project
        self._found = dict(zip(ids, project.pool.positions(ids), strict=True))
        self._by_number: dict[float | None, list[int]] = {}

    def by_id(self, id: str, beside: Mapping[str, str] | None = None) -> int:
        """`beside` is what the row shows of the item.

        A spreadsheet that opens a CSV file turns 007 into 7. What the row shows then tells which item is meant.
        """
        exact = self._found[id] if id in self._found else self._project.pool.positions([id])[0]
        alike = self._alike(id) if exact is None or beside else []
        if exact is not None and len(alike) < 2:
            return exact
        fitting = [item for item in alike if beside and self._shows(item, beside)]
        if len(fitting) == 1:
            return fitting[0]
        if exact is not None:
            return exact
        if alike:
            meant = self._project.pool.ids(alike[:1])[0]
            raise FewaskError(
                f"No item has the id {shown(id)}, but a spreadsheet may have changed {meant!r} into that. "
                "Type the id as text, or use .xlsx files."
            )
        raise FewaskError(f"No item has the id {shown(id)}. Write it exactly as it is in the data.")

    def by_data(self, data: Mapping[str, Any]) -> int:
        """The item that a tool's task shows. A tool's own `id` is trusted only if the content does not tell."""
        if data.get(ITEM_ID) is not None:
            return self.by_id(as_text(data[ITEM_ID]))
        name = id_column(self._project)
        if name != "id" and data.get(name) is not None:
            return self.by_id(as_text(data[name]))
        cells = [cell.strip() for cell in data.values() if isinstance(cell, str)]
        keys = [key for cell in cells for key in (cell, PureWindowsPath(cell).name) if key]
        items = next((self._by_content[key] for key in keys if key in self._by_content), [])
        if len(items) == 1:
            return items[0]
        if data.get(name) is not None and (items or not {"text", "filename"} & set(data)):
            item = self.by_id(as_text(data[name]))
            if item in items or not items:
                return item
        problem = "several items have" if items else "no item has"
        raise FewaskError(f"It has no {ITEM_ID}, and {problem} its text or file name. Add an {ITEM_ID}.")

    def _shows(self, item: int, beside: Mapping[str, str]) -> bool:
        own = shown_columns(self._project, [item])
        texts = {name: as_texts(own[name]).iloc[0] for name in own if name in beside}
        words = {name: text for name, text in texts.items() if any(map(str.isalpha, text))} or texts
        return bool(words) and all(text.split()[:50] == beside[name].split()[:50] for name, text in words.items())

    def _alike(self, id: str) -> list[int]:
        """The items whose ids are the same number as this one. One pass over the ids serves all that were named."""
        if (number := _as_number(id)) is None:
            return []
        if number not in self._by_number:
            numbers = {other for other in map(_as_number, [id, *self._found]) if other is not None}
            self._by_number = {other: [] for other in numbers}
            for item, found in self._project.pool.ids_near(numbers):
                self._by_number.get(_as_number(found), []).append(item)
        return self._by_number[number]

    @cached_property
    def _by_content(self) -> dict[str, list[int]]:
        items: dict[str, list[int]] = {}
        for rows in self._project.pool.batches():
            for item, content in zip(rows.tolist(), content_of(self._project, rows), strict=True):
                key = PureWindowsPath(content["image"]).name if "image" in content else content["text"].strip()
                items.setdefault(key, []).append(item)
        return items


def _as_number(id: str) -> float | None:
    with suppress(ValueError):
        return float(id.replace(",", ".")) if id[:1].isdigit() else None
    return None
