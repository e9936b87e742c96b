"""Items as numbers: one or more views of the same rows, each scaled only when its rows are read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, Matrix, State

Kind = Literal["table", "counts", "embedding"]


def _unchanged(block: Matrix) -> Matrix:
    return block


@dataclass(frozen=True)
class View:
    """One description of the items.

    kind: a dense `table` is compared by distance; sparse `counts` and a dense `embedding` by angle.
    data: anything with `.shape` that gives rows for `data[rows]`, such as a memory map. It is never copied whole.
    fill: from rows of `data` to plain numbers with nothing missing.
    scale: from plain numbers to float32 vectors whose squared length is about 1.
    """

    kind: Kind
    data: Any
    fill: Callable[[Any], Matrix] = _unchanged
    scale: Callable[[Any], Matrix] = _unchanged

    def values(self, rows: Array) -> Matrix:
        return self.fill(self.data[rows])

    def vectors(self, rows: Array) -> Matrix:
        return self.scale(self.values(rows))


@dataclass(frozen=True)
class Features:
    """What a learner sees of some items.

    similarity: from rows to (rows, labels), how like each label's name and description an item is, on any scale.
    prior: from rows to (rows, labels), the user's own probabilities; NaN where there is none.
    """

    views: tuple[View, ...]
    items: Any = None
    """The items as they were given, for learners that read pixels."""
    similarity: Callable[[Array], Array] | None = None
    prior: Callable[[Array], Array] | None = None
    set_aside: Mapping[int, str] = field(default_factory=dict)
    """By position, why an item cannot be read. Its vectors are neutral, and nobody should be asked about it."""

    def __len__(self) -> int:
        return int(self.views[0].data.shape[0])

    def values(self, rows: Array) -> Matrix:
        """(rows, features) in the items' own units, for learners that do their own scaling."""
        return _side_by_side([view.values(rows) for view in self.views])

    def vectors(self, rows: Array) -> Matrix:
        """(rows, features) float32 with a squared length of about 1; sparse if any view is."""
        return _side_by_side([view.vectors(rows) for view in self.views]) * len(self.views) ** -0.5


class Featurizer(Protocol):
    """What was learned from the pool about turning items into features. It treats new items alike."""

    def transform(self, items: Any) -> Features: ...

    def state(self) -> State: ...


def unit_rows(vectors: Array) -> Array:
    """float32 rows of length 1. A row of zeros stays."""
    vectors = vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)


def _side_by_side(parts: list[Matrix]) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)
