"""The best cells or items by a fixed score."""

import numpy as np

from fewask.core.arrays import Array
from fewask.selectors.batch import Batch


def best_first(scores: Array, count: int) -> Array:
    """The positions of the `count` highest scores, highest first."""
    top = np.sort(np.argpartition(-scores, count)[:count]) if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def top_cells(batch: Batch, items: Array, scores: Array, is_open: Array, most: int, why: str = "") -> None:
    """Add up to `most` open cells, best first. `scores` and `is_open` are (items, labels).

    Where an item's other labels cost nothing more, add up to `most` whole items, each by its best cell.
    """
    if batch.whole_items:
        top_items(batch, items, np.where(is_open, scores, -np.inf).max(axis=1), is_open, most, why)
        return
    rows, labels = np.nonzero(is_open)
    for cell in best_first(scores[rows, labels], most):
        batch.add(items[rows[cell]], [labels[cell]], why)
        if not batch.room(int(items[rows[cell]])):
            break


def top_items(batch: Batch, items: Array, scores: Array, is_open: Array, most: int, why: str = "") -> None:
    """Add up to `most` items with all their open labels, best first. The last may get only some."""
    rows = np.flatnonzero(is_open.any(axis=1))
    for row in rows[best_first(scores[rows], most)]:
        labels = np.flatnonzero(is_open[row])
        batch.add(items[row], labels[np.argsort(batch.labels.depth[labels], kind="stable")], why)
        if not batch.room():
            break
