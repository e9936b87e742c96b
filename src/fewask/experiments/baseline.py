"""What a skilled scikit-learn user would do without fewask: a few learners, each with a few ways of picking.

They get fewask's features and the same answerers, so a comparison measures learning and asking alone.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin

from fewask.core.arrays import Array, Matrix
from fewask.core.dataset import Dataset
from fewask.core.questions import Cost
from fewask.experiments.protocol import row_costs
from fewask.experiments.trial import Run, Trial
from fewask.features.featurize import featurize
from fewask.features.views import Features

Predictor = Callable[[Matrix], Array]
MOST_CENTRES = 1_000
FOREST_LEAF_CELLS = 250_000
"""A tree stores a number for each leaf and label. This bounds them where there are many labels."""


def logistic(x: Matrix, y: Array, seed: int, **settings: Any) -> Predictor:
    """One logistic regression a label, on that label's known cells. A label of one kind only gets its smoothed rate."""
    yes, no = (y == 1).sum(axis=0), (y == 0).sum(axis=0)
    weights, bias = np.zeros((x.shape[1], y.shape[1]), np.float32), np.log((yes + 0.1) / (no + 1))
    for label in np.flatnonzero(yes * no):
        known = np.flatnonzero(~np.isnan(y[:, label]))
        model = LogisticRegression(solver="liblinear", intercept_scaling=3, random_state=seed, **settings)
        model.fit(x if len(known) == len(y) else x[known], y[known, label])
        weights[:, label], bias[label] = model.coef_[0], model.intercept_[0]
    return lambda new: expit(new @ weights + bias)


def forest(x: Matrix, y: Array, seed: int) -> Predictor:
    """One random forest for all labels. An unknown cell counts as its label's rate."""
    rates = (y == 1).sum(axis=0) / (~np.isnan(y)).sum(axis=0).clip(1)
    leaves = max(16, FOREST_LEAF_CELLS // y.shape[1])
    bound = leaves if leaves < len(y) else None
    model = RandomForestRegressor(100, max_features="sqrt", max_leaf_nodes=bound, random_state=seed)
    targets = np.where(np.isnan(y), rates, y)
    model.fit(x, targets if y.shape[1] > 1 else targets[:, 0])
    return lambda new: model.predict(new).reshape(new.shape[0], -1)


LEARNERS: dict[str, Callable[[Matrix, Array, int], Predictor]] = {
    "logistic": partial(logistic, C=30),
    "balanced logistic": partial(logistic, C=3, class_weight="balanced"),
    "forest": forest,
}


def pairs(pool: Dataset, cost: Cost) -> list[tuple[str, str]]:
    """The (learner, picking) pairs that suit this task."""
    learners = [name for name in LEARNERS if name != "forest" or not isinstance(pool.items, list)]
    found = [(name, pick) for name in learners for pick in ("random items", "uncertain items", "cluster centres")]
    if pool.labels.independent and not cost.read:
        found.append(("logistic", "uncertain cells"))
    return found


def run_baseline(trial: Trial, learner: str, picking: str) -> Run:
    """Pick, refit from scratch and score at each stop. Each question is put to one person."""
    run, labels, price = Run(trial.test, learner), trial.pool.labels, trial.protocol.price
    rng = np.random.default_rng([trial.seed, 4])
    with run.stage("preparing"):
        featurizer, features = featurize(trial.pool.items, labels, seed=trial.seed, **trial.options)
        x, test = _vectors(features), _vectors(featurizer.transform(trial.test.items))
        said = Dataset(x, trial.crowd.rows(np.arange(len(trial.pool))), labels)
    costs, decisions = row_costs(said, price), row_costs(said, Cost(read=0, decide=1))
    costs[trial.start] = decisions[trial.start] = 0
    rows = np.isin(np.arange(len(said)), trial.start)
    cells, doubt = np.zeros(said.truth.shape, bool), np.zeros(said.truth.shape)
    for step, stop in trial.plan.stops.items():
        with run.stage("choosing"):
            left = stop - costs[rows].sum() - price.decide * cells.sum()
            if picking == "uncertain cells" and doubt.any():
                is_open = np.flatnonzero(~cells & ~rows[:, None] & ~np.isnan(said.truth))
                cells.flat[_by_doubt(is_open, doubt.ravel(), rng)[: price.decisions_within(left)]] = True
            elif picking == "cluster centres":
                if (count := min(len(said), int(stop / costs[costs > 0].mean()))) > MOST_CENTRES:
                    break
                rows = np.isin(np.arange(len(said)), trial.start)  # a plan made for this budget alone
                rows[_affordable(_centres(x, count, trial.seed), costs, stop)] = True
            else:
                rows[_affordable(_by_doubt(np.flatnonzero(~rows), doubt.sum(axis=1), rng), costs, left)] = True
        used = np.flatnonzero(rows | cells.any(axis=1))
        with run.stage("learning"):
            y = np.where(rows[used, None] | cells[used], said.truth[used], np.nan)
            predict = _fit(learner if len(used) else "logistic", x[used], y, trial.seed)
        if picking.startswith("uncertain") and len(used) > 1:
            with run.stage("choosing"):
                doubt = (proba := predict(x)) * (1 - proba)
        with run.stage("scoring"):
            proba = labels.cohere(predict(test).astype(np.float32))
        spent = {"cost": costs[rows].sum() + price.decide * cells.sum(), "answers": decisions[rows].sum() + cells.sum()}
        run.score(proba, labels.decide(proba, 0.5), step=step, **spent, items_read=len(used) - len(trial.start))
    return run


def _fit(learner: str, x: Matrix, y: Array, seed: int) -> Predictor:
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LEARNERS[learner](x, y, seed)


def _by_doubt(candidates: Array, doubt: Array, rng: np.random.Generator) -> Array:
    """The most doubtful first, and equal ones in random order."""
    shuffled = rng.permutation(candidates)
    return shuffled[np.argsort(-doubt[shuffled], kind="stable")]


def _affordable(order: Array, costs: Array, budget: float) -> Array:
    return order[np.cumsum(costs[order]) <= budget + 1e-9]


def _centres(x: Matrix, count: int, seed: int) -> Array:
    """The items nearest to the centres of `count` clusters."""
    if not count:
        return np.empty(0, int)
    centres = MiniBatchKMeans(count, n_init=1, max_iter=10, random_state=seed).fit(x).cluster_centers_
    return np.unique(pairwise_distances_argmin(centres, x))


def _vectors(features: Features) -> Matrix:
    x = features.vectors(np.arange(len(features)))
    if isinstance(x, sparse.csr_array):  # liblinear and the trees take only 32-bit indices
        x.indices, x.indptr = sparse.safely_cast_index_arrays(x)
    return x
