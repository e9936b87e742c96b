"""Looks through a large pool for more of a rare label, which the anchors and a sample may hold nothing of."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np

from fewask.core.arrays import Array, State, blocks
from fewask.features.views import Features
from fewask.learners.base import MapRows
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.shortlist import Best

RARE_ANCHORS, SEEDS_A_LABEL, MOST_SEEDS = 2, 10, 48
LEADS = 384
"""How many items are kept, for all the seeds together."""
ITEMS_AN_ANSWER, PACE = 100_000, (1_000, 25_000)
"""So many items are read for each answer that the average label gets; and the bounds on that, for one answer."""
LEAST_WAIT, GROWTH = 20, 4
SHARD = 65_536


def rare_labels(posterior: Posterior) -> Array:
    """The labels that have a yes, and next to none among the anchors."""
    few = (posterior.mean[:, : posterior.space.anchors] > 0).sum(dim=1).cpu().numpy() <= RARE_ANCHORS
    return np.array([label for label in np.flatnonzero(few) if (posterior.sites[label].evidence > 0).any()], np.int64)


def seeds(posterior: Posterior) -> Array:
    """Some yeses of each rare label, those with the fewest first."""
    sites = [posterior.sites[label] for label in rare_labels(posterior)]
    yeses = sorted((one.items[one.evidence > 0][:SEEDS_A_LABEL] for one in sites), key=len)
    return np.unique(np.concatenate([np.zeros(0, np.int64), *yeses])[:MOST_SEEDS])


class Search:
    """Goes through the pool one *stretch* at a time, beside the questions, for the *leads*: the items nearest to seeds.

    Its pace is counted in answers. So a round's work does not grow with the pool, and the questions are repeatable.
    It goes through again each time the answers have grown by `GROWTH`.
    """

    def __init__(self, features: Features, labels: int, map_rows: MapRows, saved: State) -> None:
        self._features, self._map_rows = features, map_rows
        self._pace = int(np.clip(ITEMS_AN_ANSWER / labels, *PACE))
        self._seeds = saved.get("search.seeds", np.zeros(0, np.int64))
        """Those of the stretch that is under way, if one is."""
        self._start, self._stop, self._began, self._due = map(int, saved.get("search.marks", (0, len(features), 0, 0)))
        self._future: Future[Array] | None = None

    def state(self) -> State:
        marks = np.array([self._start, self._stop, self._began, self._due])
        return {"search.seeds": self._seeds, "search.marks": marks}

    def improved(self, leads: Array, answers: int) -> Array:
        """The best of these leads and of the stretch, once it is due. It waits for the stretch if it must."""
        if not self._seeds.size or answers < self._due:
            return leads
        found = self._future.result() if self._future else self._run(leads)
        self._seeds, self._future = self._seeds[:0], None
        return found

    def go_on(self, leads: Array, seeds: Array, answers: int, until: float) -> None:
        """Begin a stretch that is due when there are `until` answers, unless one is under way or none is needed."""
        size = len(self._features)
        if self._seeds.size or not seeds.size:
            return
        if self._stop >= size:
            if answers < GROWTH * self._began:
                return
            self._stop, self._began = 0, answers
        self._due = max(int(until), answers + LEAST_WAIT)
        self._start, self._stop = self._stop, min(size, self._stop + (self._due - answers) * self._pace)
        future: Future[Array] = Future()
        self._seeds, self._future = seeds, future

        def work() -> None:
            try:
                future.set_result(self._run(leads))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work).start()

    def _run(self, leads: Array) -> Array:
        each = max(8, 2 * LEADS // len(self._seeds))
        best, targets = Best(len(self._seeds), each), [view.vectors(self._seeds) for view in self._features.views]
        for items, scores in self._map_rows(partial(_nearest, targets, each), self._shards(leads)):
            best.offer(items, scores)
        return best.in_turn(LEADS, np.arange(len(self._seeds)))

    def _shards(self, leads: Array) -> Iterator[Array]:
        if (outside := leads[(leads < self._start) | (leads >= self._stop)]).size:
            yield outside
        for start in range(self._start, self._stop, SHARD):
            if not threading.main_thread().is_alive():  # the program is ending, and waits for this thread
                return
            yield np.arange(start, min(start + SHARD, self._stop))


def _nearest(targets: list, count: int, features: Features, rows: Array) -> tuple[Array, Array]:
    """The `count` nearest rows to each target, and their closeness; both (count, targets)."""
    best = Best(targets[0].shape[0], count)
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
