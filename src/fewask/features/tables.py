"""Arrays, sparse matrices and DataFrames as features."""

import json
import math
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core.arrays import Array, Matrix, State, blocks, sample_rows
from fewask.core.errors import FewaskError
from fewask.features.columns import Plan, column_owners, plan_columns, to_numbers
from fewask.features.normal_scores import NormalScores
from fewask.features.views import Features, View

SAMPLE_CELLS, LEAST_SAMPLE = 2_000_000, 4_000
"""Scales are measured on a sample of about this many cells, and at least this many rows."""
SPARSE_SHARE = 0.2
LENGTH_POWER = 0.7
"""A row of counts is divided by this power of its length, so that a long one stays somewhat longer."""


@dataclass(frozen=True)
class TableFeaturizer:
    """Mostly-zero counts become TF-IDF vectors. In any other table, each column becomes its normal scores."""

    plan: Plan | None
    scores: NormalScores | None
    """`None` for counts."""
    rarity: Array
    """Each column's weight among counts."""

    @classmethod
    def fit(cls, items: Any, seed: int = 0) -> Self:
        plan = plan_columns(items) if isinstance(items, pd.DataFrame) and items.size else None
        table = _as_matrix(items, plan)
        count, width = table.shape
        if not count or not width:
            raise FewaskError(f"The table of items has {count} rows and {width} usable columns. Give some.")
        most = max(LEAST_SAMPLE, SAMPLE_CELLS // max(1, table.size // count))
        sample = table[sample_rows(count, most, np.random.default_rng(seed))]
        owners = column_owners(plan) if plan else np.arange(width)
        if _is_counts(sample) and len(set(owners)) == width:
            counts = _filled_counts(sample)
            users = np.bincount(counts.indices, minlength=width)
            # A column that one or two items use can teach little about any other, however rare it is.
            rarity = np.sqrt(np.log((1 + sample.shape[0]) / (1 + users)) + 1) * (users + 0.1) / (users + 2)
            return cls(plan, None, (rarity / (_weighted(counts, rarity)[1].mean() or 1)).astype(np.float32))
        return cls(plan, NormalScores.fit(_dense(sample), owners), np.ones(width, np.float32))

    def transform(self, items: Any) -> Features:
        table = _as_matrix(items, self.plan)
        if table.shape[1] != len(self.rarity):
            raise FewaskError(
                f"These items have {table.shape[1]} features, but the pool has {len(self.rarity)}. "
                "Give the same columns in the same order."
            )
        _check_finite(table)
        if (scores := self.scores) is None:
            return Features((View("counts", table, _filled_counts, self._tfidf),), items)
        return Features((View("table", table, lambda block: scores.filled(_dense(block)), scores.apply),), items)

    def state(self) -> State:
        return {"plan": np.array(json.dumps(self.plan)), "rarity": self.rarity} | (
            vars(self.scores) if self.scores else {}
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        scores = NormalScores(*(state[field.name] for field in fields(NormalScores))) if "centre" in state else None
        return cls(json.loads(str(state["plan"])), scores, state["rarity"])

    def _tfidf(self, counts: sparse.csr_array) -> sparse.csr_array:
        values, lengths = _weighted(counts, self.rarity)
        values /= np.repeat(lengths.clip(1e-30) ** LENGTH_POWER, np.diff(counts.indptr))
        return sparse.csr_array((values.astype(np.float32), counts.indices, counts.indptr), counts.shape)


def _weighted(counts: sparse.csr_array, rarity: Array) -> tuple[Array, Array]:
    """The stored values as TF-IDF, and each row's length."""
    values = np.sign(counts.data) * np.log1p(np.abs(counts.data), dtype=np.float64) * rarity[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    return values, np.sqrt(np.bincount(rows, values**2, counts.shape[0]))


def _dense(block: Any) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def _as_matrix(items: Any, plan: Plan | None) -> Matrix:
    if isinstance(items, pd.DataFrame) and plan:
        return to_numbers(items, plan)
    if sparse.issparse(items):
        return sparse.csr_array(items)
    try:
        table = np.asarray(items)
        if table.dtype.kind not in "biuf":
            table = table.astype(np.float64, casting="safe" if table.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError) as error:
        raise FewaskError(
            f"The items are no table of numbers ({error}). For categories and dates, give a DataFrame."
        ) from None
    if table.ndim < 2:
        raise FewaskError(f"The items have the shape {table.shape}. Give a table with one row an item.")
    return table.reshape(len(table), math.prod(table.shape[1:]))


def _is_counts(sample: Any) -> bool:
    """Mostly zero, and either too wide to hold dense or made of many non-negative columns."""
    values = sample.data if sparse.issparse(sample) else sample[np.nan_to_num(sample) != 0]
    if len(values) >= SPARSE_SHARE * sample.shape[0] * sample.shape[1]:
        return False
    return sample.shape[1] > 2000 or (sample.shape[1] >= 30 and not (values < 0).any())


def _filled_counts(block: Matrix) -> sparse.csr_array:
    counts = sparse.csr_array(block, dtype=np.float32, copy=True)
    counts.data[np.isnan(counts.data)] = 0
    counts.sum_duplicates()
    counts.eliminate_zeros()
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
