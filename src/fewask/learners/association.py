"""The semi-supervised loss of learning by association (Haeusser, Mordvintsev and Cremers 2017)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array, sample_rows

WALKERS = 128
"""Answered items, and as many others, in each step's walks."""
UNANSWERED = 2048
"""The walks of one training visit a sample of so many items without answers."""
VISIT_WEIGHT = 0.5


def association_loss(answered: Tensor, others: Tensor, same: Tensor) -> Tensor:
    """Walks from an answered item to another item and back should end in their own class, and visit all alike.

    answered: (a, width) and others: (b, width) embeddings. A step goes by the softmax of their dot products.
    same: (a, a), 1 where two answered items are of one class.
    """
    similarity = answered @ others.T
    there, back = similarity.softmax(dim=1), similarity.T.softmax(dim=1)
    walker = -(same / same.sum(dim=1, keepdim=True) * (there @ back + 1e-8).log()).sum(dim=1).mean()
    visit = -(there.mean(dim=0) + 1e-8).log().mean()
    return walker + VISIT_WEIGHT * visit


def same_class(truth: Array) -> Array:
    """(items, items): 1 where two items have the same yeses, and 0 where they share none.

    In between it is their Jaccard index to the fourth power, so that one common label does not make a class of all.
    """
    yes = (truth == 1).astype(np.float32)
    both, counts = yes @ yes.T, yes.sum(axis=1)
    either = counts[:, None] + counts - both
    return np.where(either > 0, both / np.maximum(either, 1), 1) ** 4


def association_term(
    read: Callable[[Array], Tensor], rows: Array, truth: Array, pool: int, rng: np.random.Generator
) -> Callable[[Callable[[Tensor], Tensor]], Tensor] | None:
    """A function from a network's embedding to the loss on a fresh draw of walkers; `None` if none can walk.

    read: from pool rows to the network's input. rows, truth: the training set. pool: how many items there are.
    """
    others = np.setdiff1d(sample_rows(pool, UNANSWERED + len(rows), rng), rows)
    others = others[sample_rows(len(others), UNANSWERED, rng)]
    # An item with only some noes has no class yet.
    classed = np.flatnonzero((truth == 1).any(axis=1) | (truth == 0).all(axis=1))
    classed = classed[sample_rows(len(classed), UNANSWERED, rng)]
    if not len(others) or len(classed) < 2:
        return None
    inputs = read(np.concatenate([rows[classed], others]))
    same = torch.as_tensor(same_class(truth[classed]), dtype=torch.float32, device=inputs.device)

    def term(embed: Callable[[Tensor], Tensor]) -> Tensor:
        start, visited = sample_rows(len(classed), WALKERS, rng), sample_rows(len(others), WALKERS, rng)
        code = embed(inputs[np.concatenate([start, len(classed) + visited])])
        return association_loss(code[: len(start)], code[len(start) :], same[start][:, start])

    return term
