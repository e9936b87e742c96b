"""Arrays, sparse matrices and DataFrames as features."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core.arrays import Array, Matrix, State, blocks, sample_rows
from fewask.core.errors import FewaskError
from fewask.features.columns import Plan, column_owners, plan_columns, to_numbers
from fewask.features.views import Features, View

SAMPLE_CELLS = 8_000_000
"""Scales are measured on a sample of about this many cells."""
SPARSE_SHARE = 0.2
CLIP = 5.0


@dataclass(frozen=True)
class TableFeaturizer:
    """Mostly-zero counts become TF-IDF vectors. Any other table is standardised, and clipped at 5 deviations.

    A missing number counts as its column's mean, and a constant column counts for nothing.
    """

    plan: Plan | None
    weight: Array
    centre: Array | None
    """`None` for counts."""
    reach: Array | None

    @classmethod
    def fit(cls, items: Any, seed: int = 0) -> Self:
        plan = plan_columns(items) if isinstance(items, pd.DataFrame) and items.size else None
        table = _as_matrix(items, plan)
        count, width = table.shape
        if not count or not width:
            raise FewaskError(f"The table of items has {count} rows and {width} usable columns. Give some.")
        stored = max(1, table.size // count)
        sample = table[sample_rows(count, max(2000, SAMPLE_CELLS // stored), np.random.default_rng(seed))]
        owners = column_owners(plan) if plan else np.arange(width)
        if _is_counts(sample) and len(set(owners)) == width:
            seen = np.asarray((sample != 0).sum(axis=0)).ravel()
            return cls(plan, (np.log((1 + sample.shape[0]) / (1 + seen)) + 1).astype(np.float32), None, None)
        known = np.ma.masked_invalid(sample.toarray() if sparse.issparse(sample) else sample).astype(float)
        centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        spread[spread <= 1e-14 * np.abs(centre)] = 0
        # The numbers that came from one column share one unit of variance between them.
        shared = np.bincount(owners)[owners] > 1
        share = np.where(shared, np.minimum(spread, 1), spread > 0)
        share = share / np.sqrt(np.bincount(owners, share**2)[owners].clip(1e-300))
        weight = share / np.where(spread > 0, spread, 1) / np.sqrt(max(1, (share**2).sum()))
        return cls(plan, weight, centre, np.where(shared & (spread < 1), 2, CLIP * spread))

    def transform(self, items: Any) -> Features:
        table = _as_matrix(items, self.plan)
        if table.shape[1] != len(self.weight):
            raise FewaskError(
                f"These items have {table.shape[1]} features, but the pool has {len(self.weight)}. "
                "Give the same columns in the same order."
            )
        _check_finite(table)
        if self.centre is None:
            return Features((View("counts", table, _filled_counts, self._tfidf),), items)
        return Features((View("table", table, self._filled, self._standardised),), items)

    def state(self) -> State:
        arrays = {"weight": self.weight, "centre": self.centre, "reach": self.reach}
        return {"plan": np.array(json.dumps(self.plan))} | {k: v for k, v in arrays.items() if v is not None}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(json.loads(str(state["plan"])), state["weight"], state.get("centre"), state.get("reach"))

    def _filled(self, block: Any) -> Array:
        block = block.toarray() if sparse.issparse(block) else block
        missing = np.isnan(block)
        return np.where(missing, self.centre, block) if missing.any() else block  # type: ignore[arg-type]

    def _standardised(self, block: Array) -> Array:
        assert self.reach is not None
        offsets = block - self.centre
        offsets.clip(-self.reach, self.reach, out=offsets)
        offsets *= self.weight
        return offsets.astype(np.float32)

    def _tfidf(self, counts: sparse.csr_array) -> sparse.csr_array:
        values = np.sign(counts.data) * np.log1p(np.abs(counts.data)) * self.weight[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values = values / np.sqrt(np.bincount(rows, values**2)).clip(1e-30)[rows]
        return sparse.csr_array((values.astype(np.float32), counts.indices, counts.indptr), counts.shape)


def _as_matrix(items: Any, plan: Plan | None) -> Matrix:
    if isinstance(items, pd.DataFrame) and plan:
        return to_numbers(items, plan)
    if sparse.issparse(items):
        return sparse.csr_array(items)
    try:
        table = np.asarray(items)
        table = table if table.dtype.kind in "biuf" else table.astype(np.float64, casting=_casting(table))
    except (TypeError, ValueError) as error:
        raise FewaskError(
            f"The items are no table of numbers ({error}). For categories and dates, give a DataFrame."
        ) from None
    if table.ndim != 2:
        raise FewaskError(f"The items have the shape {table.shape}. Give a table with one row an item.")
    return table


def _casting(table: Array) -> Any:
    return "safe" if table.dtype.kind == "c" else "unsafe"


def _is_counts(sample: Matrix) -> bool:
    """Mostly zero, and either too wide to standardise or made of like, non-negative columns."""
    values = sample.data if sparse.issparse(sample) else sample[sample != 0]  # type: ignore[union-attr]
    if len(values) >= SPARSE_SHARE * sample.shape[0] * sample.shape[1]:
        return False
    return sample.shape[1] > 2000 or not (np.asarray(values) < 0).any()


def _filled_counts(block: Matrix) -> sparse.csr_array:
    counts = sparse.csr_array(block, dtype=np.float32, copy=True)
    counts.data[np.isnan(counts.data)] = 0
    counts.sum_duplicates()
    return counts


def _check_finite(table: Any) -> None:
    if sparse.issparse(table):
        if (bad := np.flatnonzero(np.isinf(table.data))).size:
            raise _infinite(np.searchsorted(table.indptr, bad[0], side="right") - 1, table.indices[bad[0]])
    elif table.dtype.kind == "f":
        for block in blocks(*table.shape):
            if (infinite := np.isinf(table[block])).any():
                row, column = np.argwhere(infinite)[0]
                raise _infinite(block.start + row, column)


def _infinite(row: Any, column: Any) -> FewaskError:
    return FewaskError(f"Row {row}, column {column} is infinite. Give a number, or NaN for missing.")
