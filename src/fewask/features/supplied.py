"""Embeddings and prior probabilities that the user brings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core.arrays import Array, blocks
from fewask.core.errors import FewaskError, unknown_name
from fewask.features.views import View, unit_rows


def embedding_view(embeddings: Any, count: int, width: int | None = None) -> View:
    """A view of (items, width) numbers, read in place. A NaN counts as 0."""
    data = _numbers(embeddings.toarray() if sparse.issparse(embeddings) else embeddings, "The embeddings")
    if data.ndim != 2 or len(data) != count or not data.shape[1] or width not in (None, data.shape[1]):
        raise FewaskError(
            f"The embeddings have the shape {data.shape}, but need ({count}, {width or 'width'}): a row an item."
        )
    for block in blocks(*data.shape):
        if (rows := np.flatnonzero(np.isinf(data[block]).any(axis=1))).size:
            raise FewaskError(f"The embedding in row {block.start + rows[0]} is infinite. Give finite numbers.")
    return View("embedding", data, np.nan_to_num, unit_rows)


def prior_rows(prior: Any, count: int, names: Sequence[str]) -> Callable[[Array], Array]:
    """From rows to (rows, labels) probabilities, out of an array, or a table or mapping with some labels by name."""
    columns: Sequence[int] = range(len(names))
    if isinstance(prior, Mapping):
        prior = {name: _numbers(scores, f"The prior of {name!r}") for name, scores in prior.items()}
        if odd := [name for name, scores in prior.items() if scores.shape != (count,)]:
            raise FewaskError(f"The prior of {odd[0]!r} needs {count} numbers, one for each item.")
        prior = pd.DataFrame(prior, index=range(count))
    if isinstance(prior, pd.DataFrame) and (prior.columns.empty or not isinstance(prior.columns, pd.RangeIndex)):
        position = {name: label for label, name in enumerate(names)}
        if unknown := [name for name in prior.columns if str(name) not in position]:
            raise unknown_name("label in the prior:", unknown[0], names)
        columns = [position[str(name)] for name in prior.columns]
    scores = _numbers(prior, "The prior")
    if scores.shape != (count, len(columns)):
        raise FewaskError(
            f"The prior has the shape {scores.shape}, but needs {(count, len(columns))}: "
            "a row an item and a column a label."
        )
    for block in blocks(*scores.shape):
        if (bad := np.argwhere((scores[block] < 0) | (scores[block] > 1))).size:
            row, column = block.start + bad[0, 0], bad[0, 1]
            raise FewaskError(
                f"The prior holds {scores[row, column]:g} at row {row}, label {names[columns[column]]!r}. "
                "Give probabilities from 0 to 1, or NaN for none."
            )

    def read(rows: Array) -> Array:
        given = scores[rows]
        result = np.full((len(given), len(names)), np.nan, np.float32)
        result[:, columns] = given
        return result

    return read


def _numbers(values: Any, what: str) -> Array:
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            return values.astype("float32").to_numpy()
        array = np.asarray(values)
        return array if array.dtype.kind in "biuf" else array.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise FewaskError(f"{what} must be numbers, a row an item ({error}).") from None
