"""From known cells to a tuned posterior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from fewask.core.arrays import Array, blocks, sample_rows
from fewask.core.labels import Labels
from fewask.features.kernel import Kernel
from fewask.features.views import Features
from fewask.learners.bayesian.competition import linked
from fewask.learners.bayesian.evidence import SURE, doubted, evidence, unexplained
from fewask.learners.bayesian.keywords import KEYWORDS, eligible, fitted_keywords
from fewask.learners.bayesian.model import BayesianModel
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import RATE_VARIANCE, Prior, Tuning, starting_mix
from fewask.learners.bayesian.sites import Sites
from fewask.learners.bayesian.tuning import (
    LINK,
    SLIPS,
    fitted_link,
    fitted_mix,
    fitted_rates,
    fitted_slip,
)
from fewask.learners.bayesian.workspace import Workspace

WHOLE_POOL, ANCHORS = 4096, 1536
"""In a pool of up to the first size every item is an anchor. A larger one is stood in for by a sample."""
WARM_SWEEPS, COLD_SWEEPS, COLD_STEPS = 3, 7, 6
TUNING_ITEMS = 2000
RATED = 30
"""Until a label has this many answers, a surprise tells of its rate rather than of slips."""
NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Parts:
    """Each can be switched off, to measure what it adds."""

    smooth: bool = True
    """The average over unlabelled neighbours."""
    names: bool = True
    """Hints from the labels' names."""
    echo: bool = True
    """The spread of those hints over the pool."""
    compete: bool = True
    """Competition between sibling labels."""
    keywords: bool = True
    tune: bool = True
    """Learning the kernel's mix, the rates, the calibration, the competition and the share of slips."""


class Cells(NamedTuple):
    """What is known about some items."""

    items: Array
    signs: Array
    right: Array | None = None
    """The chance that each sign is right, where the people's reliability has been measured."""


@dataclass
class Fitter:
    """What stays the same for one pool, and the steps of a full fit."""

    features: Features
    labels: Labels
    parts: Parts
    seed: int
    device: torch.device

    @cached_property
    def anchors(self) -> Array:
        size = len(self.features)
        return sample_rows(size, size if size <= WHOLE_POOL else ANCHORS, np.random.default_rng(self.seed))

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel.fit(self.features, self.anchors, self.device)

    @cached_property
    def prior(self) -> Prior:
        return Prior.fit(self.labels, self.features, self.kernel, self.anchors, self.parts.names, self.parts.echo)

    @cached_property
    def start(self) -> Tuning:
        """The tuning before any answer."""
        mix, level = starting_mix(self.kernel.kinds, self.parts.smooth), np.zeros(len(self.labels))
        none = np.zeros((len(self.labels), KEYWORDS), np.float32)
        return Tuning(
            mix, level, RATE_VARIANCE, np.multiply(LINK, (1, 1, self.parts.compete)), 0.0, none.astype(np.int64), none
        )

    def space(self, tuning: Tuning, leads: Array = NONE, shortlist: Array = NONE) -> Workspace:
        return Workspace(self.features, self.kernel, self.prior, tuning, self.anchors, leads, shortlist)

    def from_nothing(self, cells: Cells) -> Posterior:
        """Slips, common labels and noes under an unknown parent show only in a model, and so take a second pass."""
        rng = np.random.default_rng(self.seed)
        first = self.tuned(self.space(self.start), self.sites(cells, None, None), cells, rng, cold=True)
        model, tuning = BayesianModel.of(self.labels, first), self.with_rates(first)
        if not (tuning.slip or tuning.level.max() > 0.3 or unexplained(self.labels, cells.signs).any()):
            return first
        first.space.retune(tuning)
        return self.tuned(first.space, self.sites(cells, model, first.sites), cells, rng, cold=False)

    def evidence(self, cells: Cells, model: BayesianModel | None) -> Array:
        """(items, labels), as `evidence` gives it. The model is the latest one."""
        found = evidence(self.labels, cells.signs, None)
        if model is not None and not self.labels.flat:
            shared = np.flatnonzero(unexplained(self.labels, cells.signs).any(axis=1))
            for part in map(shared.__getitem__, blocks(len(shared), len(self.labels))):
                proba = model.given_parents(self.features, cells.items[part])
                found[part] = evidence(self.labels, cells.signs[part], proba)
        if cells.right is not None:
            return doubted(found, cells.right)
        return doubted(found, 1 - model.tuning.slip) if model is not None and model.tuning.slip else found

    def sites(self, cells: Cells, model: BayesianModel | None, earlier: list[Sites] | None) -> list[Sites]:
        order = np.argsort(cells.items)
        items, columns = cells.items[order], np.ascontiguousarray(self.evidence(cells, model)[order].T)
        return [
            Sites.fresh(items[column != 0], column[column != 0] / SURE, earlier[label] if earlier else None)
            for label, column in enumerate(columns)
        ]

    def with_rates(self, posterior: Posterior) -> Tuning:
        """The posterior's tuning, with the rates that it points to."""
        if not self.parts.tune:
            return posterior.space.tuning
        level, rate_variance = fitted_rates(posterior, self.labels.depth == 0)
        return replace(posterior.space.tuning, level=level, rate_variance=rate_variance)

    def tuned(
        self, space: Workspace, sites: list[Sites], cells: Cells, rng: np.random.Generator, cold: bool
    ) -> Posterior:
        """The posterior of these sites, after a step of tuning that `space` takes on."""
        space.rows(cells.items)
        tuning, sweeps = space.tuning, COLD_SWEEPS if cold else WARM_SWEEPS
        if self.parts.tune:
            tuning = replace(tuning, mix=fitted_mix(space, sites, self.start.mix, COLD_STEPS if cold else 1, rng))
        if self.parts.keywords and space.presence is not None:
            space.retune(replace(tuning, keyword_variance=self.start.keyword_variance))
            tuning = self._with_keywords(space, sites, sweeps - 1)
        space.retune(tuning)
        posterior = solved(space, sites, sweeps)
        if self.parts.tune and len(cells.items):
            space.retune(self._by_leaving_out(posterior, cells, rng))
        return posterior

    def _with_keywords(self, space: Workspace, sites: list[Sites], sweeps: int) -> Tuning:
        assert space.presence is not None
        columns, variance = self.start.keywords.copy(), self.start.keyword_variance.copy()
        allowed = eligible(space.presence[: space.anchors])
        exemplified = [label for label, one in enumerate(sites) if (one.evidence > 0).any()]
        for label, rows, found in Posterior(space, sites).solve(exemplified, sweeps):
            present = space.presence[rows.cpu().numpy()]
            columns[label], variance[label] = fitted_keywords(present, allowed, found.weights, found.root)
        return replace(space.tuning, keywords=columns, keyword_variance=variance)

    def _by_leaving_out(self, posterior: Posterior, cells: Cells, rng: np.random.Generator) -> Tuning:
        tuning, sample = posterior.space.tuning, sample_rows(len(cells.items), TUNING_ITEMS, rng)
        left = BayesianModel.of(self.labels, posterior).left_out(posterior, cells.items[sample], cells.signs[sample])
        proba = linked(left.proba, left.excess, tuning.rivalry)
        rated = np.array([len(one) >= RATED for one in posterior.sites])[left.labels]
        slip = min(fitted_slip(proba, left.yes), fitted_slip(proba[rated], left.yes[rated]))
        # A fit that allowed for too few slips has taken part of them for signal, so a rise is taken twice.
        slip = min(slip + max(0, slip - tuning.slip), SLIPS[-1])
        return replace(tuning, link=fitted_link(left.proba, left.excess, left.yes, slip, self.start.link), slip=slip)


def solved(space: Workspace, sites: list[Sites], sweeps: int) -> Posterior:
    space.rows(np.concatenate([one.items for one in sites]))
    posterior = Posterior(space, sites)
    posterior.refit(list(range(len(sites))), sweeps)
    return posterior
