"""Excel workbooks, in and out."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from fewask.core import limits
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.suffixes import IMAGE_SUFFIXES
from fewask.formats.grid import HEAD_ROWS, find_header, table_of
from fewask.formats.layout import Options
from fewask.formats.table import Table, as_text, check_cells, name_key, typed_column

ROWS, COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")


def read_xlsx(path: Path, options: Options, expect: Collection[str]) -> Table:
    """The chosen sheet; else the one that has the expected columns; else the fullest."""
    with _reading(path):
        sheets = _sheets(path, options.sheet)
    keys = set(map(name_key, expect))

    def fit(name: str) -> tuple[int, int]:
        words = {name_key(as_text(cell)) for row in sheets[name][:20] for cell in row}
        return len(words & keys), sum(len(row) - row.count(None) for row in sheets[name])

    chosen = max(sheets, key=fit)
    notes = [f"Read the sheet {chosen!r} of {len(sheets)} (--sheet changes that)."] if len(sheets) > 1 else []
    above, header = find_header(sheets[chosen][:HEAD_ROWS], expect, options.header)
    columns = [typed_column(cells[1:]) for cells in zip_longest(header, *sheets[chosen][above:])]
    return table_of(columns, header, above, path, notes)


def first_row(path: Path) -> tuple[Any, ...]:
    """The values at the top of the first sheet."""
    with _reading(path), path.open("rb") as file:
        return next(openpyxl.load_workbook(file, read_only=True).worksheets[0].values, ())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Refuses a workbook that is too large once unpacked, or that turns out to be damaged."""
    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            size = sum(member.file_size for member in archive.infolist())
            limits.check_expansion(path, path.stat().st_size, size)
            yield
    except (FewaskError, OSError):
        raise
    except Exception as error:  # openpyxl raises many kinds, by where a file is damaged
        raise FewaskError(
            f"{path} is not a whole .xlsx workbook ({error}). Save it as .xlsx or CSV, without a password."
        ) from None


def _sheets(path: Path, name: str | None) -> dict[str, list[list[Any]]]:
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True)
        if name is not None and name not in book.sheetnames:
            raise FewaskError(f"{path}: {unknown_name('sheet', name, book.sheetnames)}")
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {}
        for sheet in visible if name is None else [book[name]]:
            formulas: list[Any] = []
            sheet.reset_dimensions()  # programs often state them wrongly
            rows = sheets[sheet.title] = [_row(cells, formulas) for cells in sheet.rows]
            while rows and not rows[-1]:
                rows.pop()
            check_cells(len(rows), max(map(len, rows), default=0), path)
            if formulas:  # take the saved results; a formula that has none is text that began with =
                computed = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet.title]
                computed.reset_dimensions()
                results = list(computed.rows)
                for row, column in ((cell.row - 1, cell.column - 1) for cell in formulas):
                    if results[row][column].value is not None or results[row][column].data_type != "n":
                        rows[row][column] = _value(results[row][column], [])
        return sheets


def _row(cells: Any, formulas: list[Any]) -> list[Any]:
    """Up to the last value. Formatting alone often reaches to the sheet's edge."""
    values = [_value(cell, formulas) for cell in cells]
    while values and values[-1] is None:
        values.pop()
    return values


def _value(cell: Any, formulas: list[Any]) -> Any:
    """The value as shown: 7 in the format 000 is 007, and an error such as #N/A is empty."""
    value = cell.value
    if cell.data_type == "f":
        formulas.append(cell)
        return str(value)
    if isinstance(value, str):
        return None if cell.data_type == "e" else _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)
    if type(value) is int and cell.has_style and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value


def write_xlsx(frame: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]], images: Collection[str]) -> None:
    """Text is stored as text, never as a formula.

    choices: a drop-down list for some columns. images: columns of paths, which become links to those images.
    """
    if len(frame) >= ROWS or frame.shape[1] > COLUMNS:
        raise FewaskError(f"A sheet cannot hold {len(frame):,} rows by {frame.shape[1]:,} columns. Write .csv.")
    columns = [_plain(column) for _, column in frame.items()]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("fewask")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(max(1, frame.shape[1]))}{len(frame) + 1}"
    wrap, wrapped = Alignment(wrap_text=True, vertical="top"), []
    for number, (name, values) in enumerate(zip(frame.columns, columns, strict=True), 1):
        letter, longest = get_column_letter(number), max(len(str(value)) for value in [name, *values[:200]])
        sheet.column_dimensions[letter].width = min(70, longest + 3)
        wrapped.append(bool(choices) and longest > 70)
        if name in choices:
            menu = DataValidation(type="list", formula1=f'"{",".join(choices[name])}"', allow_blank=True)
            menu.add(f"{letter}2:{letter}{len(frame) + 2}")
            sheet.data_validations.append(menu)

    def cell(value: Any, wraps: bool = False, links: bool = False, bold: bool = False) -> Any:
        if not isinstance(value, str) or not (wraps or links or bold or value.startswith(("=", "#"))):
            return value
        made = WriteOnlyCell(sheet, value)
        made.data_type = "s"
        if wraps:
            made.alignment = wrap
        if links and value.lower().endswith(IMAGE_SUFFIXES):
            made.hyperlink, made.font = Path(value).absolute().as_uri(), Font(underline="single", color="0563C1")
        if bold:
            made.font = Font(bold=True)
        if value.startswith("="):
            made.quotePrefix = True  # so that it is still text after someone edits it
        return made

    sheet.append([cell(name, bold=True) for name in _plain(pd.Series(frame.columns))])
    linked = [name in images for name in frame.columns]
    for row in zip(*columns, strict=True):
        sheet.append(list(map(cell, row, wrapped, linked)))
    book.save(path)


def _plain(column: pd.Series) -> list[Any]:
    """Values that a sheet holds without loss."""
    zoned = isinstance(column.dtype, pd.DatetimeTZDtype)
    too_long = column.dtype.kind in "iu" and (column.abs() >= 10**15).any()
    if column.dtype.kind == "M" and not zoned and column.dropna().eq(column.dropna().dt.normalize()).all():
        return column.dt.date.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biufM" and not zoned and not too_long:
        return column.astype(object).where(column.notna(), None).tolist()
    texts = [_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value)) for value in column.tolist()]
    if too_much := [row for row, text in enumerate(texts, 2) if len(text) > CELL_CHARACTERS]:
        raise FewaskError(
            f"Row {too_much[0]} of the column {column.name!r} is longer than the {CELL_CHARACTERS:,} "
            "characters that a cell in a sheet holds. Write .csv, .parquet or .jsonl."
        )
    return [text or None for text in texts]
