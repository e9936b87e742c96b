"""CSV and TSV files, in and out."""

import codecs
import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fewask.core import limits
from fewask.core.errors import FewaskError
from fewask.formats.grid import COLUMNS, HEAD_ROWS, find_header, table_of
from fewask.formats.layout import Options
from fewask.formats.table import TEXT, Table, as_text, as_texts, check_cells, from_arrow, name_key
from fewask.formats.text import encoding_notes, read_utf8, suffix_of

_FORMULA = r"'*[=+\-@\t\r]"
"""A spreadsheet runs a cell that starts so. Written after an apostrophe, it stays text."""
_NUMBER = r"[-+]\d*[.,]?\d+(?:[eE][-+]?\d+)?"


def read_delimited(path: Path, options: Options, expect: Collection[str]) -> Table:
    """Every cell is text, exactly as typed."""
    content, encoding = read_utf8(path, options.encoding)
    notes = [] if options.encoding else encoding_notes(encoding)
    csv.field_size_limit(limits.LINE_BYTES)
    separator = options.separator
    if declared := re.match(rb'"?sep=([^\r\n][\x80-\xbf]*)"?[,;\t]*(?:\r\n?|\n)', content, re.IGNORECASE):
        separator, content = separator or declared[1].decode(), content[declared.end() :]
    start = _opened(content).read(200_000)
    separator = separator or _separator(start, "\t" if suffix_of(path) in (".tsv", ".tab") else ",", expect)
    style: dict[str, Any] = {"delimiter": separator, "skipinitialspace": f'{separator} "' in start[:100_000]}
    sound = _quoted_soundly(content, separator)
    if separator == "\t" and not sound and not style["skipinitialspace"]:
        style["quoting"] = csv.QUOTE_NONE  # many programs write TSV with no quoting at all
    head = list(islice(_rows(content, path, style), HEAD_ROWS))
    above, header = find_header(head, expect, options.header)
    width = len(header) or max(map(len, head), default=0)
    limits.check_limit(f"Columns in {path}", width, COLUMNS)
    skipped = above + sum(cell.count("\n") for row in head[:above] for cell in row)
    cells = _even_cells(content, separator, skipped, width) if sound and width else []
    cells = cells or _cells(content, path, style, above, width)
    header = [re.sub(f"^'(?={_FORMULA})", "", name) for name in header]
    table = table_of([from_arrow(_as_typed(column)) for column in cells], header, above, path, notes)
    return replace(table, decimal="," if separator == ";" else ".")


def write_delimited(frames: Iterable[pd.DataFrame], path: Path, separator: str) -> None:
    """UTF-8 that a spreadsheet opens as it is, with no cell that it would run as a formula."""
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            lines = _lines([column for _, column in frame.items()], separator)
            if not number:
                header = separator.join(_guarded(pd.Series(frame.columns, dtype=TEXT)).to_pylist())
                lines = f"{header}\r\n".encode() + lines
                # Excel takes a file for the local code page unless it starts with a byte-order mark.
                file.write(b"" if lines.isascii() else codecs.BOM_UTF8)
            file.write(lines)


def _lines(columns: list[pd.Series], separator: str) -> bytes:
    cells = [
        pc.cast(pa.array(column), pa.large_string()).fill_null("") if column.dtype.kind in "iuf" else _guarded(column)
        for column in columns
    ]
    rows = pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string()))
    return "".join(f"{row}\r\n" for row in rows.to_pylist()).encode()


def _guarded(column: pd.Series) -> pa.Array:
    """Cells as they stand in the file. Quotes go round any separator, as a spreadsheet may split at another."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        choices = _guarded_choices(tuple(map(as_text, column.dtype.categories.tolist())))
        return choices.take(column.array.codes.astype(int) % len(choices))
    texts = as_texts(column)
    texts = texts.mask(texts.str.match(_FORMULA) & ~texts.str.fullmatch(_NUMBER), "'" + texts)
    quoted = '"' + texts.str.replace('"', '""') + '"'
    return pa.array(texts.mask(texts.str.contains('[",;\t\r\n]'), quoted), pa.large_string())


@lru_cache(maxsize=1)
def _guarded_choices(categories: tuple[str, ...]) -> pa.Array:
    """An export has a column with the same categories for each label. The last choice is the empty cell."""
    return _guarded(pd.Series([*categories, ""], dtype=TEXT))


def _separator(sample: str, usual: str, expect: Collection[str]) -> str:
    """The mark that splits the first rows most evenly."""
    keys = set(map(name_key, expect))

    def evenness(separator: str) -> tuple[float, int]:
        rows: list[list[str]] = []
        with contextlib.suppress(csv.Error):
            rows += islice(filter(None, csv.reader(io.StringIO(sample), delimiter=separator)), HEAD_ROWS)
        width, count = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(1, 0)])[0]
        named = any(len(row) > 1 and keys.intersection(map(name_key, row)) for row in rows[:20])
        starts = bool(rows) and len(rows[0]) > 1
        share = count / max(1, len(rows))
        return (share + named + starts / 4 if named or starts or (share > 0.6 and count > 1) else 0), width

    scores = {separator: evenness(separator) for separator in dict.fromkeys([usual, "\t", ";", ",", "|"])}
    best = max(scores, key=lambda separator: (scores[separator][0], separator == "\t"))
    return best if scores[best][0] else "\x1f"  # one column, in which a comma is text


def _opened(content: bytes) -> io.TextIOWrapper:
    """The text, decoded only as far as it is read, with every line ending as a line feed."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _rows(content: bytes, path: Path, style: dict[str, Any]) -> Iterator[list[str]]:
    reader = csv.reader(_opened(content), strict=True, **style)
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise FewaskError(
            f"{path}, line {line}: a quoted cell is broken ({error}). "
            'Close the quote, and write a quote inside it as "".'
        ) from None


def _quoted_soundly(content: bytes, separator: str) -> bool:
    """Whether every cell that opens a quote closes it at its end. Arrow would pass over one that does not."""
    if b'"' not in content:
        return True
    mark = rf"\x{{{ord(separator):x}}}\r\n"
    cell = f'(?:"(?:[^"]|"")*"| *(?:[^" {mark}][^{mark}]*)?)'
    ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
    whole = pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(content))
    return bool(pc.match_substring_regex(whole, rf"\A(?:{cell}[{mark}])*{cell}\z")[0].as_py())


def _even_cells(content: bytes, separator: str, skipped: int, width: int) -> list[pa.Array]:
    """The fast way, for rows that all have `width` cells. Else nothing."""
    if not separator.isascii():
        return []
    names = [str(number) for number in range(width)]
    block = min(max(1 << 20, width << 12), 1 << 26)  # small enough for the processor's cache, yet many rows
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=block),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns
    except pa.ArrowInvalid:
        return []
    return [columns.pop(0).combine_chunks() for _ in names]  # each is freed once it is joined


def _cells(content: bytes, path: Path, style: dict[str, Any], above: int, width: int) -> list[pa.Array]:
    rows = list(islice(_rows(content, path, style), above, None))
    for number, row in enumerate(rows, above + 1):
        if len(row) > width and "".join(row[width:]).strip():
            raise FewaskError(
                f"{path}, row {number}: {len(row)} cells, but the table has {width} columns. "
                f"Put quotes around a cell that holds {style['delimiter']!r}."
            )
    check_cells(len(rows), width, path)
    columns = [pa.array(cells, pa.large_string()) for cells in islice(zip_longest(*rows), width)]
    columns += [pa.nulls(len(rows), pa.large_string())] * (width - len(columns))
    return [pc.if_else(pc.equal(column, ""), None, column) for column in columns]


def _as_typed(column: pa.Array) -> pa.Array:
    """With line feeds for line endings, and without the apostrophe that guards a formula."""
    held = bytes(column.buffers()[2] or b"")  # far quicker to search than the cells
    if b"\r" in held:
        column = pc.replace_substring_regex(column, "\r\n?", "\n")
    if b"'" in held and pc.any(pc.starts_with(column, "'")).as_py():
        column = pc.replace_substring_regex(column, f"^'({_FORMULA})", r"\1")
    return column
