"""Seeded splits that spread rare labels evenly and keep groups together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.experiments.protocol import Amount, amount_of

STRATA = 4
"""How many of an item's rarest labels decide where it goes."""


def splits(
    data: Dataset, test: Dataset | None = None, folds: int | None = None, test_size: Amount = "30%", seed: int = 0
) -> list[tuple[Dataset, Dataset]]:
    """(pool, test) pairs: the given one, one a fold, or one drawn by the seed. Unlabelled items are left out."""
    if seed < 0:
        raise FewaskError(f"The seed must be 0 or more, not {seed}.")
    data = _labelled(data, "The data")
    if test is not None:
        if folds is not None:
            raise FewaskError("Give either a test part or a number of folds, not both.")
        if test.labels.names != data.labels.names:
            raise FewaskError("The test part has other labels than the pool. Give both the same, in the same order.")
        return [(data, _labelled(test, "The test part"))]
    if folds is not None and not 2 <= folds <= len(data):
        raise FewaskError(f"Cannot make {folds} folds of {len(data):,} items. Give from 2 to that many.")
    held = amount_of(test_size, len(data), "test size") / len(data)
    if folds is None and not 0 < held < 1:
        raise FewaskError(f"A test size of {test_size} leaves one part of the {len(data):,} items empty. Try 30%.")
    shares = [1 / folds] * folds if folds else [held, 1 - held]
    part = deal(data, shares, np.random.default_rng(seed))
    if len(np.unique(part)) < len(shares):
        units = "items" if data.groups is None else "groups"
        raise FewaskError(f"There are too few {units} to split in {len(shares)}. Give more, or a test file.")
    return [(data.take(np.flatnonzero(part != k)), data.take(np.flatnonzero(part == k))) for k in range(folds or 1)]


def deal(data: Dataset, shares: Sequence[float], rng: np.random.Generator) -> Array:
    """Each item's part. Groups are lined up by their rarest labels, and each goes to the part furthest behind."""
    group = np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]
    group[group < 0] = group.max() + 1 + np.arange((group < 0).sum())  # an item with no group stands alone
    sizes = np.bincount(group)
    members = sparse.csr_array((np.ones(len(data)), (group, np.arange(len(data)))))
    rarest = _rarest_labels(members @ sparse.csr_array(data.truth == 1))
    large = np.where(sizes > max(1, 0.1 * min(shares) * len(data)), -sizes, 0)  # first, while there is room for them
    filled, part = (rng.random(len(shares)) - 0.5).tolist(), np.empty(len(sizes), int)
    for unit in np.lexsort([rng.random(len(sizes)), *rarest[::-1], large]).tolist():
        size = int(sizes[unit])
        part[unit] = behind = min(range(len(shares)), key=lambda k: (filled[k] + size / 2) / shares[k])
        filled[behind] += size
    return part[group]


def _rarest_labels(counts: sparse.csr_array) -> Array:
    """(STRATA, rows): the rank by rarity of each row's rarest labels, and -1 where it has no more."""
    ranked = counts[:, np.argsort(counts.sum(axis=0), kind="stable")]
    ranked.sort_indices()
    at = ranked.indptr[:-1] + np.arange(STRATA)[:, None]
    return np.append(ranked.indices, -1)[np.where(at < ranked.indptr[1:], at, -1)]


def _labelled(data: Dataset, what: str) -> Dataset:
    rows = np.flatnonzero(~np.isnan(data.truth).all(axis=1))
    if not len(rows):
        raise FewaskError(f"{what} has no known label to learn from or score against. Give a labelled file.")
    return data if len(rows) == len(data) else data.take(rows)
