"""What the model would say about answered cells, had it not been told."""

from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.engine.engine import Engine
from fewask.engine.shelf import Known

FOLDS = 4


def is_due(engine: Engine, last: int) -> bool:
    """Whether the log has grown enough since the position `last` to pay for `held_out` again."""
    return engine.answers.position > last * (1.08 if _leaves_one_out(engine) else 1.25)


def held_out(engine: Engine, items: Array, known: Array | None = None) -> Array:
    """(items, labels) probabilities for these sorted items. Only those of known cells mean anything.

    They leave out one answer at a time where the learner can, and else a fold of the items.
    `known` (items, labels) is what may be assumed about each item, such as a parent that applies.
    """
    learner: Any = engine.learner
    result = np.zeros((len(items), len(learner.labels)), np.float32)
    if not len(items):
        return result
    if _leaves_one_out(engine):
        about, label, proba = learner.left_out(engine.answers)
        wanted = np.isin(about, items)
        result[np.searchsorted(items, about[wanted]), label[wanted]] = proba[wanted]
        return result
    rows, truth = engine.answers.training_set()
    assumed = None if known is None else Known(items, known)
    for fold in np.array_split(np.random.default_rng(engine.seed).permutation(len(items)), min(FOLDS, len(items))):
        kept = ~np.isin(rows, items[fold])
        result[fold] = learner.fit(rows[kept], truth[kept]).proba(engine.features, items[fold], assumed)
    return result


def _leaves_one_out(engine: Engine) -> bool:
    """Where labels imply each other, one answer left out would show through the item's others."""
    return hasattr(engine.learner, "left_out") and engine.answers.labels.independent
