"""A block of items as a table: the user's columns, the list of labels, and each label's value, chance and source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewask.core import answers
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.suffixes import JSON_SUFFIXES
from fewask.formats import label_cells
from fewask.formats.table import TEXT
from fewask.formats.values import plain_numbers
from fewask.workflows.showing import beside

_SOURCES = {
    answers.PREDICTED: label_cells.PREDICTED,
    answers.IMPLIED: label_cells.IMPLIED,
    answers.ANSWERED: label_cells.ANSWERED,
}
UNKNOWN = len(_SOURCES)
"""The source of an open cell of an item that was set aside, for which nothing is predicted."""
_SOURCE_TYPE = pd.CategoricalDtype([*(_SOURCES[origin] for origin in sorted(_SOURCES)), "unknown"])


def labelled(own: pd.DataFrame, labels: Labels, proba: Array, yes: Array, origins: Array, suffix: str) -> pd.DataFrame:
    """The user's columns, the list of labels, each label's 1 or 0, then the probabilities, then the sources."""
    unknown = origins == UNKNOWN
    ours: dict[str, Any] = {label_cells.SUMMARY: _lists(labels, yes & ~unknown, unknown, suffix in JSON_SUFFIXES)}
    proba, yes, origins, unknown = (np.ascontiguousarray(table.T) for table in (proba, yes, origins, unknown))
    # Rounded towards the middle at the ends, so that only a known cell reads exactly 0 or 1.
    rounded = proba.astype(np.float64).round(4).clip(1e-4, 1 - 1e-4)
    np.copyto(rounded, proba, where=origins != answers.PREDICTED)
    rounded[unknown] = np.nan
    named = list(enumerate(labels.names))
    ours |= {name: pd.arrays.IntegerArray(yes[at].view(np.int8), unknown[at]) for at, name in named}
    ours |= {label_cells.PROBABILITY.format(name): rounded[at] for at, name in named}
    ours |= {
        label_cells.SOURCE.format(name): pd.Categorical.from_codes(origins[at], dtype=_SOURCE_TYPE, validate=False)
        for at, name in named
    }
    if len(ours) <= 3 * len(labels):
        raise FewaskError("One label is named like another's column of probabilities or sources. Rename it.")
    return pd.DataFrame(dict(beside(own, ours).reset_index(drop=True).items()) | ours, copy=False)


def for_sheet(own: pd.DataFrame, numbers: Sequence[str], suffix: str) -> pd.DataFrame:
    """In a workbook, numbers that came as text from a CSV file are numbers again, where that loses no digit."""
    typed = {
        name: plain_numbers(own[name])
        for name in numbers
        if name in own and own[name].dtype.kind == "O" and suffix == ".xlsx"
    }
    return own.assign(
        **{name: values for name, values in typed.items() if values is not None and not (abs(values) >= 1e15).any()}
    )


def _lists(labels: Labels, yes: Array, unknown: Array, is_json: bool) -> pd.Series:
    """Each item's labels, as a list or as one text. Empty where none is known to apply, but some may."""
    counts = yes.sum(axis=1)
    names = pa.array(labels.names, pa.large_string()).take(np.flatnonzero(yes) % len(labels))
    lists = pa.LargeListArray.from_arrays(np.r_[0, counts.cumsum()], names)
    if is_json:
        cells = pd.Series(lists.to_pylist(), dtype=object)
    else:
        texts = pc.binary_join(lists, pa.scalar("; ", pa.large_string()))
        cells = pd.Series(pc.if_else(counts > 0, texts, label_cells.NONE_APPLY), dtype=TEXT)
    return cells.mask(unknown.any(axis=1) & (counts == 0))
