"""A table's rows as items and ids, by the roles of its columns."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewask.core.errors import FewaskError
from fewask.formats import values
from fewask.formats.layout import Options
from fewask.formats.roles import LEARNED_FROM, Roles, can_be_id, columns_of
from fewask.formats.table import Table
from fewask.formats.text import shown


def ids_of(table: Table, roles: Roles) -> list[str] | None:
    """Each row's id exactly as typed: from the id column, or else from distinct image paths."""
    named = columns_of(roles, "id") or [name for name in columns_of(roles, "image") if can_be_id(table, name)]
    if not named:
        return None
    ids = table.texts(named[0]).str.strip()
    mend = "Give each row its own id, name another column with --id, or leave this one out with --ignore."
    if (empty := (ids == "").to_numpy(bool)).any():
        raise table.error(int(empty.argmax()), f"the id in {named[0]!r} is empty. {mend}")
    if (twice := ids.duplicated().to_numpy()).any():
        repeated = ids.iloc[twice.argmax()]
        first = f"{table.unit} {ids.index[(ids == repeated).to_numpy(bool).argmax()]}"
        raise table.error(int(twice.argmax()), f"the id {shown(repeated)} is also in {first}. {mend}")
    return ids.tolist()


def items_of(table: Table, roles: Roles, options: Options) -> Any:
    """What `Project` takes: texts, image paths or an array where the columns are of one kind, else a DataFrame.

    Several text columns, such as a subject and a body, are joined into one text.
    """
    if (learned := columns_of(roles, *LEARNED_FROM)) == columns_of(roles, "vector") and len(learned) == 1:
        return vectors_of(table, table.column(learned[0]))
    parts: dict[str, Any] = {}
    numbers = [table.column(name) for name in columns_of(roles, "number")]
    if texts := columns_of(roles, "text"):
        cells = [table.texts(table.column(name)).str.strip().tolist() for name in texts]
        parts[texts[0]] = ["\n".join(filter(None, row)) for row in zip(*cells, strict=True)] if cells[1:] else cells[0]
    for name in columns_of(roles, *LEARNED_FROM[1:]):
        kind, found = roles[name].kind, table.column(name)
        if kind == "image":
            parts[name] = _image_paths(table, found)
        elif kind == "number":
            parts[name] = values.to_numbers(table, found, options.decimal, numbers)
        elif kind == "date":
            parts[name] = values.to_dates(table, found, options.dates).array
        elif kind == "category":
            parts[name] = values.to_categories(table.frame[found]).array
        else:
            parts |= {f"{name}.{at}": part for at, part in enumerate(vectors_of(table, found).T)}
    kinds = {role.kind for role in roles.values()} & {*LEARNED_FROM}
    if len(parts) == 1 and kinds <= {"text", "image"}:
        return next(iter(parts.values()))
    return np.array(list(parts.values())).T.copy() if kinds <= {"number", "vector"} else pd.DataFrame(parts)


def vectors_of(table: Table, name: str) -> np.ndarray:
    """A column of lists of numbers, as (rows, width)."""
    cells = table.frame[name].tolist()
    if {getattr(cell, "shape", None) for cell in cells} == {getattr(cells[0], "shape", ())}:  # rows of a Parquet matrix
        return np.array(cells, dtype=np.float32)
    sizes = [
        len(cell) if isinstance(cell, list) and not any(isinstance(x, str) for x in cell[:1]) else 0 for cell in cells
    ]
    if min(sizes) < max(1, *sizes):
        raise table.error(sizes.index(min(sizes)), f"{name!r} is not a list of {max(sizes)} numbers. Fill it in.")
    return np.array(cells, dtype=np.float32)


def _image_paths(table: Table, name: str) -> list[Path]:
    """Paths start from the table's folder, the working folder, or the one folder beside the table that holds them."""
    cells = table.texts(name).str.strip().str.replace("\\", "/").tolist()
    home = (table.path if table.path.is_dir() else table.path.parent).resolve()
    folders = [home, Path.cwd(), *sorted(filter(os.path.isdir, home.iterdir()))]
    found = [sum(map(os.path.isfile, (folder / cell for cell in cells[:20]))) for folder in folders]
    best = [folder for folder, count in zip(folders, found, strict=True) if count == max(found)]
    if len(best) > 1 and best[0] not in folders[:2]:
        raise FewaskError(
            f"The images of {table.path} may be those in {best[0]} or in {best[1]}. "
            f"Put the folder's name before each file's in the column {name!r}."
        )
    return [best[0] / cell for cell in cells]
