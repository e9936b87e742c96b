"""Query synthesis: made-up rows of a numeric table, on the model's decision boundary."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewask.core.arrays import Array, blocks, sample_rows
from fewask.core.errors import FewaskError
from fewask.learners.settings import whole
from fewask.measures.geometry import squared_distances
from fewask.project import Project

SAMPLE = 2_000
HALVINGS = 12


class Synthetic(NamedTuple):
    items: Any
    """The made-up rows, as an array or a DataFrame like the project's items."""
    labels: tuple[str, ...]
    """For each row, the label on whose boundary it lies."""


def synthesize(project: Project, count: int) -> Synthetic:
    """Up to `count` new rows whose answers the model is least able to guess. The project is not changed.

    Each lies between a pool row predicted yes and the nearest predicted no, at the point where the prediction turns.
    So it stays among real rows, and a column of whole numbers stays whole. The labels take turns.
    """
    whole("count", count)
    rng = np.random.default_rng([project.engine.seed, project.answers.position])
    rows = sample_rows(len(project), SAMPLE, rng)
    rows = rows[~np.isin(rows, [*project.pool.erased, *project.pool.set_aside])]
    sample = project.pool.items(rows)
    table = _numbers(project, sample)
    predicted = project.predict(sample)
    starts, labels = _starts(predicted, count, rng)
    vectors, ends = project.engine.features.vectors(rows), np.empty_like(starts)
    for block in blocks(len(starts), len(rows)):
        distances = squared_distances(vectors[starts[block]], vectors)
        ends[block] = np.where(predicted[:, labels[block]].T, np.inf, distances).argmin(axis=1)
    is_whole = ((table == table.round()) | np.isnan(table)).all(axis=0)
    yes, no = table[starts], table[ends]
    for _ in range(HALVINGS):
        middle = np.where(is_whole, ((yes + no) / 2).round(), (yes + no) / 2)
        still_yes = project.predict(_like(sample, middle))[np.arange(len(labels)), labels, None]
        yes, no = np.where(still_yes, middle, yes), np.where(still_yes, no, middle)
    fresh = np.flatnonzero(~pd.DataFrame(middle).duplicated())
    return Synthetic(_like(sample, middle[fresh]), tuple(project.labels.names[label] for label in labels[fresh]))


def _starts(predicted: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random cells predicted yes, as rows and labels, with the labels that have both sides taking turns."""
    divided = rng.permutation(np.flatnonzero(predicted.any(axis=0) & ~predicted.all(axis=0)))
    if not len(divided):
        raise FewaskError("The model predicts the same for every row, so it has no boundary yet. Answer more first.")
    queues = [(label, rng.permutation(np.flatnonzero(predicted[:, label]))) for label in divided[:count]]
    cells = sorted((turn, row, label) for label, rows in queues for turn, row in enumerate(rows[:count]))
    _, rows, labels = np.array(cells[:count]).T
    return rows, labels


def _numbers(project: Project, sample: Any) -> Array:
    if project.pool.kind == "array" and sample.ndim == 2:
        return sample.astype(np.float64)
    if project.pool.kind != "frame":
        raise FewaskError("Rows can be made up only for a dense table of numbers. Use `ask` for these items.")
    if others := [name for name, dtype in sample.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]:
        raise FewaskError(f"The column {others[0]!r} is not numeric, so no value can be made up for it. Use `ask`.")
    return np.asarray(sample.to_numpy(np.float64, na_value=np.nan))


def _like(sample: Any, table: Array) -> Any:
    if isinstance(sample, pd.DataFrame):
        return pd.DataFrame(table, columns=sample.columns).astype(sample.dtypes)
    return table.astype(sample.dtype)
