"""The answered cells of some rows, laid out so that all heads run in one batched product."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array
from fewask.learners.serial_parallel.products import Sparse

TILE_COST = 32
"""Fetching a head's weights for one more tile costs about as much as this many cells."""


@dataclass(frozen=True)
class Cells:
    """Each label's cells are cut into tiles of one length, and the last is padded with cells of weight 0."""

    rows: Sparse | None
    """Picks each tile's rows. `None` if every head runs on every row."""
    heads: Sparse | None
    """Picks each tile's head. `None` if there is one tile a label."""
    yes: Tensor
    """(tiles, 1, length)."""
    weights: Tensor
    """(tiles, 1, length)."""

    @classmethod
    def of(cls, truth: Array, weights: Array, dense_share: float, device: torch.device) -> Self:
        """truth, weights: (rows, labels). With `dense_share` or more of the cells answered, none is left out."""

        def tensor(tiles: Array) -> Tensor:
            return torch.as_tensor(np.ascontiguousarray(tiles[:, None], np.float32), device=device)

        count, width = truth.shape
        if np.count_nonzero(weights) >= dense_share * weights.size:
            return cls(None, None, tensor(truth.T == 1), tensor(weights.T))
        labels, rows = np.nonzero(weights.T)
        counts = np.bincount(labels, minlength=width)
        length, tiles = _tiling(counts)
        places = np.arange(len(rows)) + (length * (np.cumsum(tiles) - tiles) - (np.cumsum(counts) - counts))[labels]

        def tiled(values: Array, padding: int) -> Array:
            padded = np.full((tiles.sum(), length), padding, values.dtype)
            padded.flat[places] = values
            return padded

        return cls(
            Sparse.picking(tiled(rows, -1).ravel(), count, device),
            None if (tiles == 1).all() else Sparse.picking(np.repeat(np.arange(width), tiles), width, device),
            tensor(tiled(truth[rows, labels], 0)),
            tensor(tiled(weights[rows, labels], 0)),
        )


def _tiling(counts: Array) -> tuple[int, Array]:
    """The tile length that wastes least on these counts of cells, and how many tiles each label then has."""
    longest = int(counts.max())
    options = [(longest * len(counts), longest, np.ones_like(counts))]
    for length in (2**power for power in range(2, longest.bit_length() + 1)):
        tiles = -(-counts // length)
        options.append((tiles.sum() * (length + TILE_COST), length, tiles))
    return min(options, key=lambda option: option[0])[1:]
