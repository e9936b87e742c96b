"""The items that the posterior is kept for, and the prior between them."""

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array, blocks
from fewask.features.kernel import Kernel, Points
from fewask.features.views import Features
from fewask.learners.bayesian.prior import HINT_VARIANCE, RATE_VARIANCE, Prior


class Workspace:
    """A table of items: the anchors, then the shortlist, then any other item with an answer.

    The first two are the *working set*, of bounded `size`. Only its kernel is held.
    """

    def __init__(self, features: Features, kernel: Kernel, anchors: Array, shortlist: Array, prior: Prior) -> None:
        self.features, self.kernel, self.prior, self.device = features, kernel, prior, kernel.device
        self.items, self.points = anchors, kernel.anchors
        self.hints = prior.hints(features, anchors, self.device)
        self._row = np.full(len(features), -1, np.int32)
        self._row[anchors] = np.arange(len(anchors))
        self.rows(shortlist)
        self.anchors, self.size = len(anchors), len(self.items)
        self.base = torch.tensor(prior.base, dtype=torch.float32, device=self.device)
        self._working = self.points
        self.gram = self._shared(self.points, self.points)

    def find(self, items: Array) -> Array:
        """The items' rows, and -1 for those that are not in the table."""
        return self._row[items]

    def rows(self, items: Array) -> Array:
        """The items' rows. Those that have none yet are added."""
        if (new := np.unique(items[self._row[items] < 0])).size:
            self._row[new] = len(self.items) + np.arange(len(new))
            self.items = np.concatenate([self.items, new])
            found = [
                self.kernel.points(self.features, new[part]) for part in blocks(len(new), len(self.kernel.anchors))
            ]
            self.points = Points.join([self.points, *found])
            if self.hints is not None:
                self.hints = torch.cat([self.hints, self.prior.hints(self.features, new, self.device)], dim=1)
        return self._row[items].astype(np.int64)

    def mean(self, label: int, rows: Tensor | slice) -> Tensor:
        """The label's prior mean at these rows."""
        if self.hints is None:
            return self.base[label].expand(rows.stop if isinstance(rows, slice) else len(rows))
        return self.base[label] + self.hints[label, rows]

    def variance(self, label: int) -> Tensor:
        """The label's prior variance over the working set."""
        own = 0 if self.hints is None else HINT_VARIANCE * self.hints[label, : self.size].square()
        return self.gram.diagonal() + own

    def covariance(self, label: int, rows: Tensor, columns: Tensor | None = None) -> Tensor:
        """The label's prior covariance (rows, columns), by default against the working set."""
        if not len(rows) or (int(rows.max()) < self.size and (columns is None or int(columns.max()) < self.size)):
            shared = self.gram.index_select(0, rows)
            shared = shared if columns is None else shared.index_select(1, columns)
        else:
            shared = self._shared(self.points[rows], self._working if columns is None else self.points[columns])
        if self.hints is not None:
            hints = self.hints[label]
            shared.addr_(hints[rows], hints[: self.size] if columns is None else hints[columns], alpha=HINT_VARIANCE)
        return shared

    def _shared(self, a: Points, b: Points) -> Tensor:
        return self.kernel(a, b, self.prior.weights.tolist()).add_(RATE_VARIANCE)
