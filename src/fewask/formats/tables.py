"""Tables in and out, by the file's suffix."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pandas as pd

from fewask.core.errors import FewaskError
from fewask.core.suffixes import IMAGE_SUFFIXES, JSON_SUFFIXES
from fewask.formats.delimited import read_delimited, write_delimited
from fewask.formats.folders import lines_table, read_folder
from fewask.formats.json_rows import json_table, records_of, write_json
from fewask.formats.layout import Options
from fewask.formats.parquet import opened_parquet, read_parquet, write_parquet
from fewask.formats.table import Table, name_key
from fewask.formats.text import read_text, suffix_of

WRITTEN_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".json")
UNREAD_SUFFIXES = (
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".zip",
    ".pdf",
    ".doc",
    ".docx",
    ".fewask",
    ".npy",
    ".npz",
    ".pkl",
)


def read_table(
    path: Path, options: Options | None = None, expect: Collection[str] = (), rows_needed: bool = True
) -> Table:
    """A table from a file or a folder. `expect` names likely columns, which helps to find the header."""
    options, suffix = options or Options(), suffix_of(path)
    if not path.exists():
        raise FewaskError(f"There is no file {path}. Check the path.")
    if path.is_dir():
        table = read_folder(path, options.encoding)
    elif suffix in IMAGE_SUFFIXES:
        raise FewaskError(f"{path} is one image. Name the folder that holds the images.")
    elif suffix == ".fewask":
        raise FewaskError(f"{path} is a project, where a file of data belongs. `fewask export` writes its table.")
    elif suffix in UNREAD_SUFFIXES:
        raise FewaskError(f"{path}: {suffix} files are not read. Save it as one of {', '.join(WRITTEN_SUFFIXES)}.")
    elif suffix in (".xlsx", ".xlsm"):
        from fewask.formats.xlsx import read_xlsx  # openpyxl is slow to import

        table = read_xlsx(path, options, expect)
    elif suffix in (".parquet", ".pq"):
        table = read_parquet(path)
    elif suffix in JSON_SUFFIXES:
        table = json_table(read_text(path, options.encoding), path)
    elif suffix == ".txt" and not _is_table(text := read_text(path, options.encoding), options, expect):
        table = lines_table(text, path)
    else:
        table = read_delimited(path, options, expect)
    if rows_needed and (not len(table) or table.frame.columns.empty):
        raise FewaskError(f"{path} has no rows of data.")
    return table


def heading_of(path: Path) -> str:
    """A text with the column names of a table that fewask wrote, for which its rows are not read."""
    if suffix_of(path) == ".xlsx":
        from fewask.formats.xlsx import first_row

        return str(first_row(path))
    if suffix_of(path) == ".parquet":
        with opened_parquet(path) as file:
            return str(file.schema_arrow.names)
    with path.open(encoding="utf-8", errors="replace") as text:
        return text.read(1 << 16)


def _is_table(text: str, options: Options, expect: Collection[str]) -> bool:
    """Excel saves "Unicode Text" as .txt with tabs. Other .txt files hold a text a line."""
    lines = [line for line in text[:100_000].split("\n")[:50] if line.strip()]
    keys, marks = (
        set(map(name_key, expect)),
        [mark for mark in "\t,;|" if 3 * sum(mark in line for line in lines) > 2 * len(lines)],
    )
    named = any(keys & set(map(name_key, lines[0].split(mark))) for mark in marks)
    return bool(options.separator or options.header) or named or "\t" in marks


def check_writable(path: Path, suffixes: Sequence[str] = WRITTEN_SUFFIXES) -> None:
    """Refuse a place or a format that cannot be written, before any long work."""
    if path.suffix.lower() not in suffixes:
        raise FewaskError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise FewaskError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which replaces `path` only once it is whole."""
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise FewaskError(
            f"Cannot write {path}: {error.strerror or error}. Close it if it is open, or write elsewhere."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    frames: pd.DataFrame | Iterable[pd.DataFrame],
    path: Path,
    choices: Mapping[str, Sequence[str]] | None = None,
    images: Collection[str] = (),
) -> None:
    """Write a table, or its blocks of rows, whole or not at all.

    In a workbook, `choices` are drop-down lists, and the paths in the columns `images` are links.
    """
    check_writable(path)
    suffix = path.suffix.lower()
    frames = [frames] if isinstance(frames, pd.DataFrame) else frames
    with replacing(path) as draft:
        if suffix == ".xlsx":
            from fewask.formats.xlsx import write_xlsx

            write_xlsx(pd.concat(frames), draft, choices or {}, images)
        elif suffix == ".parquet":
            write_parquet(frames, draft)
        elif suffix in JSON_SUFFIXES:
            write_json(chain.from_iterable(map(records_of, frames)), draft, lines=suffix == ".jsonl")
        else:
            write_delimited(frames, draft, "\t" if suffix == ".tsv" else ",")
