"""What each column of a table is, and the items that follow from that."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewask.core.errors import FewaskError
from fewask.formats import values
from fewask.formats.folders import IMAGE_SUFFIXES
from fewask.formats.label_cells import is_yes_no
from fewask.formats.layout import Options
from fewask.formats.table import Table, holds_lists, name_key
from fewask.formats.text import shown

LEARNED_FROM = ("text", "image", "number", "date", "category", "vector")
_ID_NAMES = re.compile(
    r"(?:.*[ .])?(?:id|uuid|guid|pmid|ref|reference|key)|item|file ?names?|file|index|row|n[or]\.?|#|unnamed: 0|.*index level 0|编号|序号"
)
_COUNTER_NAMES = re.compile(r".* (?:n[or]\.?|number|#)|column1|ticket|case|number")
_TEXT_NAMES = ("text", "body", "content", "message", "comment", "description", "subject", "title", "review", "文本")
_SAMPLE = 500


@dataclass(frozen=True)
class Role:
    """kind: one of `LEARNED_FROM`, or id, group, labels or unused. why: the reason for leaving it unused."""

    kind: str
    why: str = ""


Roles = dict[str, Role]


def assign_roles(table: Table, options: Options, label_columns: Collection[str]) -> Roles:
    """A role for each column: the user's choice, or else by its name and what it holds."""
    roles = {name: Role("labels") for name in label_columns}
    roles |= {table.column(name): Role("unused", "left out by --ignore") for name in options.ignore}
    chosen = [("group", options.group), ("id", options.id), ("image", options.image)]
    for kind, name in chosen + [("text", name) for name in options.texts]:
        if name:
            roles[table.column(name)] = Role(kind)
    wanted = None if options.features is None else {table.column(name) for name in options.features}
    named = {role.kind for role in roles.values()}
    for name, column in table.frame.items():
        if name in roles:
            continue
        role = _guess(name, column)
        if role.kind == "id" and ("id" in named or not _can_be_id(table, name)):
            role = Role("unused", "an identifier")
        elif role.kind in ("text", "image") and {"text", "image"} & named - {"image" if role.kind == "text" else ""}:
            role = role if name in (wanted or ()) else Role("unused", f"{role.kind}, but not named by --{role.kind}")
        elif wanted is not None and name not in wanted and role.kind in LEARNED_FROM[2:]:
            role = Role("unused", "not named by --features")
        if role.kind == "unused" and name in (wanted or ()):
            role = Role("number" if values.plain_numbers(column) is not None else "category")
        named |= {role.kind} & {"id"}
        roles[name] = role
    roles = {name: roles[name] for name in table.frame.columns}
    if not columns_of(roles, *LEARNED_FROM):
        seen = "; ".join(f"{name}: {role.why or role.kind}" for name, role in list(roles.items())[:10])
        raise FewaskError(f"{table.path} has no column to learn from ({seen}). Name one with --text or --features.")
    return roles


def columns_of(roles: Roles, *kinds: str) -> list[str]:
    """The columns that have one of these roles."""
    return [name for name, role in roles.items() if role.kind in kinds]


def _guess(name: str, column: pd.Series) -> Role:
    key = name_key(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", name))
    given = column.dropna() if column.hasnans else column
    sample = given.iloc[:: max(1, len(given) // _SAMPLE)]
    if given.empty:
        return Role("unused", "empty")
    if key in ("fold", "split"):
        return Role("unused", "it only splits the data")
    if holds_lists(column):
        sizes = set(map(len, given))
        is_vector = len(sizes) == 1 and min(sizes) > 1 and not isinstance(given.iloc[0][0], str)
        return Role("vector") if is_vector else Role("unused", "lists")
    if column.dtype.kind == "M":
        return Role("date")
    numbers = values.plain_numbers(given)
    if numbers is not None:
        counts = len(numbers) >= 5 and bool((np.diff(numbers) == 1).all())
        distinct = _COUNTER_NAMES.fullmatch(key) and (numbers % 1 == 0).all() and given.is_unique
        padded = column.dtype.kind == "O" and sample.str.fullmatch(r"0\d+").any()
        if _ID_NAMES.fullmatch(key) or distinct or (counts and numbers[0] in (0, 1) and len(numbers) >= 20):
            return Role("id")
        return Role("number") if not padded else Role("id" if given.is_unique else "category")
    words = values.words_of(sample).dropna()
    if words.empty:
        return Role("unused", "empty")
    if words.str.endswith(IMAGE_SUFFIXES).mean() > 0.9 and not words.str.contains("://").any():
        return Role("image")
    if _ID_NAMES.fullmatch(key):
        return Role("id")
    if values.date_share(words) >= 0.9:
        return Role("date")
    if values.number_share(words) >= 0.95:
        return Role("number")
    varied = words.nunique() / len(words)
    # Scripts without spaces count a word for every two characters.
    length = (words.str.count(r"\s+") + 1 + words.str.count("[\u0e00-\u0e7f\u3040-\u9fff]") / 2).mean()
    if key in _TEXT_NAMES or (length >= 4 and varied > 0.05) or (length >= 2 and varied > 0.5 and len(words) > 20):
        return Role("text")
    if varied > 0.9 and len(words) >= 5 and not is_yes_no(sample):
        return (
            Role("id")
            if words.str.contains(r"\d").mean() > 0.8 and length < 1.5
            else Role("unused", "different in almost every row")
        )
    return Role("category")


def _can_be_id(table: Table, name: str) -> bool:
    """A guessed id must be whole. One called `id` is the id in any case, so that its faults are reported."""
    ids = table.texts(name).str.strip()
    return name_key(name) == "id" or (table.find("id") is None and ids.is_unique and bool((ids != "").all()))


def ids_of(table: Table, roles: Roles) -> list[str] | None:
    """Each row's id exactly as typed: from the id column, or else from distinct image paths."""
    named = columns_of(roles, "id") or [name for name in columns_of(roles, "image") if _can_be_id(table, name)]
    if not named:
        return None
    ids = table.texts(named[0]).str.strip()
    mend = "Give each row its own id, or name another column with --id."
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
    parts: dict[str, Any] = {}
    numbers = [table.column(name) for name in columns_of(roles, "number")]
    if texts := columns_of(roles, "text"):
        cells = zip(*(table.texts(table.column(name)).str.strip().tolist() for name in texts), strict=True)
        parts[texts[0]] = ["\n".join(filter(None, row)) for row in cells]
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
    return np.column_stack(list(parts.values())) if kinds <= {"number", "vector"} else pd.DataFrame(parts)


def vectors_of(table: Table, name: str) -> np.ndarray:
    """A column of lists of numbers, as (rows, width)."""
    cells = table.frame[name].tolist()
    sizes = [
        len(cell) if isinstance(cell, list) and not any(isinstance(x, str) for x in cell[:1]) else 0 for cell in cells
    ]
    if min(sizes) < max(1, *sizes):
        raise table.error(sizes.index(min(sizes)), f"{name!r} is not a list of {max(sizes)} numbers. Fill it in.")
    return np.array(cells, dtype=np.float32)


def _image_paths(table: Table, name: str) -> list[Path]:
    """Paths start from the table's folder, or from the one folder in it that holds the first images."""
    cells = table.texts(name).str.strip().str.replace("\\", "/").tolist()
    home = (table.path if table.path.is_dir() else table.path.parent).resolve()
    folders = [home, Path.cwd(), *sorted(folder for folder in home.iterdir() if folder.is_dir())]
    found = [sum((folder / cell[:250]).is_file() for cell in cells[:20]) for folder in folders]
    return [folders[found.index(max(found))] / cell for cell in cells]
