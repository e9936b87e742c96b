"""Which items of a large pool join the anchors in the working set."""

import numpy as np
import torch

from fewask.core.answers import Answers
from fewask.core.arrays import Array, blocks
from fewask.features.views import Features
from fewask.learners.base import Model


def unsure_items(
    model: Model, features: Features, items: Array, answers: Answers, count: int, rng: np.random.Generator
) -> Array:
    """`count` of the items, an equal share for each label, drawn mostly from where it is least sure."""
    labels = len(model.labels)
    best = Best(labels, 2 * -(-count // labels))
    for part in blocks(len(items), labels):
        proba = model.proba(features, items[part], answers)
        best.offer(items[part], (proba * (1 - proba)) ** 6 / (1 - rng.random(proba.shape, np.float32)))
    return best.in_turn(count, rng.permutation(labels))


class Best:
    """For each column, the `count` items with the highest scores so far, best first."""

    def __init__(self, columns: int, count: int) -> None:
        self.count, self.items, self.scores = (
            count,
            np.zeros((0, columns), np.int64),
            np.zeros((0, columns), np.float32),
        )

    def offer(self, items: Array, scores: Array) -> None:
        items = np.vstack([self.items, np.broadcast_to(items.reshape(len(items), -1), scores.shape)])
        best, top = torch.as_tensor(np.vstack([self.scores, scores])).topk(min(self.count, len(items)), dim=0)
        self.items, self.scores = np.take_along_axis(items, top.numpy(), 0), best.numpy()

    def in_turn(self, count: int, order: Array) -> Array:
        """`count` distinct items, with the columns taking turns in this order."""
        ranked = self.items[:, order].ravel()
        return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])[:count]])
