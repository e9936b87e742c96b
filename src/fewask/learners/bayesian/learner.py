"""Keeps the posterior in step with the answers."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State, blocks, sample_rows
from fewask.features.kernel import Kernel
from fewask.learners.base import Learner
from fewask.learners.bayesian.competition import competed
from fewask.learners.bayesian.evidence import SURE, evidence, unexplained
from fewask.learners.bayesian.keywords import KEYWORDS, eligible, fitted_keywords
from fewask.learners.bayesian.model import BayesianModel
from fewask.learners.bayesian.posterior import Posterior
from fewask.learners.bayesian.prior import RATE_VARIANCE, Prior, Tuning, starting_mix
from fewask.learners.bayesian.shortlist import Search, seeds, unsure_items
from fewask.learners.bayesian.sites import Sites, packed, unpacked
from fewask.learners.bayesian.tuning import COMPETITION, fitted_competition, fitted_mix, fitted_rates, fitted_slip
from fewask.learners.bayesian.workspace import Workspace

WHOLE_POOL = 4096
"""A pool of up to this many items is the working set. A larger one is stood in for by anchors and a shortlist."""
ANCHORS, SHORTLIST, SAMPLE = 1536, 640, 20_000
GROWTH = 1.2
"""Everything is refitted and tuned, and the shortlist renewed, each time the answers have grown by this factor."""
ALWAYS_SWEPT = 128
"""A label with more answers takes new ones into its tail, until that holds a tenth of all or this many."""
WARM_SWEEPS, COLD_SWEEPS, COLD_STEPS = 3, 7, 6
RATED = 30
"""Until a label has this many answers, a surprise tells of its rate rather than of slips."""
TUNING_ITEMS = 2000
NONE = np.zeros(0, np.int64)


class BayesianLearner(Learner):
    """One Gaussian process a label, with a probit link, fitted by expectation propagation.

    Each setting switches one part off, to measure what it adds: `smooth` (the unlabelled neighbours), `names` (hints
    from the labels' names), `echo` (their spread over the pool), `compete` (siblings), `keywords` and `tune` (learned settings).
    """

    offers = frozenset({"posterior"})

    def __init__(
        self,
        smooth: bool = True,
        names: bool = True,
        echo: bool = True,
        compete: bool = True,
        keywords: bool = True,
        tune: bool = True,
    ) -> None:
        self.smooth, self.names, self.echo, self.compete, self.tune = smooth, names, echo, compete, tune
        self.keywords = keywords
        self._saved: State = {}
        self._model: BayesianModel | None = None
        self._search: Search | None = None
        self._position, self._say = 0, np.zeros(0)

    def fit(self, rows: Array, truth: Array) -> BayesianModel:
        posterior, tuning = self._fitted(rows, np.nan_to_num(truth * 2 - 1).astype(np.int8))
        return BayesianModel.of(self.labels, posterior, tuning)

    def left_out(self, answers: Answers) -> tuple[Array, Array, Array]:
        """The items and labels of the known cells, and each one's probability of a yes from all other answers."""
        posterior, tuning = self._fitted(answers.items, answers.values)
        found = BayesianModel.of(self.labels, posterior, tuning).left_out(posterior, np.sort(answers.items))
        return found.items, found.labels, competed(found.proba, found.excess, tuning.competition).cpu().numpy()

    def learn(self, answers: Answers) -> BayesianModel:
        if self._model is None:
            self._resume()
        moved = np.unique(np.array([turn.item for turn in answers.log[self._position :]], np.int64))
        say = np.array([weight for weight in answers.weights.values() if weight != 1])
        if answers.count >= self._next_renewal() or not np.array_equal(say, self._say):
            self._renew(answers)
        elif moved.size:
            self._take_in(moved, self._evidence(moved, answers.signs(moved), self._model))
        self._position, self._say = answers.position, say
        self._model = BayesianModel.of(self.labels, self.posterior, self.tuning)
        return self._model

    def load(self, state: State) -> BayesianModel:
        kernel = vars(self).get("_kernel") or Kernel.from_state(state, self.device)
        return BayesianModel.from_state(state, self.labels, kernel)

    def state(self) -> State:
        if self._model is None:
            return self._saved
        space = self.posterior.space
        marks = np.array([self._position, self._count, self._searched, self.threshold])
        lists = {
            "shortlist": space.shortlist,
            "leads": space.leads,
            "seeds": self._search.seeds if self._search else NONE,
        }
        return packed(self.posterior.sites) | self.tuning.state() | lists | {"marks": marks, "say": self._say}

    def restore(self, state: State) -> None:
        self._saved, self._model = state, None

    def _resume(self) -> None:
        """Build the posterior of the saved sites, or the prior."""
        if saved := self._saved:
            sites, self.tuning, self._say = unpacked(saved), Tuning.from_state(saved), saved["say"]
            self._position, self._count, self._searched = map(int, saved["marks"][:3])
            self.threshold, lists = float(saved["marks"][3]), (saved["leads"], saved["shortlist"])
            self._search = Search(self.features, saved["seeds"], self.map_rows) if saved["seeds"].size else None
        else:
            sites, self.tuning, self._say = (
                [Sites.fresh(NONE, NONE) for _ in self.labels.names],
                self._start,
                np.zeros(0),
            )
            self._position, self._count, self._searched, self.threshold, lists = 0, 0, 0, 0.3, (NONE, NONE)
        self._settle(self._solved(self._space(self.tuning, sites, *lists), sites, sweeps=0))

    def _next_renewal(self) -> float:
        """The count of answers at which to renew. Many labels make it dear, and a shortlist gets asked out."""
        count, asked_out = self._count, max(2 * SHORTLIST, 0.05 * self._count)
        wait = min((GROWTH - 1) * count, asked_out if len(self.features) > WHOLE_POOL else np.inf)
        return count + max(wait, len(self.labels) / 4) if count else 1

    def _renew(self, answers: Answers) -> None:
        """Tune, renew the shortlist, and refit every label."""
        rows, space, rng = answers.items, self.posterior.space, np.random.default_rng([self.seed, answers.position])
        sites = self._all_sites(rows, self._evidence(rows, answers.values, self._model), self.posterior.sites)
        if self.tune:
            level, rate_variance = fitted_rates(self.posterior, self.labels.depth == 0)
            self.tuning = replace(self.tuning, level=level, rate_variance=rate_variance)
            space.retune(self.tuning)
        del self.posterior  # its factors are the largest thing held
        posterior, self.tuning = self._tuned(space, sites, self.tuning, rng, cold=answers.count > 2 * self._count)
        if space.anchors < len(self.features):
            leads = self._leads(answers, sites, space.leads)
            items = np.setdiff1d(
                np.r_[sample_rows(len(self.features), SAMPLE, rng), space.shortlist], np.r_[self._anchors, leads]
            )
            model = BayesianModel.of(self.labels, posterior, self.tuning)
            del posterior
            shortlist = unsure_items(model, self.features, items, answers, SHORTLIST, rng)
            posterior = self._solved(self._space(self.tuning, sites, leads, shortlist), sites, sweeps=0)
        self._count, self.threshold = answers.count, self._settle(posterior).threshold

    def _leads(self, answers: Answers, sites: list[Sites], leads: Array) -> Array:
        """What the last search found. Begins another each time the answers have doubled."""
        if self._search:
            leads, self._search = np.setdiff1d(self._search.result(), self._anchors), None
        if answers.count >= 2 * self._searched and len(self.features) > SAMPLE and (wanted := seeds(sites)).size:
            self._search, self._searched = Search(self.features, wanted, self.map_rows).begin(), answers.count
        return leads

    def _fitted(self, rows: Array, signs: Array) -> tuple[Posterior, Tuning]:
        """From nothing. Noes under an unknown parent need a model to share them out, and so a second pass."""
        model, sites, tuning, rng = None, None, self._start, np.random.default_rng(self.seed)
        for _ in range(1 + unexplained(self.labels, signs).any()):
            sites = self._all_sites(rows, self._evidence(rows, signs, model), sites)
            posterior, tuning = self._tuned(self._space(tuning, sites), sites, tuning, rng, cold=model is None)
            model = BayesianModel.of(self.labels, posterior, tuning)
        return posterior, tuning

    def _tuned(
        self, space: Workspace, sites: list[Sites], tuning: Tuning, rng: np.random.Generator, cold: bool
    ) -> tuple[Posterior, Tuning]:
        items = np.unique(np.concatenate([one.items for one in sites]))
        space.rows(items)
        sweeps = COLD_SWEEPS if cold else WARM_SWEEPS
        if self.tune:
            tuning = replace(tuning, mix=fitted_mix(space, sites, self._start.mix, COLD_STEPS if cold else 1, rng))
        if self.keywords and space.presence is not None:
            columns, variance = np.zeros_like(tuning.keywords), np.zeros_like(tuning.keyword_variance)
            space.retune(replace(tuning, keyword_variance=variance.copy()))
            allowed, shown = (
                eligible(space.presence[: space.anchors]),
                [at for at, one in enumerate(sites) if (one.evidence > 0).any()],
            )
            for label, rows, found in Posterior(space, sites).solve(shown, sweeps - 1):
                present = space.presence[rows.cpu().numpy()]
                columns[label], variance[label] = fitted_keywords(present, allowed, found.weights, found.root)
            tuning = replace(tuning, keywords=columns, keyword_variance=variance)
        space.retune(tuning)
        posterior = self._solved(space, sites, sweeps)
        if self.tune and items.size:
            model = BayesianModel.of(self.labels, posterior, tuning)
            cells = model.left_out(posterior, items[sample_rows(len(items), TUNING_ITEMS, rng)])
            competition = self.compete * fitted_competition(cells.proba, cells.excess, cells.yes, tuning.slip)
            rated = np.array([len(one) >= RATED for one in sites])[cells.labels]
            proba = competed(cells.proba, cells.excess, competition)
            slip = min(fitted_slip(proba, cells.yes), fitted_slip(proba[rated], cells.yes[rated]))
            tuning = replace(tuning, competition=competition, slip=slip)
        return posterior, tuning

    def _solved(self, space: Workspace, sites: list[Sites], sweeps: int) -> Posterior:
        posterior = Posterior(space, sites)
        posterior.refit(list(range(len(sites))), sweeps)
        return posterior

    def _settle(self, posterior: Posterior) -> BayesianModel:
        self.posterior, space = posterior, posterior.space
        space.retune(self.tuning)
        self._known = np.zeros((len(space.items), len(self.labels)), np.int8)
        for label, one in enumerate(posterior.sites):
            self._known[space.find(one.items), label] = np.rint(one.evidence * SURE)
        self._model = BayesianModel.of(self.labels, posterior, self.tuning)
        return self._model

    def _take_in(self, items: Array, found: Array) -> None:
        """Update only the labels whose evidence about these items has changed."""
        posterior, space = self.posterior, self.posterior.space
        rows = space.rows(items)
        if (lacking := len(space.items) - len(self._known)) > 0:
            self._known = np.pad(self._known, ((0, lacking + len(space.items) // 4), (0, 0)))
        before, self._known[rows] = self._known[rows], found
        refit, extend = [], []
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

    def _space(self, tuning: Tuning, sites: list[Sites], leads: Array = NONE, shortlist: Array = NONE) -> Workspace:
        space = Workspace(self.features, self._kernel, self._prior, self._anchors, leads, shortlist)
        space.rows(np.concatenate([one.items for one in sites]))
        space.retune(tuning)
        return space

    @cached_property
    def _start(self) -> Tuning:
        mix, none = starting_mix(self._kernel.kinds, self.smooth), np.zeros((len(self.labels), KEYWORDS), np.float32)
        return Tuning(
            mix, np.zeros(len(self.labels)), RATE_VARIANCE, COMPETITION * self.compete, 0.0, none.astype(np.int64), none
        )

    @cached_property
    def _prior(self) -> Prior:
        return Prior.fit(self.labels, self.features, self._kernel, self._anchors, self.names, self.echo)

    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel.fit(self.features, self._anchors, self.device)

    @cached_property
    def _anchors(self) -> Array:
        size = len(self.features)
        return sample_rows(size, size if size <= WHOLE_POOL else ANCHORS, np.random.default_rng(self.seed))
