"""Density peaks (Rodriguez and Laio 2014): dense items that lie far from any denser one."""

from collections.abc import Iterator

import numpy as np

from fewask.core.arrays import BLOCK_CELLS, Array, Matrix, blocks, sample_rows
from fewask.measures.geometry import squared_distances

EXACT_ITEMS = 20_000
"""Up to so many items the ranking is exact. Past it, each item is compared with a sample."""
REFERENCES = 2_000
TILE = 1024


def _tiles(x: Matrix, rows: Array, others: Array) -> Iterator[tuple[slice, slice, Array]]:
    """Squared distances from `rows` to `others`, a square tile at a time, each with its place in both."""
    for across in blocks(len(others), BLOCK_CELLS // TILE):
        right = x[others[across]].astype(np.float64)
        for down in blocks(len(rows), BLOCK_CELLS // TILE):
            yield down, across, squared_distances(x[rows[down]].astype(np.float64), right)


def cutoff(x: Matrix, dc: float, rng: np.random.Generator) -> float:
    """The distance within which the share `dc` of all pairs of distinct items lie, from a sample of the items."""
    rows = sample_rows(x.shape[0], REFERENCES, rng)
    squares = np.concatenate([part.ravel() for _, _, part in _tiles(x, rows, rows)])
    squares = squares[squares > 1e-10 * squares.max()]
    return float(np.sqrt(np.quantile(squares, dc))) if len(squares) else 1.0


def density(x: Matrix, distance: float, references: Array) -> Array:
    """rho(i) = sum over j of exp(-d(i, j)^2 / distance^2), scaled up from the `references` to all items."""
    count = x.shape[0]
    total = np.zeros(count)
    for down, _, squares in _tiles(x, np.arange(count), references):
        squares /= -(distance**2)
        total[down] += np.exp(squares, out=squares).sum(axis=1)
    own = np.isin(np.arange(count), references)
    return 1 + (total - own) * (count - 1) / np.maximum(1, len(references) - own)


def separation(x: Matrix, rank: Array, rows: Array, references: Array) -> Array:
    """delta(i): the distance from each of `rows` to the nearest reference that is denser; infinite if none is.

    rank: each item's place by density, the densest 0.
    """
    nearest = np.full(len(rows), np.inf)
    for down, across, squares in _tiles(x, rows, references):
        squares[rank[references[across]] >= rank[rows[down], None]] = np.inf
        nearest[down] = np.minimum(nearest[down], squares.min(axis=1))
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
        delta[first] = separation(x, rank, first, order[: rank[first].max() + 1])
    delta[order[0]] = np.sqrt(max(part.max() for _, _, part in _tiles(x, everyone, order[:1])))
    return np.argsort(-rho * delta, kind="stable")
