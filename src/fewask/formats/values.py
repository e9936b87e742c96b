"""Numbers and dates, as people type them in different countries."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewask.core.arrays import Array
from fewask.formats.answer_words import MISSING
from fewask.formats.table import TEXT, Table, as_texts, from_arrow
from fewask.formats.text import shown

_TRIMMINGS = "[\\s\u00a0\u202f\u2009'’$€£¥₹%]|^(?:USD|EUR|GBP|CHF|CNY|R\\$)|(?:USD|EUR|GBP|CHF|CNY|元)$"
_USUAL_BLANKS = pa.array(sorted({*MISSING, *map(str.upper, MISSING), *map(str.title, MISSING)}), pa.large_string())
_GROUPED = r"[1-9]\d{0,2}(?:G\d{2,3})*G\d{3}"
_NUMBER = rf"[-+]?(?:(?:{_GROUPED}|\d+)(?:M\d*)?|M\d+)(?:[eE][-+]?\d+)?"
_STYLE = {mark: _NUMBER.replace("M", f"[{mark}]").replace("G", f"[{group}]") for mark, group in (".,", ",.")}
"""By decimal mark: a number, with the other mark between its thousands."""
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:[,t ]+\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)"
_DATE = (
    rf"(?:[a-z]{{3,9}},? )?(?:\d{{4}}[-/.年]\d{{1,2}}[-/.月]\d{{1,2}}日?|{_YEAR_LAST}|"
    rf"\d{{1,2}}(?:st|nd|rd|th|\.)?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}}){_CLOCK}"
)


def words_of(column: pd.Series) -> pd.Series:
    """A column as trimmed text in lower case, with NA where it has no value."""
    texts = as_texts(column)
    if not pc.all(pc.string_is_ascii(pa.array(texts))).as_py():
        texts = texts.str.normalize("NFKC")
    words = pa.array(texts.str.strip().str.lower())
    return pd.Series(from_arrow(_without_blanks(words)), column.index, name=column.name)


def _without_blanks(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _USUAL_BLANKS), None, cells)


def plain_numbers(column: pd.Series) -> Array | None:
    """The column as floats if it holds nothing but numbers as a program writes them."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    return _cast(pa.array(column)) if isinstance(column.dtype, pd.StringDtype) else None


def _cast(cells: pa.Array) -> Array | None:
    try:
        pc.cast(cells[:20], pa.float64())  # fails sooner
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _bare_numbers(column: pd.Series, mark: str) -> Array | None:
    """The column as floats if it holds only blanks, and numbers with this decimal mark and no other trimming."""
    cells = pa.array(as_texts(column))
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    return _cast(_without_blanks(cells))


def has_fractions(column: pd.Series) -> bool:
    """Whether the column holds only blanks and bare numbers, with either decimal mark, of which some are not whole."""
    readings = (_bare_numbers(column, mark) for mark in ".,")
    return any(numbers is not None and (numbers[np.isfinite(numbers)] % 1).any() for numbers in readings)


def _digits(words: pd.Series) -> pd.Series:
    """Without units and spaces, and with the minus sign in front: `(1 200 €)` is `-1200`."""
    bare = pc.replace_substring_regex(pc.utf8_upper(pa.array(words)), _TRIMMINGS, "")  # pandas would loop in Python
    signed = pc.replace_substring_regex(pc.replace_substring(bare, "−", "-"), r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")
    return pd.Series(from_arrow(signed), words.index)


def number_share(words: pd.Series) -> float:
    """The share of these cells that are numbers in some spelling."""
    return float(_digits(words).str.fullmatch(f"{_STYLE['.']}|{_STYLE[',']}").mean())


def date_share(words: pd.Series) -> float:
    """The share of these cells that are dates in some spelling."""
    return float(words.str.fullmatch(_DATE).mean())


def decimal_marks(columns: Iterable[pd.Series]) -> set[str]:
    """The decimal marks that these columns prove: 1,5 and 1.234,56 prove a comma, but 1,234 proves nothing."""
    marks = set()
    for column in columns:
        if isinstance(column.dtype, pd.StringDtype):
            digits = _digits(words_of(column.drop_duplicates().iloc[:2000]).dropna())
            point, comma = digits.str.fullmatch(_STYLE["."]), digits.str.fullmatch(_STYLE[","])
            marks |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return marks


def to_numbers(table: Table, name: str, decimal: str | None, others: Iterable[str] = ()) -> Array:
    """A column as floats with NaN for missing. Its own cells, or else the `others`, tell the decimal mark."""
    column = table.frame[name]
    pointed = (decimal or table.decimal) == "."
    values = plain_numbers(column) if pointed or column.dtype.kind in "biuf" else None
    if values is None and pointed:
        values = _bare_numbers(column, ".")
    if values is None:
        mark = decimal or _decimal_mark(table, name, others)
        values = _bare_numbers(column, mark)
        values = _spelled_numbers(table, name, mark) if values is None else values
    if np.isinf(values).any():
        raise _not_a(table, name, np.isinf(values), "finite number")
    return values


def _decimal_mark(table: Table, name: str, others: Iterable[str]) -> str:
    column = table.frame[name]
    marks = decimal_marks([column.iloc[:100]]) or decimal_marks([column])
    if not marks and (unsure := words_of(column).str.contains("[.,]").fillna(False).to_numpy(bool)).any():
        marks = decimal_marks(table.frame[other] for other in others)
        if len(marks) != 1 and table.decimal == ",":
            problem = f"{shown(column.iloc[unsure.argmax()])} in {name!r} may have decimals or thousands"
            raise table.error(int(unsure.argmax()), f"{problem}. Say which with --decimal . or --decimal ,")
    return marks.pop() if len(marks) == 1 else table.decimal


def _spelled_numbers(table: Table, name: str, mark: str) -> Array:
    """Numbers in any spelling: with thousands, units, brackets or a per cent sign."""
    words = words_of(table.frame[name])
    digits = _digits(words)
    if (bad := ~digits.str.fullmatch(_STYLE[mark]).fillna(True).to_numpy(bool)).any():
        raise _not_a(table, name, bad, f"number with the decimal mark {mark!r}")
    digits = digits.str.replace("." if mark == "," else ",", "").str.replace(",", ".")
    values = pc.cast(pa.array(digits), pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(words.str.contains("%", regex=False).fillna(False).to_numpy(bool), values / 100, values)


def to_dates(table: Table, name: str, order: str | None) -> pd.Series:
    """A column as moments in UTC. `order`, dmy or mdy, is needed only if no cell shows it."""
    column = table.frame[name]
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    words = words_of(column)
    order = order or date_order(table, name)
    swap = r"\2/\1/\3" if order == "dmy" else r"\1/\2/\3"
    spelled = words.str.replace(f"^{_YEAR_LAST}", swap, regex=True).str.replace("[年月]", "-", regex=True)
    spelled = spelled.str.replace("日", "").str.upper()
    dates = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (
        rest := dates.isna() & (words.str.fullmatch(_DATE) & ~spelled.str.match(r"(?:1[3-9]|[23]\d)/")).fillna(False)
    ).any():
        dates[rest] = pd.to_datetime(spelled[rest], format="mixed", errors="coerce", utc=True).dt.as_unit("us")
    if (bad := (dates.isna() & words.notna()).to_numpy()).any():
        raise _not_a(table, name, bad, "date")
    return dates.dt.tz_localize(None)


def date_order(table: Table, name: str) -> str | None:
    """Whether the column puts the day or the month first; None if that does not matter."""
    words = words_of(table.frame[name]).fillna("")
    first, second, _ = words.drop_duplicates().str.extract(f"^{_YEAR_LAST}").dropna().astype(int).to_numpy().T
    if (first == second).all():
        return None
    if (first > 12).any() or (second > 12).any():
        return "dmy" if (first > 12).sum() >= (second > 12).sum() else "mdy"
    row = int(words.str.match(_YEAR_LAST).to_numpy(bool).argmax())
    if re.match(r"\d+\.", words.iloc[row]):  # no country writes month.day.year
        return "dmy"
    problem = f"{shown(words.iloc[row])} in {name!r} may put the day or the month first"
    raise table.error(row, f"{problem}. Say which with --dates dmy or --dates mdy.")


def to_categories(column: pd.Series) -> pd.Series:
    """A column as categories, whatever their letter case and padding."""
    return words_of(column).astype(TEXT).astype("category")


def _not_a(table: Table, name: str, bad: Array, what: str) -> Exception:
    cell = shown(table.frame[name].iloc[bad.argmax()])
    mend = f"Correct it, leave it empty, or leave the column out with --ignore {name!r}."
    return table.error(int(bad.argmax()), f"{cell} in {name!r} is not a {what}. {mend}")
