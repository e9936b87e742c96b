"""The audit's questions: open cells, drawn at random with known chances that follow the predicted probability."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewask.core.arrays import Array
from fewask.core.questions import Cost

SPOT_CHECK = "A spot check, drawn at random to measure the quality of the labels."
"""The `why` of an audit question."""
HIDDEN = 0.05
"""Draws are spread as if this share of the yeses lay anywhere at all, so that every cell has a fair chance."""
YES_EMPHASIS = 2.0
"""A predicted yes moves F1 about this much more than a predicted no, and precision hangs on nothing else."""
GOLDEN = (5**0.5 - 1) / 2


class Draw(NamedTuple):
    """One question. A cell's chance of being in it was its entry in `rates`, over the total rate of all open cells."""

    row: int
    labels: list[int]
    rates: list[float]


def draw_rates(proba: Array, yes: Array, is_open: Array, ceiling: float = 0.5) -> Array:
    """(items, labels): each open cell's standard deviation times its pull on F1, which is Neyman's allocation.

    Cells that are more in doubt than `ceiling` are drawn no more often than those at it.
    """
    doubt = np.where(yes, 1 - proba + 0.01, proba + HIDDEN * max(float(proba.mean()), 1e-3)).clip(0, ceiling)
    return np.sqrt(doubt * (1 - doubt), dtype=np.float64) * np.where(yes, YES_EMPHASIS, 1) * is_open


def draws(
    proba: Array, rates: Array, cost: Cost, whole_items: bool, seed: int, done: int, rng: np.random.Generator
) -> Iterator[Draw]:
    """Questions on different cells, until none is left. `proba` and `rates` are (items, labels).

    The cells are lined up by probability, each as long as its rate, and picked at steps of the golden ratio from a
    random start, `done` steps on. So the draws are stratified by probability, however few each round takes.
    Where reading costs something, other labels of the item come along, with chances in proportion to their rates.
    """
    cells = rng.permutation(np.flatnonzero(rates))
    cells = cells[np.argsort((10 * np.log(proba.flat[cells] + 1e-6)).astype(np.int16), kind="stable")]
    ends, taken = rates.flat[cells].cumsum(), np.zeros(rates.shape, bool)
    company, left = np.inf if whole_items else 2 * cost.read / cost.decide, len(cells)
    phase = np.random.default_rng([seed, 6]).random() + done * GOLDEN
    while left:
        at, phase = int(np.searchsorted(ends, phase % 1 * ends[-1])), phase + GOLDEN
        while taken.flat[cells[at]]:
            at = (at + 1) % len(cells)
        row, first = divmod(int(cells[at]), rates.shape[1])
        own = rates[row] * ~taken[row]
        along = np.where(own > 0, np.minimum(1, company * (own + 1e-12) / own.sum()), 0)
        labels = np.union1d(np.flatnonzero(rng.random(len(own)) < along), [first])
        taken[row, labels], left = True, left - len(labels)
        yield Draw(row, labels.tolist(), (own + along * (own.sum() - own))[labels].tolist())
