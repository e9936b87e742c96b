"""The features of a pool that is too large to hold: worked out for the rows that are read, and then let go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import take_items
from fewask.features.views import Features, View

KEPT, SMALL = 6, 4096
"""The last few windows are kept, since a model reads the same rows for each view. Only one may be large."""


class Windows:
    """`read` gives the features of some sorted, distinct rows of the pool."""

    def __init__(self, read: Callable[[Array], Features], count: int) -> None:
        self._read, self._count = read, count
        self._kept: tuple[tuple[Array, Features], ...] = ()

    def open(self, rows: Array | slice) -> tuple[Features, Array]:
        """A window that holds these rows, and their places in it."""
        rows = np.arange(*rows.indices(self._count)) if isinstance(rows, slice) else np.asarray(rows, np.int64)
        for window in self._kept:
            places = np.searchsorted(window[0], rows).clip(max=len(window[0]) - 1)
            if np.array_equal(window[0][places], rows):
                self._kept = (window, *(other for other in self._kept if other is not window))
                return window[1], places
        held, places = np.unique(rows, return_inverse=True)
        self._kept = tuple(other for other in self._kept if min(len(other[0]), len(held)) <= SMALL)[: KEPT - 1]
        features = self._read(held)
        self._kept = ((held, features), *self._kept) if len(held) else self._kept
        return features, places

    def features(self, sample: Array, set_aside: Mapping[int, str]) -> Features:
        """Those of the whole pool. The rows of `sample` show what views there are."""
        like = self.open(sample)[0]
        views = tuple(
            View(view.kind, _Rows((self._count, view.data.shape[1]), partial(self._values, number)), scale=view.scale)
            for number, view in enumerate(like.views)
        )
        items = _Rows((self._count, *getattr(like.items, "shape", ())[1:]), self._items)
        similarity, prior = (getattr(like, name) and partial(self._scores, name) for name in ("similarity", "prior"))
        return Features(views, items, similarity, prior, set_aside)

    def _values(self, view: int, rows: Array) -> Any:
        features, places = self.open(rows)
        return features.views[view].values(places)

    def _items(self, rows: Array) -> Any:
        features, places = self.open(np.atleast_1d(rows))
        return take_items(features.items, places) if np.ndim(rows) else features.items[places[0]]

    def _scores(self, name: str, rows: Array) -> Array:
        features, places = self.open(rows)
        return getattr(features, name)(places)


@dataclass(frozen=True)
class _Rows:
    shape: tuple[int, ...]
    read: Callable[[Any], Any]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        return self.read(rows)
