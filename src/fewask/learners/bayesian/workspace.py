"""The items that the posterior is kept for, and the prior between them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from fewask.core.arrays import Array, blocks
from fewask.features.kernel import Kernel, Points
from fewask.features.views import Features
from fewask.learners.bayesian.keywords import columns_of, presence
from fewask.learners.bayesian.prior import HINT_VARIANCE, Prior, Tuning

MOST_HELD, MOST_FETCHED = 5000, 384


class Workspace:
    """A table of items: the anchors, the leads, the shortlist, then any other item with an answer.

    The first three are the *working set*, of bounded `size`.
    """

    def __init__(
        self,
        features: Features,
        kernel: Kernel,
        prior: Prior,
        tuning: Tuning,
        anchors: Array,
        leads: Array,
        shortlist: Array,
    ) -> None:
        self.features, self.kernel, self.prior, self.device = features, kernel, prior, kernel.device
        self.items, self.points, self.leads, self.shortlist = anchors, kernel.anchors, leads, shortlist
        self.hints = prior.hints(features, anchors, kernel.plain)
        self.presence = presence(features, anchors)
        self._keywords: tuple[Tensor, Tensor] | None = None
        self._row = np.full(len(features), -1, np.int32)
        self._row[anchors] = np.arange(len(anchors))
        self.rows(leads)
        self.rows(shortlist)
        self.anchors, self.size = len(anchors), len(self.items)
        self._working, self.mix = self.points, prior.base[:0]
        self._held: Tensor | None = None
        self._fetched: tuple[Tensor, Tensor, Tensor] | None = None
        self.retune(tuning)

    def retune(self, tuning: Tuning) -> None:
        self.tuning, self._keywords, self.base = tuning, None, self.prior.base + self.mix.new_tensor(tuning.level)
        if self.mix.tolist() != (mix := self.mix.new_tensor(tuning.mix)).tolist():
            self.mix, self._held = mix, None
        elif self._held is not None and self._constant != tuning.rate_variance:
            self._held += tuning.rate_variance - self._constant
        self._constant: float = tuning.rate_variance

    @property
    def gram(self) -> Tensor:
        """The prior covariance over the working set that all labels have in common."""
        return self._among()[: self.size, : self.size]

    @property
    def keywords(self) -> tuple[Tensor, Tensor]:
        """`columns_of` the table."""
        self._keywords = self._keywords or columns_of(self.presence, self.tuning.keywords, self.device)
        return self._keywords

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
            if self.presence is not None:
                self.presence = sparse.vstack([self.presence, presence(self.features, new)], format="csr")
                self._keywords = None
            self._row[new] = len(self.items) + np.arange(len(new))
            self.items, self.points = np.concatenate([self.items, new]), Points.join(points)
            self.hints = None if self.hints is None else torch.cat([part for part in hints if part is not None], dim=1)
        return self.find(items)

    def mean(self, label: int, rows: Tensor | None = None) -> Tensor:
        """The label's prior mean at these rows, by default over the working set."""
        if self.hints is None:
            return self.base[label].expand(self.size if rows is None else len(rows))
        return self.base[label] + self.hints[label, slice(self.size) if rows is None else rows]

    def blank(self, labels: list[int]) -> tuple[Tensor, Tensor]:
        """The mean and variance (labels, working set) of labels with no answer, and so no keyword."""
        hints = self.working_hints(labels)
        return self.base[labels, None] + hints, self.gram.diagonal() + HINT_VARIANCE * hints.square()

    def working_hints(self, labels: Any) -> Tensor:
        return self.mix.new_zeros(len(labels), self.size) if self.hints is None else self.hints[labels, : self.size]

    def own_features(self, label: int) -> Tensor:
        """(few, table): the label's hints and keywords, scaled so that their inner product adds to its covariance."""
        parts = [self.mix.new_zeros(0, len(self.items))]
        if self.hints is not None:
            parts.append(HINT_VARIANCE**0.5 * self.hints[label, None])
        if count := np.count_nonzero(variance := self.tuning.keyword_variance[label]):
            table, places = self.keywords
            parts.append(table[places[label, :count]] * self.mix.new_tensor(variance[:count, None]).sqrt())
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def variance(self, label: int) -> Tensor:
        """The label's prior variance over the working set."""
        return self.gram.diagonal() + self.own_features(label)[:, : self.size].square().sum(dim=0)

    def covariance(self, label: int, rows: Tensor, columns: Tensor | None = None) -> Tensor:
        """The label's prior covariance (rows, columns), by default against the working set."""
        held = self._among()
        if len(held) == len(self.items) or all(
            side is None or bool((side < len(held)).all()) for side in (rows, columns)
        ):
            shared = held[:, : self.size].index_select(0, rows) if columns is None else held[rows[:, None], columns]
        elif self._fetched:
            fetched, across, among = self._fetched
            at = torch.searchsorted(fetched, rows)
            shared = across[at] if columns is None else among[at[:, None], torch.searchsorted(fetched, columns)]
        else:
            others = self._working if columns is None else self.points[columns]
            shared = self._shared(self.points[rows], others)
        if len(own := self.own_features(label)):
            shared.addmm_(own[:, rows].T, own[:, : self.size] if columns is None else own[:, columns])
        return shared

    def in_runs(self, items: dict[int, Array]) -> Iterator[list[int]]:
        """These labels, some at a time. Until the next run, `covariance` may be asked only about a label's own items.

        Where the table is too large to hold, one product for a run is far faster than one for each label.
        """
        if len(self._among()) == len(self.items):
            yield list(items)
            return
        labels = np.array(sorted(items, key=lambda label: len(items[label])), np.int64)
        ends = np.cumsum([len(items[label]) for label in labels]) // MOST_FETCHED
        for run in np.split(labels, np.flatnonzero(np.diff(ends)) + 1):
            try:
                if len(run) > 1:
                    rows = np.unique(self.find(np.concatenate([items[label] for label in run])))
                    points = self.points[fetched := torch.as_tensor(rows, device=self.device)]
                    self._fetched = fetched, self._shared(points, self._working), self._shared(points, points)
                yield run.tolist()
            finally:
                self._fetched = None

    def parts(self, rows: Tensor) -> Tensor:
        """(parts, rows, rows): the kernel's parts between these rows."""
        if int(rows.max()) >= self.anchors:
            return torch.stack(self.kernel.parts(points := self.points[rows], points))
        return torch.stack([part[rows[:, None], rows] for part in self.kernel.parts(*[self.kernel.anchors] * 2)])

    def _shared(self, a: Points, b: Points) -> Tensor:
        return self.kernel(a, b, self.mix.tolist()).add_(self._constant)

    def _among(self) -> Tensor:
        """The shared covariance among the table as it stood when first needed, or among the working set alone."""
        if self._held is None:
            points = self.points if len(self.points) <= MOST_HELD else self._working
            self._held = self._shared(points, points)
        return self._held
