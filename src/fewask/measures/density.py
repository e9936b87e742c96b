"""Density peaks (Rodriguez and Laio 2014): dense items that lie far from any denser one."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array, Matrix, blocks, sample_rows

EXACT_ITEMS = 20_000
"""Up to so many items the ranking is exact. Past it, each item is compared with a sample."""
REFERENCES = 2_000
DENSE_CELLS = 50_000_000


def squared_distances(x: Matrix, rows: Array, others: Array) -> Iterator[tuple[slice, Array]]:
    """For one block of `rows` at a time: the block, and its (block, others) squared Euclidean distances."""
    right = x[others].astype(np.float64)
    if isinstance(right, sparse.csr_array) and right.shape[0] * right.shape[1] <= DENSE_CELLS:
        right = right.toarray()
    lengths, columns = (right * right).sum(axis=1), -2 * right.T
    columns = columns.tocsr() if sparse.issparse(columns) else np.ascontiguousarray(columns)
    for block in blocks(len(rows), 8 * len(others) if len(others) <= REFERENCES else len(others)):
        left = x[rows[block]].astype(np.float64)
        squares = left @ columns
        squares = squares.toarray() if sparse.issparse(squares) else squares
        squares += lengths
        squares += (left * left).sum(axis=1)[:, None]
        yield block, np.maximum(squares, 0, out=squares)


def cutoff(x: Matrix, dc: float, rng: np.random.Generator) -> float:
    """The distance within which the share `dc` of all pairs of distinct items lie, from a sample of the items."""
    rows = sample_rows(x.shape[0], REFERENCES, rng)
    squares = np.concatenate([part.ravel() for _, part in squared_distances(x, rows, rows)])
    squares = squares[squares > 1e-10 * squares.max()]
    return float(np.sqrt(np.quantile(squares, dc))) if len(squares) else 1.0


def density(x: Matrix, distance: float, references: Array) -> Array:
    """rho(i) = sum over j of exp(-d(i, j)^2 / distance^2), scaled up from the `references` to all items."""
    count = x.shape[0]
    total = np.empty(count)
    for block, squares in squared_distances(x, np.arange(count), references):
        squares /= -(distance**2)
        total[block] = np.exp(squares, out=squares).sum(axis=1)
    own = np.isin(np.arange(count), references)
    return 1 + (total - own) * (count - 1) / np.maximum(1, len(references) - own)


def separation(x: Matrix, rank: Array, rows: Array, references: Array) -> Array:
    """delta(i): the distance from each of `rows` to the nearest reference that is denser; infinite if none is.

    rank: each item's place by density, the densest 0.
    """
    nearest = np.empty(len(rows))
    for block, squares in squared_distances(x, rows, references):
        nearest[block] = squares.min(axis=1, where=rank[references] < rank[rows[block], None], initial=np.inf)
    return np.sqrt(nearest)


def density_ranking(x: Matrix, dc: float, rng: np.random.Generator, exact_items: int = EXACT_ITEMS) -> Array:
    """The rows of `x` by rho * delta, highest first. The densest item's delta is its largest distance.

    Past `exact_items`, rho is estimated from a sample. Delta is then bounded from above by the same sample,
    and made exact for the items that this puts first.
    """
    count = x.shape[0]
    everyone = np.arange(count)
    references = everyone if count <= exact_items else sample_rows(count, REFERENCES, rng)
    rho = density(x, cutoff(x, dc, rng), references)
    order = np.argsort(-rho, kind="stable")
    rank = np.argsort(order)
    delta = separation(x, rank, everyone, np.union1d(references, order[:1]))
    if len(references) < count:
        first = np.argsort(-rho * delta, kind="stable")[:REFERENCES]
        for part in np.array_split(everyone, -(-count // REFERENCES)):
            delta[first] = np.minimum(delta[first], separation(x, rank, first, part))
    delta[order[0]] = np.sqrt(max(part.max() for _, part in squared_distances(x, everyone, order[:1])))
    return np.argsort(-rho * delta, kind="stable")
