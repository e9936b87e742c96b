"""Distances between the labels of a taxonomy, and how severe a false yes is."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from fewask.core.arrays import Array, blocks
from fewask.core.labels import Labels


class Distances:
    """Shortest paths along parent links, in either direction. Several roots hang from one virtual root.

    Only the rows that are asked for are worked out and kept, at one byte a pair.
    """

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        roots = sparse.csr_array((labels.depth == 0)[:, None], dtype=np.float64)
        links = sparse.hstack([labels.edges, roots], format="csr")
        links.resize((len(labels) + 1, len(labels) + 1))
        links = (links + links.T).tocsr()
        self._links = sparse.csr_array((links.data, links.indices.astype(np.int32), links.indptr.astype(np.int32)))
        self._rows: dict[int, Array] = {}

    def rows(self, sources: Array) -> Array:
        """(sources, labels) uint8: the number of links from each source label to every label."""
        wanted = np.asarray(sources).tolist()
        missing = sorted(set(wanted) - self._rows.keys())
        for block in blocks(len(missing), len(self.labels)):
            self._rows.update(zip(missing[block], self._search(missing[block]), strict=True))
        return np.array([self._rows[source] for source in wanted], np.uint8).reshape(-1, len(self.labels))

    @cached_property
    def diameter(self) -> int:
        """The largest distance between two labels.

        A search from s bounds every label's reach from both sides, so a few searches settle it.
        """
        count = len(self.labels)
        lower, upper = np.zeros(count, int), np.full(count, np.iinfo(int).max)
        source, central = count, False  # the virtual root comes first
        while True:
            away = self._search([source])[0].astype(int)
            upper = np.minimum(upper, away.max() + away)
            if source < count:
                lower = np.maximum(lower, np.maximum(away, away.max() - away))
            if upper.max() <= lower.max():
                return int(lower.max())
            source = int(np.where(lower < upper, lower, upper.max()).argmin() if central else upper.argmax())
            central = not central

    def most_specific(self, yes: Array) -> Array:
        """(items, labels): the yeses with no yes under them."""
        return yes & ((self.labels.descendants @ yes.T).T == 1)

    def severity(self, yes: Array, soft: bool = False) -> Array:
        """How far each label lies from an item's most specific true labels, over the diameter (Vaswani et al. 2022).

        yes: (items, labels) mask of the labels known to apply. Returns (items, labels) float32 from 0 to 1:
        the least distance or, if `soft`, the harmonic mean of the distances. It is 0 for an item with no yes.
        """
        result = np.zeros(yes.shape, np.float32)
        for block in blocks(len(yes), len(self.labels)):
            specific = self.most_specific(yes[block])
            sources = np.flatnonzero(specific.any(axis=0))
            away, specific = self.rows(sources), specific[:, sources]
            for row in np.flatnonzero(specific.any(axis=1)):
                own = away[specific[row]]
                result[block.start + row] = _harmonic_mean(own) if soft else own.min(axis=0)
        result /= max(1, self.diameter)
        return result

    def _search(self, sources: list[int]) -> Array:
        return dijkstra(self._links, indices=sources, unweighted=True)[:, :-1].astype(np.uint8)


def _harmonic_mean(distances: Array) -> Array:
    with np.errstate(divide="ignore"):
        return 1 / (np.float32(1) / distances).mean(axis=0)
