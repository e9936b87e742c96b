"""Sets x strategies x seeds, on paired splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError, unknown_name
from fewask.experiments import statistics
from fewask.experiments.baseline import pairs, run_baseline
from fewask.experiments.jobs import Job, method_key, run_jobs, ships_with_fewask, trial_key
from fewask.experiments.protocol import Amount, Protocol
from fewask.experiments.report import write_report
from fewask.experiments.results import main_metric
from fewask.experiments.simulation import split_settings
from fewask.experiments.sources import Source, load
from fewask.experiments.splits import splits
from fewask.experiments.statistics import PAIR, RANDOM
from fewask.experiments.trial import Trial, is_auto, run_strategy
from fewask.features.featurize import featurize
from fewask.learners.registry import make_learner
from fewask.quality.metrics import METRICS
from fewask.strategies.base import make_strategy

Method = tuple[Any, Any, str]
"""A strategy, its learner, and the digest of both."""


@dataclass
class Comparison:
    """runs: a row for each set, strategy, seed and step, with every metric. sets: a row a set.

    failures: the set, strategy and message of each run that was refused.
    """

    runs: pd.DataFrame
    sets: pd.DataFrame
    protocol: Protocol
    metric: str
    reach: float
    failures: list[tuple[str, str, str]]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """`runs`, with the scikit-learn pairs made one tuned baseline."""
        return statistics.best_of_pairs(self.runs, self.metric)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each set and strategy: area under the curve, final score, rank and savings."""
        return statistics.summarise(self.curves, self.metric)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for every two strategies: wins, losses and p-values."""
        return statistics.paired_tests(self.curves, self.metric)

    def save(self, folder: str | Path) -> None:
        """Write the tables as CSV, the curves as images, and report.html."""
        write_report(self, Path(folder))


def compare(
    data: Sequence[Source | tuple[Source, Source | None]],
    strategies: Sequence[Any] | Mapping[str, Any] = ("auto",),
    *,
    seeds: int = 3,
    out: str | Path | None = None,
    learner: Any = "auto",
    baseline: bool = True,
    reach: float = 10,
    metric: str | None = None,
    test_size: Amount = "30%",
    jobs: int = 1,
    **settings: Any,
) -> Comparison:
    """Run each strategy on each set with each seed, beside random picking and a tuned scikit-learn baseline.

    data: a list of sets. Each is a `Dataset` or a file, which each seed splits anew, or a tuple (pool, test part).
    strategies: names, `name@learner`, import paths or recipes; or a mapping from your name for each to any of these,
    to a `Strategy`, or to a pair of strategy and learner.
    out: a folder for the report. Finished runs are kept there, and are not run again.
    reach: random picking and the baseline go on to this many budgets, to show what they need to catch up.
    settings: the fields of `Protocol`, such as `budget` and `cost`; and `device` and `encoder` for the projects.
    """
    protocol, options = split_settings(settings)
    if seeds < 1 or not reach >= 1 or not jobs:
        raise FewaskError(f"Seeds ({seeds}), reach ({reach}) and jobs ({jobs}) must each be 1 or more.")
    if metric not in (None, *METRICS):
        raise unknown_name("metric", metric, METRICS)
    methods, sets = _methods(strategies, learner), _sets(data)
    if metric in ("hierarchical_f1", "severity") and any(whole.labels.flat for whole, _ in sets.values()):
        raise FewaskError(f"The metric {metric} needs a taxonomy in every set. Choose another.")
    work, sizes = [], {}
    for name, (whole, test) in sets.items():
        try:
            parts = [splits(whole, test, None, test_size, seed)[0] for seed in range(seeds)]
            trials = [Trial(*part, protocol, seed, options=options) for seed, part in enumerate(parts)]
            work += [job for trial in trials for job in _jobs(name, trial, methods, reach, baseline)]
            for part in parts[0]:  # checks the items, and encodes texts and images once for all the workers
                featurize(part.items, whole.labels, **options)
        except FewaskError as error:
            raise FewaskError(f"{name}: {error}") from None
        sizes[name] = _sizes(trials[0]) | {"split": "by seed" if test is None else "given"}
    folder = None if out is None else Path(out) / "runs"
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    runs, failures = _tabulate(run_jobs(work, folder, jobs))
    metrics = {main_metric(whole.labels) for whole, _ in sets.values()}
    metric = metric or (metrics.pop() if len(metrics) == 1 else "micro_ap")
    comparison = Comparison(runs, pd.DataFrame.from_dict(sizes, orient="index"), protocol, metric, reach, failures)
    if out is not None:
        comparison.save(out)
    return comparison


def _methods(strategies: Sequence[Any] | Mapping[str, Any], learner: Any) -> dict[str, Method]:
    if not isinstance(strategies, Mapping):
        listed = [strategies] if isinstance(strategies, str) else strategies
        strategies = {
            spec if isinstance(spec, str) else getattr(spec, "__name__", f"strategy {number}"): spec
            for number, spec in enumerate(listed, 1)
        }
    methods = {}
    for name, spec in {**strategies, RANDOM: strategies.get(RANDOM, RANDOM)}.items():
        if isinstance(spec, str) and "@" in spec:
            spec = tuple(part.strip() for part in spec.split("@", 1))
        spec, own = spec if isinstance(spec, tuple) else (spec, learner)
        strategy = make_strategy(spec)
        used = strategy.learner if is_auto(own) else own
        make_learner(used)  # a wrong name is refused before anything runs
        # Each run makes its strategy anew, unless the name is one that only this process has registered.
        registered = isinstance(spec, str) and ":" not in spec and not ships_with_fewask(spec)
        methods[name] = strategy if registered else spec, own, method_key(spec, used)
    return methods


def _sets(data: Any) -> dict[str, tuple[Dataset, Dataset | None]]:
    sets: dict[str, tuple[Dataset, Dataset | None]] = {}
    for number, source in enumerate([data] if isinstance(data, Source | tuple) else data, 1):
        if isinstance(source, tuple) and len(source) != 2:
            raise FewaskError("A tuple is one pool with its test part. Give several sets as a list.")
        whole, test = load(*source) if isinstance(source, tuple) else load(source)
        name = whole.name or f"set {number}"
        sets[f"{name} ({number})" if name in sets else name] = whole, test
    if not sets:
        raise FewaskError("There is no data to compare on. Give at least one set.")
    return sets


def _jobs(name: str, trial: Trial, methods: dict[str, Method], reach: float, baseline: bool) -> Iterator[Job]:
    far = replace(trial, reach=reach)
    near_key, far_key = trial_key(trial), trial_key(far)
    for title, (strategy, learner, key) in methods.items():
        run, place = partial(run_strategy, strategy=strategy, learner=learner), (name, title, trial.seed)
        if title == RANDOM:
            yield Job(place, joblib.hash([far_key, key]), far, run)
        else:
            yield Job(place, joblib.hash([near_key, key]), trial, run)
    for learner, picking in pairs(trial.pool, trial.protocol.price) if baseline else ():
        title, run = f"{PAIR}{learner} on {picking}", partial(run_baseline, learner=learner, picking=picking)
        yield Job((name, title, trial.seed), joblib.hash([far_key, title]), far, run)


def _sizes(trial: Trial) -> dict[str, Any]:
    plan = trial.plan
    sizes = {"pool": len(trial.pool), "test": len(trial.test), "labels": len(trial.pool.labels)}
    return sizes | {"full_cost": plan.full, "budget": plan.budget, "start": plan.start}


def _tabulate(outcomes: Iterator[tuple[Job, dict[str, Any]]]) -> tuple[pd.DataFrame, list[tuple[str, str, str]]]:
    rows: list[dict[str, Any]] = []
    failures = []
    for job, outcome in outcomes:
        name, strategy, seed = job.place
        if "error" in outcome:
            failures.append((name, strategy, outcome["error"]))
        else:
            place = {"set": name, "strategy": strategy, "learner": outcome["learner"], "seed": seed}
            rows += [place | point for point in outcome["points"]]
    if not rows:
        raise FewaskError(failures[0][-1])
    return pd.DataFrame(rows), list(dict.fromkeys(failures))
