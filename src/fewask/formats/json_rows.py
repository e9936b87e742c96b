"""JSON and JSON Lines files, in and out."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from fewask.core.errors import FewaskError
from fewask.formats.table import Table, as_text, frame_of_records
from fewask.formats.text import shown

_SPACE = re.compile(r"\s*")
_HALF_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")


def parse_records(text: str, source: object) -> tuple[list[dict[str, Any]], list[int], str]:
    """The records of a JSON document or of JSON Lines, each one's number, and what those numbers count.

    A document is a list of records or of texts, an object around one such list, or an object of columns.
    """
    values: list[Any] = []
    numbers: list[int] = []
    decoder, line, end = json.JSONDecoder(), 1, 0
    start, halves = 0, bool(_HALF_CHARACTER.search(text))
    try:
        while (following := _SPACE.match(text, end)) and following.end() < len(text):
            line += text.count("\n", start, following.end())
            start = following.end()
            value, end = decoder.raw_decode(text, start)
            if halves and _HALF_CHARACTER.search(text, start, end):  # an emoji that another program cut in two
                value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
            values.append(value)
            numbers.append(line)
    except json.JSONDecodeError as error:
        raise FewaskError(f"{source}, line {error.lineno}: this is not JSON ({error.msg}). Correct it.") from None
    except (RecursionError, ValueError):
        raise FewaskError(f"{source}, line {line}: this JSON is nested too deeply, or a number is too long.") from None
    unit = "line"
    if len(values) == 1 and (listed := _listed(values[0])) is not None:
        values, numbers, unit = listed, list(range(1, len(listed) + 1)), "record"
    for number, value in zip(numbers, values, strict=True):
        if not isinstance(value, dict | str):
            raise FewaskError(
                f'{source}, {unit} {number}: {shown(as_text(value))} is not a record such as {{"text": ...}}.'
            )
    return [{"text": value} if isinstance(value, str) else value for value in values], numbers, unit


def first_record(text: str) -> dict[str, Any]:
    """The record that the text opens with, without parsing the rest; empty if there is none."""
    try:
        record, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return {}
    return dict(record)


def _listed(document: Any) -> list[Any] | None:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    parts = list(document.values())
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts) and len(parts) > 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) > 1 and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for part in parts for key in part):  # columns, as pandas writes them
            return [{name: part.get(row) for name, part in document.items()} for row in parts[0]]
        return [{"id": key, **part} for key, part in document.items()]
    lists = [
        part for part in parts if isinstance(part, list) and (len(parts) == 1 or (part and isinstance(part[0], dict)))
    ]
    return lists[0] if len(lists) == 1 and "annotations" not in document else None


def json_table(text: str, path: Path) -> Table:
    """A row a record."""
    records, numbers, unit = parse_records(text, path)
    return Table(frame_of_records(records, numbers, path), path, unit)


def records_of(frame: pd.DataFrame) -> Iterable[dict[str, Any]]:
    """The rows as plain records, with None where a cell is empty."""
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items()]
    return (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))


def write_json(records: Iterable[dict[str, Any]], path: Path, lines: bool) -> None:
    """A record a line, or one list."""
    encode = json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    with path.open("w", encoding="utf-8", newline="\n") as file:
        if lines:
            file.writelines(f"{encode(record)}\n" for record in records)
        else:
            file.write("[\n" + ",\n".join(map(encode, records)) + "\n]\n")
