"""Items with no table around them: a text file with one a line, or a folder with one a file."""

import re
from pathlib import Path

import pandas as pd

from fewask.core.errors import FewaskError
from fewask.core.suffixes import IMAGE_SUFFIXES
from fewask.formats.table import TEXT, Table
from fewask.formats.text import read_text

_TEXT_SUFFIXES = (".txt", ".md", ".text", ".rst")


def lines_table(text: str, path: Path) -> Table:
    """The column `text`, with a row for each line that is not blank."""
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    return Table(pd.DataFrame({"text": pd.Series(lines, dtype=TEXT)}), path, "line")


def read_folder(folder: Path, encoding: str | None) -> Table:
    """The column `file` (the path inside the folder), and `text` unless most files are images."""
    files = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    names = sorted(
        (file.as_posix() for file in files if not any(p.startswith((".", "__MACOSX")) for p in file.parts)),
        key=natural_order,
    )
    images, texts = (
        [name for name in names if name.lower().endswith(kind)] for kind in (IMAGE_SUFFIXES, _TEXT_SUFFIXES)
    )
    chosen = max(images, texts, key=len)
    if not chosen:
        kinds = ", ".join(_TEXT_SUFFIXES)
        raise FewaskError(f"The folder {folder} holds no images and no texts ({kinds}). For a table, name its file.")
    notes = []
    if others := sorted(set(names) - set(chosen)):
        notes.append(f"{len(others)} files of other kinds are left out, such as {others[0]}.")
    columns: dict[str, list[str | None]] = {"file": list(chosen)}
    if chosen is texts:
        columns["text"] = []
        for name in texts:
            try:
                columns["text"].append(read_text(folder / name, encoding).strip() or None)
            except FewaskError as error:
                columns["text"].append(None)
                notes.append(str(error))
    return Table(pd.DataFrame(columns, pd.RangeIndex(1, len(chosen) + 1), dtype=TEXT), folder, "file", notes)


def natural_order(name: str) -> list[tuple[int, str]]:
    """Sorts 2.jpg before 10.jpg."""
    return [(len(part) * (at % 2), part) for at, part in enumerate(re.split(r"([0-9]+)", name))]
