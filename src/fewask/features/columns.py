"""A DataFrame's columns as numbers: categories, dates, durations and numbers typed as text."""

from typing import Any

import numpy as np
import pandas as pd

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError

MOST_CATEGORIES = 200
Plan = list[dict[str, Any]]
"""For each column its `name`, its `kind` (number, date or category) and a category's `levels`. Plain JSON."""


def plan_columns(frame: pd.DataFrame) -> Plan:
    """Decide what each column is."""
    names = [str(name) for name in frame.columns]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise FewaskError(f"The table has several columns named {twice[0]!r}. Give each its own name.")
    return [{"name": name, **_describe(frame.iloc[:, i])} for i, name in enumerate(names)]


def to_numbers(frame: pd.DataFrame, plan: Plan) -> Array:
    """(rows, numbers) float64 with NaN for missing. Columns are matched by name, and others are ignored."""
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    parts = []
    for step in plan:
        if step["name"] not in frame.columns:
            raise FewaskError(f"The table lacks the column {step['name']!r}, which the pool has. Add it.")
        column = frame[step["name"]]
        if step["kind"] == "category":
            codes = pd.Index(step["levels"], dtype=object).get_indexer(_spelling(column))
            parts.append(codes[:, None] == np.arange(len(step["levels"])))
            continue
        parsed = _numbers(column) if step["kind"] == "number" else _dates(column)
        bad = (parsed.isna() & _present(column)) | parsed.isin([np.inf, -np.inf])
        if bad.any():
            row = int(bad.to_numpy().argmax())
            raise FewaskError(
                f"Row {row}, column {step['name']!r} holds {column.iloc[row]}, which is no "
                f"{'finite number' if step['kind'] == 'number' else 'date'}. Correct it or leave it empty."
            )
        parts.append(parsed.to_numpy()[:, None] if step["kind"] == "number" else _calendar(parsed))
    return np.hstack(parts, dtype=np.float64)


def column_owners(plan: Plan) -> Array:
    """For each column of `to_numbers`, the position of the table's column that it came from."""
    widths = [{"number": 1, "date": 7}.get(step["kind"]) or len(step["levels"]) for step in plan]
    return np.repeat(np.arange(len(plan)), widths)


def _describe(column: pd.Series) -> dict[str, Any]:
    if pd.api.types.is_datetime64_any_dtype(column):
        return {"kind": "date"}
    if not isinstance(column.dtype, pd.CategoricalDtype):
        given = column[_present(column)]
        for kind, parse in (("number", _numbers), ("date", _dates)):
            if parse(given[:50]).notna().all() and parse(given).notna().all():
                return {"kind": kind}
    counts = _spelling(column).value_counts()
    return {"kind": "category", "levels": sorted(counts[counts > 1].index[:MOST_CATEGORIES])}


def _present(column: pd.Series) -> pd.Series:
    return column.notna() if column.dtype.kind != "O" else _spelling(column) != ""


def _spelling(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip().str.casefold()


def _numbers(column: pd.Series) -> pd.Series:
    if pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds()
    return pd.to_numeric(column, errors="coerce").astype("float64")


def _dates(column: pd.Series) -> pd.Series:
    column = column.astype("string") if column.dtype == object else column
    return pd.to_datetime(column, errors="coerce", format="ISO8601", utc=True)


def _calendar(dates: pd.Series) -> Array:
    """The moment itself, then its place in the year, the week and the day as points on circles."""
    days = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()[:, None] / 86400
    angles = 2 * np.pi * (days % (365.2425, 7, 1)) / (365.2425, 7, 1)
    return np.hstack([days, np.sin(angles), np.cos(angles)])
