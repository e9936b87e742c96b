"""Items together with their labels, as read from a file."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels


@dataclass(frozen=True)
class Dataset:
    """Fully or partly labelled data.

    items: anything that `Project` takes. truth: (items, labels) float32 of 1, 0 and NaN for unknown.
    labels: `Labels`, or their names. groups: one key an item, for splits that must keep items together.
    """

    items: Any
    truth: Array
    labels: Labels
    name: str = ""
    groups: Array | None = None

    def __post_init__(self) -> None:
        if not isinstance(given := cast(Any, self.labels), Labels):
            object.__setattr__(self, "labels", Labels(given))
        count = self.items.shape[0] if hasattr(self.items, "shape") else len(self.items)
        truth = checked_truth(self.truth, count, len(self.labels))
        object.__setattr__(self, "truth", self.labels.close(truth))

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: Array) -> "Dataset":
        """The same data, with only these rows."""
        groups = None if self.groups is None else self.groups[rows]
        return Dataset(take_items(self.items, rows), self.truth[rows], self.labels, self.name, groups)


def take_items(items: Any, rows: Array) -> Any:
    """These rows of an array, a sparse matrix, a DataFrame or a list, in the same type."""
    if hasattr(items, "iloc"):
        return items.iloc[rows]
    if sparse.issparse(items):
        return items.tocsr()[rows]
    return items[rows] if hasattr(items, "shape") else [items[row] for row in rows]


def checked_truth(truth: Any, items: int, labels: int | None = None) -> Array:
    """A label matrix as float32 (items, labels) of 1, 0 and NaN. Any other shape or coding is refused."""
    if hasattr(truth, "notna"):
        truth = truth.astype(object).where(truth.notna(), np.nan)
    try:
        matrix = np.asarray(truth.toarray() if sparse.issparse(truth) else truth, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise FewaskError(f"The label matrix must hold 1, 0 and NaN for unknown: {error}.") from None
    if matrix.ndim != 2 or len(matrix) != items or labels not in (None, matrix.shape[1]):
        raise FewaskError(
            f"The label matrix has the shape {matrix.shape}, but needs ({items}, {labels or 'labels'}): "
            "a row an item and a column a label."
        )
    if (bad := (matrix != 0) & (matrix != 1) & ~np.isnan(matrix)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise FewaskError(
            f"The label matrix holds {matrix[row, column]:g} at row {row}, column {column}. "
            "Code yes as 1, no as 0 and unknown as NaN."
        )
    return matrix
