"""Keeps the posterior in step with the answers."""

from functools import cached_property

import numpy as np
import torch

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State, blocks, sample_rows
from fewask.features.kernel import Kernel
from fewask.learners.base import Learner
from fewask.learners.bayesian.evidence import SURE, evidence, unexplained
from fewask.learners.bayesian.model import BayesianModel
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import Prior
from fewask.learners.bayesian.sites import Sites, packed, unpacked
from fewask.learners.bayesian.workspace import Workspace
from fewask.learners.settings import number

WHOLE_POOL = 4096
"""A pool of up to this many items is the working set. A larger one is stood in for by anchors and a shortlist."""
ANCHORS, SHORTLIST, SWEEP = 1536, 768, 20_000
GROWTH = 1.2
"""Everything is refitted, and the shortlist renewed, each time the answers have grown by this factor."""
ALWAYS_SWEPT = 128
"""A label with more answers takes new ones in singly, until they are a tenth of all."""
WARM_SWEEPS, COLD_SWEEPS = 3, 8


class BayesianLearner(Learner):
    """One Gaussian process a label, with a probit link, fitted by expectation propagation."""

    offers = frozenset({"posterior"})

    def __init__(
        self, smooth: float | None = None, names: bool = True, echo: float = 0.5, competition: float = 0.7
    ) -> None:
        self.smooth = None if smooth is None else number("smooth", smooth, zero=True, most=1)
        self.names, self.echo = bool(names), number("echo", echo, zero=True, most=1)
        self.competition = number("competition", competition, zero=True, most=2)
        self._saved: State = {}
        self._model: BayesianModel | None = None

    def fit(self, rows: Array, truth: Array) -> BayesianModel:
        signs = np.nan_to_num(truth * 2 - 1).astype(np.int8)
        model = None
        for _ in range(1 + unexplained(self.labels, signs).any()):
            space = self._plain_space
            space.rows(rows)
            posterior = Posterior(space, self._all_sites(rows, self._evidence(rows, signs, model), None))
            posterior.refit(list(range(len(self.labels))), COLD_SWEEPS)
            model = BayesianModel.of(self.labels, posterior, self.competition)
        assert model is not None
        return model

    def learn(self, answers: Answers) -> BayesianModel:
        if self._model is None:
            self._resume()
        moved = np.unique(np.array([turn.item for turn in answers.log[self._position :]], np.int64))
        trust = np.array([weight for weight in answers.weights.values() if weight != 1])
        if answers.count >= max(1, GROWTH * self._count) or not np.array_equal(trust, self._trust):
            self._renew(answers)
        elif moved.size:
            self._take_in(moved, self._evidence(moved, answers.signs(moved), self._model))
        self._position, self._trust = answers.position, trust
        self._model = BayesianModel.of(self.labels, self.posterior, self.competition)
        return self._model

    def load(self, state: State) -> BayesianModel:
        return BayesianModel.from_state(
            state, self.labels, vars(self).get("_kernel") or Kernel.from_state(state, self.device)
        )

    def state(self) -> State:
        if self._model is None:
            return self._saved
        space, marks = self.posterior.space, np.array([self._position, self._count, self.threshold])
        rest = {"marks": marks, "trust": self._trust, "shortlist": space.items[space.anchors : space.size]}
        return packed(self.posterior.sites) | rest

    def restore(self, state: State) -> None:
        self._saved, self._model = state, None

    def _resume(self) -> None:
        """Build the posterior of the saved sites, or the prior."""
        if saved := self._saved:
            sites, space = unpacked(saved), self._space(saved["shortlist"])
            position, self._count, self.threshold = saved["marks"].tolist()
            self._position, self._trust = int(position), saved["trust"]
        else:
            sites = [Sites.fresh(np.zeros(0, np.int64), np.zeros(0)) for _ in self.labels.names]
            space = self._plain_space
            self._position, self._count, self._trust, self.threshold = 0, 0, np.zeros(0), 0.3
        self._settle(space, sites, sweeps=0)

    def _renew(self, answers: Answers) -> None:
        """Refit every label, on a new shortlist."""
        rows, space = answers.items, self.posterior.space
        found = self._evidence(rows, answers.values, self._model)
        sites = self._all_sites(rows, found, self.posterior.sites)
        sweeps = WARM_SWEEPS if answers.count <= 2 * self._count else COLD_SWEEPS
        if space.anchors < len(self.features):
            self._settle(space, sites, sweeps)
            space, sweeps = self._space(self._shortlist(answers)), 0
        self._settle(space, sites, sweeps)
        assert self._model is not None
        self._count, self.threshold = answers.count, self._model.threshold

    def _settle(self, space: Workspace, sites: list[Sites], sweeps: int) -> None:
        self.posterior = Posterior(space, sites)
        space.rows(np.concatenate([s.items for s in sites]))
        self._known = np.zeros((len(space.items), len(sites)), np.int8)
        for label, s in enumerate(sites):
            self._known[space.find(s.items), label] = np.rint(s.evidence * SURE)
        self.posterior.refit(list(range(len(sites))), sweeps)
        self._model = BayesianModel.of(self.labels, self.posterior, self.competition)

    def _take_in(self, items: Array, found: Array) -> None:
        """Update only the labels whose evidence about these items has changed."""
        posterior, space = self.posterior, self.posterior.space
        rows = space.rows(items)
        if len(space.items) > len(self._known):
            self._known = np.pad(
                self._known, ((0, len(space.items) // 4 + len(space.items) - len(self._known)), (0, 0))
            )
        before, self._known[rows] = self._known[rows], found
        refit, extend = [], []
        for label in np.flatnonzero((before != found).any(axis=0)).tolist():
            changed, sites = np.flatnonzero(before[:, label] != found[:, label]), posterior.sites[label]
            count = len(sites.items) + len(changed)
            due = sites.swept < ALWAYS_SWEPT or count - sites.swept > min(ALWAYS_SWEPT, sites.swept / 10)
            if due or before[changed, label].any() or rows[changed].max() >= space.size:
                held = np.flatnonzero(self._known[:, label])
                held = held[np.argsort(space.items[held])]
                posterior.sites[label] = Sites.fresh(space.items[held], self._known[held, label] / SURE, sites)
                refit.append(label)
            else:
                sites.append(items[changed], found[changed, label] / SURE)
                extend.append(label)
        posterior.refit(refit, WARM_SWEEPS)
        posterior.extend(extend)

    def _shortlist(self, answers: Answers) -> Array:
        """Items outside the anchors, from a fresh sample of the pool: for each label, the likeliest and the unsure."""
        assert self._model is not None
        space, rng = self.posterior.space, np.random.default_rng([self.seed, answers.position])
        items = np.union1d(sample_rows(len(self.features), SWEEP, rng), space.items[space.anchors : space.size])
        items = np.setdiff1d(items, self._anchors)
        each = -(-SHORTLIST // len(self.labels)) * 2
        best, scores = np.zeros((0, len(self.labels)), np.int64), np.zeros((0, len(self.labels)))
        for part in blocks(len(items), len(self.labels)):
            proba = self._model.proba(self.features, items[part], answers)
            doubt = np.vstack(
                [scores, (proba * (1 - proba)) ** 3 / rng.random(proba.shape, np.float32).clip(1e-6) ** 0.5]
            )
            named = np.vstack([best, np.broadcast_to(items[part, None], proba.shape)])
            top = torch.as_tensor(doubt).topk(min(each, len(doubt)), dim=0).indices.numpy()
            best, scores = np.take_along_axis(named, top, 0), np.take_along_axis(doubt, top, 0)
        ranked = best[:, rng.permutation(len(self.labels))].ravel()
        return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])[:SHORTLIST]])

    def _evidence(self, rows: Array, signs: Array, model: BayesianModel | None) -> Array:
        found = evidence(self.labels, signs, None)
        if model is not None and not self.labels.flat:
            shared = np.flatnonzero(unexplained(self.labels, signs).any(axis=1))
            for part in map(shared.__getitem__, blocks(len(shared), len(self.labels))):
                found[part] = evidence(self.labels, signs[part], model.given_parents(self.features, rows[part]))
        return found

    def _all_sites(self, rows: Array, found: Array, earlier: list[Sites] | None) -> list[Sites]:
        order = np.argsort(rows)
        rows, columns = rows[order], np.ascontiguousarray(found[order].T)
        return [
            Sites.fresh(rows[column != 0], column[column != 0] / SURE, earlier[label] if earlier else None)
            for label, column in enumerate(columns)
        ]

    def _space(self, shortlist: Array) -> Workspace:
        if not len(shortlist):
            return self._plain_space
        return Workspace(self.features, self._kernel, self._plain_space.prior, self._anchors, shortlist)

    @cached_property
    def _plain_space(self) -> Workspace:
        prior = Prior.fit(self.labels, self.features, self._kernel, self._anchors, self.names, self.echo)
        return Workspace(self.features, self._kernel, prior, self._anchors, np.zeros(0, np.int64))

    @cached_property
    def _kernel(self) -> Kernel:
        tables = all(view.kind == "table" for view in self.features.views)
        smooth = (0.3 if tables else 0.15) if self.smooth is None else self.smooth
        return Kernel.fit(self.features, self._anchors, smooth, self.device)

    @cached_property
    def _anchors(self) -> Array:
        size = len(self.features)
        return sample_rows(size, size if size <= WHOLE_POOL else ANCHORS, np.random.default_rng(self.seed))
