"""The fitted Gaussian processes, as a model for any item."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from fewask.core.arrays import Array, State, blocks
from fewask.core.labels import Labels
from fewask.features.kernel import Kernel, Points
from fewask.features.views import Features
from fewask.learners.base import Model
from fewask.learners.bayesian.competition import crowding, family_totals, linked
from fewask.learners.bayesian.keywords import columns_of, presence
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import HINT_VARIANCE, Prior, Tuning
from fewask.learners.bayesian.propagation import probit

THRESHOLDS = (0.1, 0.5)
THRESHOLD_CELLS, RATE_ANSWERS = 500_000, 12
MOST_YESES = 1.6
"""As a multiple of the number expected. A model that knows nothing would otherwise do best by saying yes to all."""
_TENSORS = ("rows", "starts", "weights", "hint_weights", "keyword_weights", "mean", "variance")


class LeftOut(NamedTuple):
    """Known cells, each with what the model would say of it without its own item's answers, before the link."""

    items: Array
    labels: Array
    proba: Tensor
    excess: Tensor
    yes: Tensor


@dataclass
class BayesianModel(Model):
    """The mean is exact for any item. The variance is exact in the working set; elsewhere it is the mean of the
    item's nearest anchors', since the exact one would cost the square of a label's answers for every cell.
    """

    labels: Labels
    kernel: Kernel
    prior: Prior
    tuning: Tuning
    table: Points
    rows: Tensor
    """Every label's basis, as rows of `table`. Label l's begins at `starts[l]`."""
    starts: Tensor
    weights: Tensor
    hint_weights: Tensor
    keyword_weights: Tensor
    mean: Tensor
    """(labels, working set)"""
    variance: Tensor
    working: Array
    """The items of the working set, as rows of `pool`."""
    pool: Features | None

    @classmethod
    def of(cls, labels: Labels, posterior: Posterior) -> Self:
        """The posterior as it stands now."""
        space, rows, weights = posterior.space, torch.cat(posterior.basis), torch.cat(posterior.weights)
        counts = torch.tensor([len(basis) for basis in posterior.basis], device=space.device)
        tuning, hint_weights = space.tuning, torch.ones_like(space.base)
        keyword_weights, owners = weights.new_tensor(tuning.keyword_variance), torch.repeat_interleave(counts)
        if space.hints is not None:
            hint_weights.index_add_(0, owners, weights * space.hints[owners, rows], alpha=HINT_VARIANCE)
        if tuning.keyword_variance.any():
            table, places = space.keywords
            has = table[places[owners], rows[:, None]]
            keyword_weights *= torch.zeros_like(keyword_weights).index_add_(0, owners, weights[:, None] * has)
        basis = (space.points, rows, counts.cumsum(0) - counts, weights)
        held = (posterior.mean.clone(), posterior.variance.clone(), space.items[: space.size], space.features)
        return cls(labels, space.kernel, space.prior, tuning, *basis, hint_weights, keyword_weights, *held)

    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        proba = self.given_parents(features, rows)
        if known is not None:
            np.copyto(proba, known, where=~np.isnan(known))
        return self.labels.chain(proba)

    def given_parents(self, features: Features, rows: Array) -> Array:
        """(rows, labels): each label's probability if its parents apply."""
        return self._linked(self._alone(features, rows))

    def left_out(self, posterior: Posterior, items: Array, signs: Array) -> LeftOut:
        """For the known cells of these items. The posterior must be this model's, and have no tails."""
        sites, device, found = posterior.sites, self.rows.device, []
        owners = np.repeat(np.arange(len(sites)), [len(one) for one in sites])
        about, said = (np.concatenate([getattr(one, name) for one in sites]) for name in ("items", "evidence"))
        left_out, order = torch.cat(posterior.left_out), np.argsort(items)
        items, signs = items[order], signs[order]
        for block in blocks(max(1, len(items)), len(sites)):
            cells = np.flatnonzero(np.isin(about, part := items[block]))
            cells = cells[signs[block][np.searchsorted(part, about[cells]), owners[cells]] != 0]
            at = (owners[cells], np.searchsorted(part, about[cells]))
            proba = self._alone(posterior.space.features, part)
            proba[at] = left_out[cells]
            found.append((cells, self._excess(proba)[at]))
        cells, excess = np.concatenate([cells for cells, _ in found]), torch.cat([excess for _, excess in found])
        return LeftOut(
            about[cells], owners[cells], left_out[cells], excess, torch.tensor(said[cells] > 0, device=device)
        )

    @cached_property
    def threshold(self) -> float:  # type: ignore[override]
        """`best_threshold`; nearer to a half while the labels' names do the ranking and their rates are a guess."""
        guess = bool(len(self.prior.names)) / (1 + (len(self.rows) / len(self.labels) / RATE_ANSWERS) ** 2)
        return self.best_threshold + guess * (0.5 - self.best_threshold)

    @cached_property
    def best_threshold(self) -> float:
        """The threshold with the best expected micro-F1 over the anchors, or over a sample of them."""
        anchors = slice(0, count := len(self.kernel.anchors), count * len(self.labels) // THRESHOLD_CELLS + 1)
        proba = self.labels.chain(self._linked(_probability(self.mean[:, anchors], self.variance[:, anchors]))).ravel()
        steps = np.minimum(proba * 500, 499).astype(np.intp)
        taken, hits = (np.bincount(steps, weights, 500)[::-1].cumsum()[::-1] for weights in (None, proba))
        f1 = np.where(taken <= MOST_YESES * hits[0], hits / (taken + hits[0] + 1e-9), -1)
        return float(np.clip(np.argmax(f1) / 500, *THRESHOLDS))

    def state(self) -> State:
        basis, rows = self._basis
        anchors = len(self.kernel.anchors)
        held = {"rows": rows, "mean": self.mean[:, :anchors], "variance": self.variance[:, :anchors]}
        tensors = {name: held.get(name, getattr(self, name)).cpu().numpy() for name in _TENSORS}
        return tensors | self.tuning.state() | self.kernel.state() | self.prior.state() | basis.state("basis.")

    @classmethod
    def from_state(cls, state: State, labels: Labels, kernel: Kernel) -> Self:
        tensors = {name: torch.tensor(state[name], device=kernel.device) for name in _TENSORS}
        table = Points.from_state(state, "basis.", kernel.device)
        prior, tuning = Prior.from_state(state, kernel.device), Tuning.from_state(state)
        return cls(labels, kernel, prior, tuning, table, **tensors, working=np.zeros(0, int), pool=None)

    @cached_property
    def _basis(self) -> tuple[Points, Tensor]:
        """The items that any label rests on, and `rows` as rows of those."""
        used = torch.zeros(len(self.table), dtype=torch.bool, device=self.rows.device).index_fill_(0, self.rows, True)
        return self.table[used.nonzero()[:, 0]], (used.cumsum(0) - 1)[self.rows]

    def _alone(self, features: Features, rows: Array) -> Tensor:
        """(labels, rows): each label's probability if its parents apply, before the link."""
        proba = self.mean.new_empty(len(self.labels), len(rows))
        held = np.isin(rows, self.working) if features is self.pool else np.zeros(len(rows), bool)
        if held.any():
            order = np.argsort(self.working)
            at = order[np.searchsorted(self.working, rows[held], sorter=order)]
            proba[:, np.flatnonzero(held)] = _probability(self.mean[:, at], self.variance[:, at])
        if (others := np.flatnonzero(~held)).size:
            for part in blocks(len(others), 2 * max(len(self._basis[0]), len(self.kernel.anchors))):
                proba[:, others[part]] = _probability(*self._latent(features, rows[others[part]]))
        return proba

    def _latent(self, features: Features, rows: Array) -> tuple[Tensor, Tensor]:
        basis, (points, plain) = self._basis[0], self.kernel.locate(features, rows)
        mean = (self.prior.base + self.weights.new_tensor(self.tuning.level))[:, None].repeat(1, len(rows))
        if len(basis):
            mean += self._weighted(self.kernel.unsmoothed(basis, points, self.tuning.mix.tolist()))
            mean += embedding_bag(points.neighbours, self._anchor_mean, mode="mean").T
        if (hints := self.prior.hints(features, rows, plain)) is not None:
            mean += self.hint_weights[:, None] * hints
        if self.tuning.keyword_variance.any():
            table, places = columns_of(presence(features, rows), self.tuning.keywords, mean.device)
            mean += embedding_bag(places, table.float(), mode="sum", per_sample_weights=self.keyword_weights)
        return mean, embedding_bag(points.neighbours, self._anchor_variance, mode="mean").T

    def _weighted(self, across: Tensor) -> Tensor:
        """(labels, columns), from a row for each item of the basis."""
        return embedding_bag(self._basis[1], across, self.starts, mode="sum", per_sample_weights=self.weights)

    @cached_property
    def _anchor_mean(self) -> Tensor:
        """(anchors, labels): the share of the mean that an item takes from its neighbours."""
        across = self.kernel.smoothed(self._basis[0]).mul_(float(self.tuning.mix[-1])).add_(self.tuning.rate_variance)
        return self._weighted(across).T.contiguous()

    @cached_property
    def _anchor_variance(self) -> Tensor:
        return self.variance[:, : len(self.kernel.anchors)].T.contiguous()

    @cached_property
    def _usual_crowding(self) -> Tensor:
        anchors = slice(0, len(self.kernel.anchors), len(self.kernel.anchors) // 500 + 1)
        proba = _probability(self.mean[:, anchors], self.variance[:, anchors])
        return crowding(proba, *family_totals(proba, self.labels.families)).mean(dim=1, keepdim=True)

    def _excess(self, proba: Tensor) -> Tensor:
        return crowding(proba, *family_totals(proba, self.labels.families)).sub_(self._usual_crowding)

    def _linked(self, proba: Tensor) -> Array:
        return linked(proba, self._excess(proba), self.tuning.link).T.contiguous().cpu().numpy()


def _probability(mean: Tensor, variance: Tensor) -> Tensor:
    return probit(mean * (1 + variance).rsqrt())
