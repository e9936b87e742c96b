"""A batch chosen as an integer program."""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from fewask.core.arrays import Array

Overlap = tuple[int, tuple[int, ...], float]
"""(option, others, loss): the option is worth `loss` less when all the others are chosen with it."""
SEARCH_NODES = 50
"""The search is bounded by nodes and not by time, so that a slow machine gives the same batch."""


def best_subset(values: Array, overlaps: Sequence[Overlap], count: int) -> Array:
    """The `count` options with the largest total value, less each one's largest loss. Most valuable first.

    x says which are chosen and t what each loses: t[option] >= loss * (x[option] + sum of x[others] - len(others)).
    """
    size, count = len(values), min(count, len(values))
    rows = sparse.lil_array((len(overlaps) + 1, 2 * size))
    for row, (option, others, loss) in enumerate(overlaps):
        rows[row, [option, *others]], rows[row, size + option] = loss, -1
    rows[-1, :size] = 1
    highest = [loss * len(others) for _, others, loss in overlaps]
    solution = scipy.optimize.milp(
        np.concatenate([-values, np.ones(size)]),
        constraints=scipy.optimize.LinearConstraint(
            rows.tocsr(), [-np.inf] * len(highest) + [count], [*highest, count]
        ),
        integrality=np.arange(2 * size) < size,
        bounds=scipy.optimize.Bounds(0, np.repeat([1, np.inf], size)),
        options={"node_limit": SEARCH_NODES},
    )
    order = np.argsort(-values, kind="stable")
    return order[:count] if solution.x is None else order[solution.x[order] > 0.5]
