"""Which items of a large pool join the anchors in the working set."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np
import torch

from fewask.core.answers import Answers
from fewask.core.arrays import Array, blocks
from fewask.features.views import Features
from fewask.learners.base import MapRows, Model
from fewask.learners.bayesian.sites import Sites

FEW_YESES, MOST_SEEDS = 10, 64
LEADS = 384
"""How many items a search keeps, for all its seeds together."""
SHARD = 65_536


def unsure_items(
    model: Model, features: Features, items: Array, answers: Answers, count: int, rng: np.random.Generator
) -> Array:
    """`count` of the items, an equal share for each label, drawn mostly from where it is least sure."""
    labels = len(model.labels)
    best = _Best(labels, 2 * -(-count // labels))
    for part in blocks(len(items), labels):
        proba = model.proba(features, items[part], answers)
        best.offer(items[part], (proba * (1 - proba)) ** 6 / (1 - rng.random(proba.shape, np.float32)))
    return best.in_turn(count, rng.permutation(labels))


def seeds(sites: list[Sites]) -> Array:
    """The yeses of the labels that have few: the anchors and a sample of the pool may hold none like them."""
    yeses = sorted((one.items[one.evidence > 0] for one in sites), key=len)
    return np.unique(np.concatenate([items[: FEW_YESES * (len(items) <= FEW_YESES)] for items in yeses])[:MOST_SEEDS])


class Search:
    """A pass over the whole pool for the items nearest to some seeds. Once begun, it runs beside the questions."""

    def __init__(self, features: Features, seeds: Array, map_rows: MapRows) -> None:
        self.seeds, self._features, self._map_rows = seeds, features, map_rows
        self._future: Future[Array] | None = None

    def begin(self) -> "Search":
        future: Future[Array] = Future()
        self._future = future

        def work() -> None:
            try:
                future.set_result(self._run())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work).start()
        return self

    def result(self) -> Array:
        """The items found. Waits for the search, or runs it now if it was never begun."""
        return self._future.result() if self._future else self._run()

    def _run(self) -> Array:
        each = max(8, 2 * LEADS // len(self.seeds))
        best, targets = _Best(len(self.seeds), each), [view.vectors(self.seeds) for view in self._features.views]
        for items, scores in self._map_rows(partial(_nearest, targets, each), self._shards()):
            best.offer(items, scores)
        return best.in_turn(LEADS, np.arange(len(self.seeds)))

    def _shards(self) -> Iterator[Array]:
        for start in range(0, len(self._features), SHARD):
            if not threading.main_thread().is_alive():  # the program is ending, and waits for this thread
                return
            yield np.arange(start, min(start + SHARD, len(self._features)))


def _nearest(targets: list, count: int, features: Features, rows: Array) -> tuple[Array, Array]:
    """The `count` nearest rows to each target, and their closeness; both (count, targets)."""
    best = _Best(targets[0].shape[0], count)
    for part in map(rows.__getitem__, blocks(len(rows), 2048)):
        closeness = 0
        for view, target in zip(features.views, targets, strict=True):
            vectors = view.vectors(part)
            product = vectors @ target.T
            closeness += product.toarray() if view.kind == "counts" else product
            if view.kind == "table":
                closeness -= np.einsum("ij,ij->i", vectors, vectors)[:, None] / 2
        best.offer(part, np.asarray(closeness))
    return best.items, best.scores


class _Best:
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
