"""Features on the scale that the network reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, Matrix, State, sample_rows
from fewask.features.views import Features

SCALES = ("auto", "minmax", "standard", "none")
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 16_000_000
MOST_SPARSE_COLUMNS = 20_000
"""Of a wider sparse table, the network reads this many of the most used columns."""


@dataclass(frozen=True)
class Scaling:
    """`minmax` maps each feature to between 0 and 1, as in the paper; sparse input keeps its zeros.

    `standard` takes the standardised or TF-IDF vectors, with non-zero entries of about 1.
    `auto` is `standard` for embeddings and `minmax` for anything else.
    """

    standard: bool
    columns: Array
    low: Array
    gain: Array

    @classmethod
    def fit(cls, features: Features, scale: str, seed: int) -> Self:
        """Measured on a sample of the pool."""
        embedded = any(view.kind == "embedding" for view in features.views)
        standard = scale == "standard" or (scale == "auto" and embedded)
        read, rng = features.vectors if standard else features.values, np.random.default_rng(seed)
        stored = read(np.arange(1)).size
        x = read(sample_rows(len(features), min(SAMPLE_ROWS, max(2000, SAMPLE_CELLS // max(1, stored))), rng))
        columns, low, gain = np.arange(x.shape[1]), np.zeros(x.shape[1]), np.ones(x.shape[1])
        if isinstance(x, sparse.csr_array):
            used = np.bincount(x.indices, minlength=x.shape[1])
            if len(features) == x.shape[0] or len(columns) > MOST_SPARSE_COLUMNS:
                most = np.clip(np.count_nonzero(used), 1, MOST_SPARSE_COLUMNS)
                columns = np.sort(np.argsort(-used, kind="stable")[:most])
        if standard:
            gain *= np.sqrt(max(1, (x != 0).sum() / x.shape[0]))
        elif scale != "none" and isinstance(x, sparse.csr_array):
            gain = _inverse(abs(x).max(axis=0).toarray().ravel(), otherwise=1)
        elif scale != "none":
            low = x.min(axis=0).astype(float)
            gain = _inverse(x.max(axis=0) - low, otherwise=0)
        return cls(standard, columns, low[columns], gain[columns])

    def __call__(self, features: Features, rows: Array) -> Matrix:
        """(rows, columns) float32."""
        x = features.vectors(rows) if self.standard else features.values(rows)
        x = x if len(self.columns) == x.shape[1] else x[:, self.columns]
        if isinstance(x, sparse.csr_array):
            return sparse.csr_array(((x.data * self.gain[x.indices]).astype(np.float32), x.indices, x.indptr), x.shape)
        return ((x - self.low) * self.gain).astype(np.float32)

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(bool(state["standard"]), state["columns"], state["low"], state["gain"])


def _inverse(spread: Array, otherwise: float) -> Array:
    return np.divide(1, spread, out=np.full(len(spread), float(otherwise)), where=spread > 0, dtype=float)
