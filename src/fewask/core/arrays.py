"""Array types, and working through many rows in blocks."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Array: TypeAlias = np.ndarray[Any, Any]
Matrix: TypeAlias = Array | sparse.csr_array
State: TypeAlias = dict[str, Array]
"""What a part needs to go on after a restart: named plain arrays, so that it is stored without pickle."""

BLOCK_CELLS = 1 << 22


def blocks(count: int, width: int = 1024) -> Iterator[slice]:
    """Slices over `count` rows, each few enough that `width` numbers a row stay small in memory."""
    step = max(1, BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def sample_rows(count: int, most: int, rng: np.random.Generator) -> Array:
    """All of `count` positions, or a sorted sample of `most` of them."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
