"""From a grid of cells to a table: finding the header among titles, empty rows and totals."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.formats.table import Table, as_text, name_key

HEAD_ROWS = 60
"""The header is looked for in this many rows."""
COLUMNS = 200_000
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)


def find_header(head: Sequence[Sequence[Any]], expect: Collection[str], header: int | None) -> tuple[int, list[str]]:
    """How many of the first rows lie above the data, and the header's cells (none if there is no header).

    expect: column names that the caller looks for. header: the user's own choice of row, or 0 for none.
    """
    rows = [[as_text(cell).strip() for cell in row] for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    if header == 0 or not any(filled):
        return 0, []
    if header is not None:
        if header > len(rows) or header < 0:
            raise FewaskError(f"The header must be one of the first {len(rows)} rows, not row {header}.")
        return header, rows[header - 1]
    keys = set(map(name_key, expect))
    named = [len(keys.intersection(map(name_key, row))) if keys else 0 for row in rows[:20]]
    full = [at for at, count in enumerate(filled) if 2 * count > max(filled)]
    # A short row with an empty row under it is a note above the table, such as "Exported:, today".
    first = next(
        at
        for at in full
        if filled[at] == max(filled) or (any(filled[at + 1 : at + 2]) and not rows[at][0].endswith(":"))
    )
    best = int(np.argmax(named))
    if named[best] and (
        best <= first or max(filled) == 1 or (named[best] > 1 and len(set(rows[best])) >= filled[best])
    ):
        return best + 1, rows[best]
    return (first, []) if _is_data(rows[first], rows[first + 1 :]) else (first + 1, rows[first])


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a first row is a lone sentence, or holds numbers as data does and not as names such as 2023, 2024."""
    numbers = {at: cell for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)}
    whole = [int(cell) for cell in numbers.values() if cell.isdecimal() and len(cell) < 10]
    if len(whole) == len(numbers) > 1 and set(np.diff(whole)) == {1} and (len(whole) > 2 or whole[0] > 1):
        return False
    recurs = any(cell in other[at : at + 1] for at, cell in numbers.items() for other in below)
    sentence = any(cell.count(" ") > 3 for cell in row)
    return 2 * len(numbers) > len(row) or (sentence and (recurs or len(row) == 1))


def table_of(columns: list[Any], header: list[str], above: int, path: Path, notes: list[str]) -> Table:
    """The table whose data begins after `above` rows. Empty rows, empty unnamed columns and totals are left out."""
    limits.check_limit(f"Columns in {path}", len(columns), COLUMNS)
    given = header + [""] * (len(columns) - len(header))
    kept = [at for at, column in enumerate(columns) if given[at] or not pd.isna(column).all()]
    names = [given[at] or f"column{number}" for number, at in enumerate(kept, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise FewaskError(f"{path}, row {above}: several columns are named {twice[0]!r}. Give each its own name.")
    frame = pd.DataFrame({name: columns[at] for name, at in zip(names, kept, strict=True)}, copy=False)
    frame.index = frame.index + above + 1
    if not header:
        notes.append("No row names the columns, so they are column1, column2 and so on (--header changes that).")
    elif above > 1:
        notes.append(f"Row {above} is taken as the header (--header changes that).")
    return Table(_without_extras(frame, notes) if len(frame) and names else frame, path, notes=notes)


def _without_extras(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Without blank rows, repeats of the header, and a total or a footnote at the end."""
    blank, repeats = np.arange(len(frame)), np.arange(len(frame) if frame.shape[1] > 1 else 0)
    for name, column in frame.items():
        blank, repeats = _spelled(column, blank, ""), _spelled(column, repeats, name)
        if not blank.size and not repeats.size:
            break
    if (extras := np.union1d(blank, repeats)).size:
        frame = frame.drop(frame.index[extras])
    while len(frame) > 1 and frame.shape[1] > 1:
        cells = [text for cell in frame.iloc[-1] if (text := as_text(cell).strip())]
        total = _TOTAL.fullmatch(cells[0]) and all(not re.search(r"[^\W\d]{2}", cell) for cell in cells[1:])
        apart = frame.index[-1] - frame.index[-2] > 1 and np.diff(frame.index[:-1]).max(initial=1) == 1
        alone = len(cells) == 1 and pd.notna(frame.iloc[-1, 0])
        if not total and not (alone and ((apart and " " in cells[0]) or cells[0].startswith(("```", "# ")))):
            break
        notes.append(f"Row {frame.index[-1]} is left out as a {'total' if total else 'footnote'}: {cells[0][:60]}")
        frame = frame.iloc[:-1]
    return frame


def _spelled(column: pd.Series, rows: Array, text: str) -> Array:
    """Those of the positions `rows` at which the column holds this text."""
    cells = column if len(rows) == len(column) else column.iloc[rows]
    if isinstance(cells.dtype, pd.StringDtype):
        return rows[(cells.str.strip() == text).to_numpy(bool, na_value=not text)]
    return rows[cells.isna().to_numpy() & (not text)]
