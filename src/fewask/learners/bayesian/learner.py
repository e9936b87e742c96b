"""Keeps the posterior in step with the answers."""

from functools import cached_property

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State, sample_rows
from fewask.core.specs import build
from fewask.features.kernel import Kernel
from fewask.learners.base import Learner
from fewask.learners.bayesian.competition import linked
from fewask.learners.bayesian.evidence import SURE
from fewask.learners.bayesian.fitting import NONE, WARM_SWEEPS, Cells, Fitter, Parts, solved
from fewask.learners.bayesian.model import BayesianModel
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import Tuning
from fewask.learners.bayesian.search import Search, seeds
from fewask.learners.bayesian.shortlist import unsure_items
from fewask.learners.bayesian.sites import Sites, packed, unpacked

SHORTLIST, SAMPLE, SAMPLE_CELLS = 640, 20_000, 10_000_000
"""In a large pool, so many items of a fresh sample of this size join the anchors. Very many labels get less."""
GROWTH = 1.2
"""Everything is refitted and tuned, and the shortlist renewed, each time the answers have grown by this factor."""
ALWAYS_SWEPT = 128
"""A label with more answers takes new ones into its tail, until that holds a tenth of all or this many."""


class BayesianLearner(Learner):
    """One Gaussian process a label, with a probit link, fitted by expectation propagation. Its settings are `Parts`."""

    offers = frozenset({"posterior"})
    idempotent = True

    def __init__(self, **parts: bool) -> None:
        self.parts = build("bayesian", Parts, parts)
        self.threshold = 0.3
        """The model's threshold at the last renewal. Questions aim at it until the next."""
        self._saved: State = {}
        self._model: BayesianModel | None = None
        self._position, self._renewed, self._say = 0, 0, np.zeros(0)

    @property
    def tuning(self) -> Tuning:
        return self.posterior.space.tuning

    def fit(self, rows: Array, truth: Array) -> BayesianModel:
        signs = np.nan_to_num(truth * 2 - 1).astype(np.int8)
        return BayesianModel.of(self.labels, self._fitter.from_nothing(Cells(rows, signs)))

    def left_out(self, answers: Answers) -> tuple[Array, Array, Array]:
        """The known cells' items and labels, and each one's chance of a yes, given its parents, by all other items."""
        posterior = self._fitter.from_nothing(cells := _cells(answers, answers.items))
        left = BayesianModel.of(self.labels, posterior).left_out(posterior, cells.items, cells.signs)
        proba = linked(left.proba, left.excess, posterior.space.tuning.link)
        return left.items, left.labels, proba.cpu().numpy()

    def learn(self, answers: Answers) -> BayesianModel:
        if self._model is None:
            self._resume()
        moved = np.unique(np.array([turn.item for turn in answers.log[self._position :]], np.int64))
        say = np.array([weight for weight in answers.weights.values() if weight != 1])
        if answers.count >= self._next_renewal() or not np.array_equal(say, self._say):
            self._renew(answers)
        elif moved.size:
            self._take_in(moved, self._fitter.evidence(_cells(answers, moved), self._model))
        self._position, self._say = answers.position, say
        assert self._model is not None
        return self._model

    def load(self, state: State) -> BayesianModel:
        kernel = self._fitter.kernel if "_fitter" in vars(self) else Kernel.from_state(state, self.device)
        return BayesianModel.from_state(state, self.labels, kernel)

    def state(self) -> State:
        if self._model is None:
            return self._saved
        space, marks = self.posterior.space, np.array([self._position, self._renewed, self.threshold])
        own = {"leads": space.leads, "shortlist": space.shortlist, "marks": marks, "say": self._say}
        return packed(self.posterior.sites) | self.tuning.state() | self._search.state() | own

    def restore(self, state: State) -> None:
        self._saved, self._model = state, None

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.features, self.labels, self.parts, self.seed, self.device)

    def _resume(self) -> None:
        """Build the posterior of the saved sites, or the prior."""
        sites = [Sites.fresh(NONE, NONE) for _ in self.labels.names]
        self._search = Search(self.features, len(self.labels), self.map_rows, self._saved)
        if saved := self._saved:
            self._position, self._renewed = map(int, saved["marks"][:2])
            self.threshold, self._say, sites = float(saved["marks"][2]), saved["say"], unpacked(saved)
            space = self._fitter.space(Tuning.from_state(saved), saved["leads"], saved["shortlist"])
        else:
            space = self._fitter.space(self._fitter.start)
        self._settle(solved(space, sites, sweeps=0))

    def _next_renewal(self) -> float:
        """The count of answers at which to renew. Many labels make it dear, and a shortlist gets asked out."""
        count, sampled = self._renewed, self.posterior.space.anchors < len(self.features)
        wait = min((GROWTH - 1) * count, max(2 * SHORTLIST, 0.05 * count) if sampled else np.inf)
        return count + max(wait, len(self.labels) / 4) if count else 1

    def _renew(self, answers: Answers) -> None:
        """Tune, renew the shortlist, and refit every label."""
        fitter, space, cells = self._fitter, self.posterior.space, _cells(answers, answers.items)
        rng, sites = np.random.default_rng([self.seed, answers.position]), self.posterior.sites
        sites = fitter.sites(cells, self._model, sites)
        space.retune(fitter.with_rates(self.posterior))
        self.posterior.release()
        posterior = fitter.tuned(space, sites, cells, rng, cold=answers.count > 2 * self._renewed)
        if space.anchors < len(self.features):
            posterior.release()
            leads = np.setdiff1d(self._search.improved(space.leads, answers.count), fitter.anchors)
            model = BayesianModel.of(self.labels, posterior)
            count = min(SAMPLE, max(2 * SHORTLIST, SAMPLE_CELLS // len(self.labels)))
            sample = np.r_[sample_rows(len(self.features), count, rng), space.shortlist]
            sample = np.setdiff1d(sample, np.r_[fitter.anchors, leads])
            shortlist = unsure_items(model, self.features, sample, answers, SHORTLIST, rng)
            posterior = solved(fitter.space(space.tuning, leads, shortlist), sites, sweeps=0)
        self._renewed, self.threshold = answers.count, self._settle(posterior).best_threshold
        if len(self.features) > SAMPLE:
            self._search.go_on(posterior.space.leads, seeds(posterior), answers.count, self._next_renewal())

    def _settle(self, posterior: Posterior) -> BayesianModel:
        self.posterior, space = posterior, posterior.space
        self._known = np.zeros((len(space.items), len(self.labels)), np.int8)
        for label, one in enumerate(posterior.sites):
            self._known[space.find(one.items), label] = np.rint(one.evidence * SURE)
        self._model = BayesianModel.of(self.labels, posterior)
        return self._model

    def _take_in(self, items: Array, found: Array) -> None:
        """Update only the labels whose evidence about these items has changed."""
        posterior, space = self.posterior, self.posterior.space
        rows = space.rows(items)
        if (lacking := len(space.items) - len(self._known)) > 0:
            self._known = np.pad(self._known, ((0, lacking + len(space.items) // 4), (0, 0)))
        before = self._known[rows]
        # A small drift in an old answer's strength waits for the next renewal.
        found = np.where((np.sign(before) == np.sign(found)) & (np.abs(before - found) < SURE / 4), before, found)
        self._known[rows], refit, extend = found, [], []
        for label in np.flatnonzero((before != found).any(axis=0)).tolist():
            changed, sites = np.flatnonzero(before[:, label] != found[:, label]), posterior.sites[label]
            tail = len(sites) + len(changed) - sites.swept
            due = sites.swept < ALWAYS_SWEPT or tail > min(ALWAYS_SWEPT, sites.swept / 10)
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
        self._model = BayesianModel.of(self.labels, posterior)


def _cells(answers: Answers, items: Array) -> Cells:
    measured = any(weight != 1 for weight in answers.weights.values())
    return Cells(items, answers.signs(items), answers.confidence(items) if measured else None)
