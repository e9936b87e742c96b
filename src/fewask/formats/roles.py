"""What each column of a table is."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.suffixes import IMAGE_SUFFIXES
from fewask.formats import values
from fewask.formats.label_cells import LIST_NAMES, is_yes_no
from fewask.formats.layout import Options
from fewask.formats.table import Table, holds_lists, name_key

LEARNED_FROM = ("text", "image", "number", "date", "category", "vector")
_ID_NAMES = re.compile(
    r"(?:.*[ .])?(?:id|uuid|guid|pmid|ref|reference|key)|item|file ?names?|file|index|row|n[or]\.?|#"
    r"|unnamed: 0|index level 0|编号|序号"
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
_SHORT = Role("unused", "short and different in most rows, as names are")
_OTHER_TEXT = Role("unused", "text, but not named by --text")


def assign_roles(table: Table, options: Options, label_columns: Collection[str]) -> Roles:
    """A role for each column: the user's choice, or else by its name and what it holds."""
    roles = {name: Role("labels") for name in label_columns}
    roles |= {table.column(name): Role("unused", "left out by --ignore") for name in options.ignore}
    chosen = [("group", options.group), ("id", options.id), ("image", options.image)]
    for kind, name in chosen + [("text", name) for name in options.texts]:
        if name:
            roles[table.column(name)] = Role(kind)
    wanted = None if options.features is None else {table.column(name) for name in options.features}
    guesses = {name: _guess(name, column) for name, column in table.frame.items() if name not in roles}
    _choose_id(table, guesses, named=bool(options.id))
    _choose_texts(guesses, options)
    if columns_of(roles | guesses, "text", "image"):
        guesses |= dict.fromkeys(_other_labels(table, label_columns, guesses), Role("unused", "it looks like a label"))
    for name, role in guesses.items():
        if wanted is not None and name not in wanted and role.kind in LEARNED_FROM[2:]:
            role = Role("unused", "not named by --features")
        elif name in (wanted or ()) and role.kind not in LEARNED_FROM:
            kind = "text" if role in (_SHORT, _OTHER_TEXT) else "category"
            role = Role(kind if values.plain_numbers(table.frame[name]) is None else "number")
        roles[name] = role
    roles = {name: roles[name] for name in table.frame.columns}
    if not columns_of(roles, *LEARNED_FROM):
        seen = "; ".join(f"{name}: {role.why or role.kind}" for name, role in list(roles.items())[:10])
        raise FewaskError(f"{table.path} has no column to learn from ({seen}). Name one with --text or --features.")
    return roles


def columns_of(roles: Roles, *kinds: str) -> list[str]:
    """The columns that have one of these roles."""
    return [name for name, role in roles.items() if role.kind in kinds]


def can_be_id(table: Table, name: str) -> bool:
    """A guessed id must be whole. One called `id` is the id in any case, so that its faults are reported."""
    ids = table.texts(name).str.strip()
    return name_key(name) == "id" or (ids.is_unique and bool((ids != "").all()))


def _choose_id(table: Table, guesses: Roles, named: bool) -> None:
    """Of the identifiers only one is the id: `id` before `ticket_id`, and that before a column that only counts."""
    identifiers = sorted(
        columns_of(guesses, "id"), key=lambda name: (_key(name) != "id", not _key(name).endswith("id"))
    )
    chosen = None if named else next((name for name in identifiers if can_be_id(table, name)), None)
    guesses |= {name: Role("unused", "an identifier") for name in identifiers if name != chosen}


def _choose_texts(guesses: Roles, options: Options) -> None:
    """Named texts and images are the only ones. Short phrases are the text where there is nothing else."""
    if options.texts:
        guesses |= dict.fromkeys(columns_of(guesses, "text"), _OTHER_TEXT)
    if options.texts or options.image:
        guesses |= dict.fromkeys(columns_of(guesses, "image"), Role("unused", "images, but not named by --image"))
    elif not columns_of(guesses, *LEARNED_FROM):
        guesses |= {name: Role("text") for name, role in guesses.items() if role == _SHORT}


def _other_labels(table: Table, label_columns: Collection[str], guesses: Roles) -> list[str]:
    """Yes/no columns in one run with the label columns. They are labels too, which the user did not ask for."""
    others = []
    for names in (table.frame.columns, table.frame.columns[::-1]):
        in_run = False
        for name in names:
            in_run = name in label_columns or (in_run and is_yes_no(table.frame[name]))
            others += [name] if in_run and name in guesses else []
    return others


def _key(name: str) -> str:
    return name_key(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", name))


def _guess(name: str, column: pd.Series) -> Role:
    key, given = _key(name), column.dropna() if column.hasnans else column
    if given.empty:
        return Role("unused", "empty")
    if key in ("fold", "split"):
        return Role("unused", "it only splits the data")
    if key in LIST_NAMES:
        return Role("unused", "labels, but not the project's; --label-column reads it")
    if holds_lists(column):
        sizes = set(map(len, given))
        is_vector = len(sizes) == 1 and min(sizes) > 1 and not isinstance(given.iloc[0][0], str)
        return Role("vector") if is_vector else Role("unused", "lists")
    if column.dtype.kind == "M":
        return Role("date")
    sample = given.iloc[:: max(1, len(given) // _SAMPLE)]
    if (numbers := values.plain_numbers(sample)) is not None:
        return _guess_numbers(key, given, sample, numbers)
    if not _ID_NAMES.fullmatch(key) and values.has_fractions(sample):  # spares a wide table the patterns below
        return Role("number")
    words = values.words_of(sample).dropna()
    return Role("unused", "empty") if words.empty else _guess_words(key, words)


def _guess_numbers(key: str, given: pd.Series, sample: pd.Series, numbers: Array) -> Role:
    steps = np.diff(numbers)
    counts = len(numbers) >= 20 and bool((steps == max(1, len(given) // _SAMPLE)).all())
    if _ID_NAMES.fullmatch(key) or counts:
        return Role("id")
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return Role("number")
    if _COUNTER_NAMES.fullmatch(key) and given.is_unique:
        return Role("id")
    padded = given.dtype.kind == "O" and sample.str.fullmatch(r"0\d+").any()
    return Role("number") if not padded else Role("id" if given.is_unique else "category")


def _guess_words(key: str, words: pd.Series) -> Role:
    varied = words.nunique() / len(words)
    # Scripts without spaces count a word for every two characters.
    length = (words.str.count(r"\s+") + 1 + words.str.count("[\u0e00-\u0e7f\u3040-\u9fff]") / 2).mean()
    if words.str.endswith(IMAGE_SUFFIXES).mean() > 0.9 and not words.str.contains("://").any():
        return Role("image")
    if _ID_NAMES.fullmatch(key) and (length < 4 or key in ("id", "file")):
        return Role("id")
    if _COUNTER_NAMES.fullmatch(key) and varied > 0.9 and length < 1.5 and not words.str.contains("[.,]").any():
        return Role("id")
    # A few odd cells do not change what a column is. They are reported when it is read.
    most = min(0.95, max(0.75, 1 - 1.5 / len(words)))
    if values.number_share(words) >= most:
        return Role("number")
    if values.date_share(words) >= most:
        return Role("date")
    if key in _TEXT_NAMES or (length >= 4 and varied > 0.05):
        return Role("text")
    if varied > 0.9 and len(words) >= 5 and length < 1.5 and words.str.contains(r"\d").mean() > 0.8:
        return Role("id")
    if (varied > 0.9 and len(words) >= 5) or (varied > 0.5 and len(words) > 20):
        return _SHORT
    return Role("category")
