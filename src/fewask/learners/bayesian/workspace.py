"""The items that the posterior is kept for, and the prior between them."""

import numpy as np
import torch
from torch import Tensor

from fewask.core.arrays import Array, blocks
from fewask.features.kernel import Kernel, Points
from fewask.features.views import Features
from fewask.learners.bayesian.prior import HINT_VARIANCE, KERNEL_VARIANCE, RATE_VARIANCE, Prior


def shared_covariance(kernel: Kernel, a: Points, b: Points) -> Tensor:
    """(a, b): the part of the prior covariance that all labels have in common."""
    return kernel(a, b).mul_(KERNEL_VARIANCE).add_(RATE_VARIANCE)


class Workspace:
    """A table of items: the anchors, then the shortlist, then any other item with an answer.

    The first two are the *working set*, of bounded `size`. Only its covariance is held.
    """

    def __init__(self, features: Features, kernel: Kernel, prior: Prior, anchors: Array, shortlist: Array) -> None:
        self.features, self.kernel, self.prior, self.device = features, kernel, prior, kernel.device
        self.items, self.points = anchors, kernel.anchors
        self.hints = prior.hints(features, anchors, kernel.plain)
        self._row = np.full(len(features), -1, np.int32)
        self._row[anchors] = np.arange(len(anchors))
        self.rows(shortlist)
        self.anchors, self.size = len(anchors), len(self.items)
        self._working = self.points
        self._gram = shared_covariance(kernel, self.points, self.points)

    def find(self, items: Array) -> Array:
        """The items' rows, and -1 for those that are not in the table."""
        return self._row[items].astype(np.int64)

    def rows(self, items: Array) -> Array:
        """The items' rows. Those that have none yet are added."""
        if (new := np.unique(items[self._row[items] < 0])).size:
            points, hints = [self.points], [self.hints]
            for part in blocks(len(new), len(self.kernel.anchors)):
                found, plain = self.kernel.locate(self.features, new[part])
                points.append(found)
                hints.append(self.prior.hints(self.features, new[part], plain))
            self._row[new] = len(self.items) + np.arange(len(new))
            self.items, self.points = np.concatenate([self.items, new]), Points.join(points)
            self.hints = None if self.hints is None else torch.cat([part for part in hints if part is not None], dim=1)
        return self.find(items)

    def mean(self, label: int, rows: Tensor | None = None) -> Tensor:
        """The label's prior mean at these rows, by default over the working set."""
        if self.hints is None:
            return self.prior.base[label].expand(self.size if rows is None else len(rows))
        return self.prior.base[label] + self.hints[label, slice(self.size) if rows is None else rows]

    def variance(self, label: int) -> Tensor:
        """The label's prior variance over the working set."""
        own = 0 if self.hints is None else HINT_VARIANCE * self.hints[label, : self.size].square()
        return self._gram.diagonal() + own

    def covariance(self, label: int, rows: Tensor, columns: Tensor | None = None) -> Tensor:
        """The label's prior covariance (rows, columns), by default against the working set."""
        if self._held(rows) and (columns is None or self._held(columns)):
            shared = self._gram.index_select(0, rows)
            shared = shared if columns is None else shared.gather(1, columns.expand(len(rows), -1))
        else:
            others = self._working if columns is None else self.points[columns]
            shared = shared_covariance(self.kernel, self.points[rows], others)
        if self.hints is not None:
            hints = self.hints[label]
            shared.addr_(hints[rows], hints[: self.size] if columns is None else hints[columns], alpha=HINT_VARIANCE)
        return shared

    def _held(self, rows: Tensor) -> bool:
        return len(self.items) == self.size or not len(rows) or int(rows.max()) < self.size
