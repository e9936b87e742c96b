"""Fitting on known labels, with no questions asked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.device import resolve_device
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.experiments.protocol import Amount, amount_of
from fewask.experiments.results import Result
from fewask.experiments.sources import Source, load
from fewask.experiments.splits import splits
from fewask.experiments.trial import Run, is_auto
from fewask.features.featurize import featurize
from fewask.features.views import Featurizer
from fewask.learners.base import Model
from fewask.learners.registry import learner_name, make_learner
from fewask.strategies.strategy import Strategy


@dataclass(frozen=True)
class Fitted:
    """A model with the featurizer that feeds it."""

    featurizer: Featurizer
    model: Model

    def predict_proba(self, new: Any) -> Array:
        return self.model.proba(self.featurizer.transform(new))

    def predict(self, new: Any) -> Array:
        return self.model.labels.decide(self.predict_proba(new), self.model.threshold)


@dataclass
class Training(Result):
    """The scores of `train`. `models` has one model a fold, each with `predict` and `predict_proba`."""

    models: list[Fitted]


def train(
    data: Source,
    test: Source | None = None,
    *,
    learner: Any = "auto",
    reveal: Amount = "100%",
    folds: int | None = None,
    test_size: Amount = "30%",
    seed: int = 0,
    **options: Any,
) -> Training:
    """Fit on the known labels of `data`, and score on `test`, on each of `folds` or on a seeded split.

    data, test: a `Dataset` or a file. reveal: the share or count of the known cells to learn from, drawn at random.
    options: `device`, and for texts and images `encoder`.
    """
    learner = Strategy.learner if is_auto(learner) else learner
    data, test = load(data, test)
    parts, runs, models = splits(data, test, folds, test_size, seed), [], []
    with progress_bar(len(parts), "Training", "folds") as bar:
        for pool, held in parts:
            shown = revealed(pool, reveal, np.random.default_rng([seed, 3]))
            run, fitted = run_fit(pool, held, shown, learner, seed, options)
            runs.append(run)
            models.append(fitted)
            bar.update()
    facts = {"learner": learner_name(learner), "seed": seed}
    return Training.of(data, parts, {"trained": runs}, facts, models=models)


def revealed(pool: Dataset, amount: Amount, rng: np.random.Generator) -> Array:
    """The truth with only a random share or count of its known cells; of its items in a single-label task."""
    known = ~np.isnan(pool.truth)
    if pool.labels.single:
        known = known.sum(axis=1, keepdims=True) > 0
    total = int(known.sum())
    count = round(amount_of(amount, total, "share to reveal"))
    if not count:
        raise FewaskError(f"Revealing {amount} of {total:,} known labels leaves nothing to learn from. Reveal more.")
    if count < total:
        known[known] = rng.permutation(np.arange(total) < count)
    return np.where(known, pool.truth, np.float32(np.nan))


def run_fit(
    pool: Dataset, test: Dataset, shown: Array, learner: Any, seed: int, options: dict[str, Any]
) -> tuple[Run, Fitted]:
    """One fit on the cells of `shown` (items, labels) and on what they imply, as a curve of one point."""
    run, fitter, labels = Run(test, learner_name(learner)), make_learner(learner), pool.labels
    known = ~np.isnan(shown)
    rows = np.flatnonzero(known.any(axis=1))
    with run.stage("preparing"):
        featurizer, features = featurize(pool.items, labels, seed=seed, **options)
        fitter.start(features, labels, seed, resolve_device(options.get("device", "auto")))
    with run.stage("learning"):
        fitted = Fitted(featurizer, fitter.fit(rows, labels.close(shown[rows])))
    with run.stage("scoring"):
        proba = fitted.predict_proba(test.items)
    answers = len(rows) if labels.single else int(known.sum())
    run.score(proba, labels.decide(proba, fitted.model.threshold), answers=answers, items_read=len(rows))
    return run, fitted
