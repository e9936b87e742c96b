"""What more answers would likely buy, and which labels lag behind."""

from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.quality.estimate import Census, Estimate

MORE = (100, 1000)
STEEPEST = 0.6
WEAK_GAP, WEAK_LEVEL = 0.1, 0.5
"""A label is weak if its F1 is this far under that of all labels together, or under this level."""


def forecast(census: Census, found: Estimate, history: Array) -> dict[str, Any]:
    """The F1 to expect after `MORE` answers: by learning, and by checking the likeliest mistakes.

    history: a row for each earlier census, oldest first: the number of answers, then `Census.packed`.
    """
    f1, count, open_cells = found.value("f1"), max(1, history[-1, 0]), census.cells.sum() / census.share
    power = learning_power(history, found.shifts)
    gains = []
    for more in MORE:
        left = min(1 - min(1, more / max(1, open_cells)), (1 + more / count) ** -(power or 0))
        learned = None if power is None else float(1 - (1 - f1) * left)
        checked = f1 + _checked(census, found.shifts, more * census.share) - _checked(census, found.shifts, 0)
        gains.append({"answers": more, "learning": learned, "checking": min(1.0, checked)})
    return {"gains": gains}


def learning_power(history: Array, shifts: Array) -> float | None:
    """The a in 1 - F1 ~ answers^-a, over the last two thirds of the answers. None if no earlier model is known."""
    counts = history[:, 0]
    earlier = np.flatnonzero((counts > 0) & (counts <= counts[-1] / 1.2))
    if not len(earlier):
        return None
    recent = history[min(earlier[-1], np.searchsorted(counts, counts[-1] / 3)) :]
    errors = [1.001 - _checked(Census.unpacked(row[1:]), shifts, 0) for row in recent]
    return float(np.clip(-np.polyfit(np.log(recent[:, 0]), np.log(errors), 1)[0], 0, STEEPEST))


def weak_labels(census: Census, shifts: Array) -> list[int]:
    """The labels that lag, the one with the most expected mistakes first."""
    yeses = census.cells * census.rates(shifts)
    f1, overall = census.scores(yeses)["f1"], _checked(census.pooled(), shifts, 0)
    mistakes = yeses[:, 0].sum(axis=1) + (census.cells - yeses)[:, 1].sum(axis=1)
    weak = (f1 < max(overall - WEAK_GAP, WEAK_LEVEL)) & (mistakes >= 1)
    return [label for label in np.argsort(-mistakes, kind="stable").tolist() if weak[label]]


def _checked(census: Census, shifts: Array, count: float) -> float:
    """The expected F1 once the `count` cells that are likeliest to be wrong have been answered."""
    rates = census.rates(shifts)
    order = np.argsort(-np.stack([rates[0], 1 - rates[1]]).ravel())
    cells, answered = census.cells.ravel()[order], np.zeros(census.cells.shape)
    answered.flat[order] = np.clip(count - (cells.cumsum() - cells), 0, cells)
    rest = Census(census.known_yes + (answered * rates).sum(), census.cells - answered, census.expected)
    return float(rest.scores(rest.cells * rates)["f1"])
