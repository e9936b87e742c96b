"""Hide a labelled set's labels, run the loop, and score it on a part that is never asked about."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from fewask.core.device import resolve_device
from fewask.core.errors import unknown_name
from fewask.core.progress import progress_bar
from fewask.experiments.protocol import Amount, Protocol
from fewask.experiments.results import Result
from fewask.experiments.sources import Source, load
from fewask.experiments.splits import splits
from fewask.experiments.training import revealed, run_fit
from fewask.experiments.trial import Run, Trial, is_auto, run_strategy
from fewask.strategies.base import make_strategy

RIVALS = {"random": "random items", "cells": "random cells", "full": "all labels"}
"""What can stand beside a strategy, and its name in the result."""


def simulate(
    data: Source,
    test: Source | None = None,
    *,
    strategy: Any = "auto",
    learner: Any = "auto",
    against: Sequence[str] = ("random",),
    folds: int | None = None,
    test_size: Amount = "30%",
    seed: int = 0,
    **settings: Any,
) -> Result:
    """The learning curve of a strategy on `data`, scored on `test`, on each of `folds` or on a seeded split.

    data, test: a `Dataset` or a file.
    against: what to show beside it, with the same learner: `random` items at equal cost, as many `cells` as it
    asked about but revealed at random, or the `full` pool labelled.
    settings: the fields of `Protocol`, such as `budget` and `cost`; and `device` and `encoder` for the project.
    """
    protocol, options = split_settings(settings)
    chosen = make_strategy(strategy)
    same = chosen.learner if is_auto(learner) else learner
    name = strategy if isinstance(strategy, str) else getattr(strategy, "__name__", "your strategy")
    rivals = [rival for rival in dict.fromkeys([against] if isinstance(against, str) else against) if rival != name]
    for rival in set(rivals) - RIVALS.keys():
        raise unknown_name("rival", rival, RIVALS)
    data, test = load(data, test)
    parts = splits(data, test, folds, test_size, seed)
    trials = [Trial(pool, held, protocol, seed, options=options) for pool, held in parts]
    runs: dict[str, list[Run]] = {name: []} | {RIVALS[rival]: [] for rival in rivals}
    total = sum(trial.plan.budget for trial in trials) * (1 + ("random" in rivals))
    with progress_bar(total, name, protocol.unit) as bar:
        for trial in trials:
            bar.set_description(name, refresh=False)
            runs[name].append(run_strategy(trial, strategy, learner, bar.update))
            for rival in rivals:
                bar.set_description(RIVALS[rival], refresh=False)
                if rival == "random":
                    run = run_strategy(trial, "random", same, bar.update)
                else:
                    answers = runs[name][-1].points[-1]["answers"]
                    run = _run_unasked(trial, same, answers if rival == "cells" else None)
                runs[RIVALS[rival]].append(run)
    plan = trials[0].plan
    facts = {
        "strategy": name,
        "learner": runs[name][0].learner,
        "seed": seed,
        "budget": plan.budget,
        "full_cost": plan.full,
        "unit": protocol.unit,
        "price": asdict(protocol.price),
        "start_items": plan.start,
        "noise": protocol.people,
        "ran_dry": any(run.ran_dry for run in runs[name]),
    }
    return Result.of(data, parts, runs, facts)


def split_settings(settings: dict[str, Any]) -> tuple[Protocol, dict[str, Any]]:
    """The protocol among some settings, and those that are for the project."""
    rules, passed = [field.name for field in fields(Protocol)], ("device", "encoder", "text")
    for setting in settings.keys() - {*rules, *passed}:
        raise unknown_name("setting", setting, [*rules, *passed])
    resolve_device(settings.get("device", "auto"))
    options = {name: settings[name] for name in passed if settings.get(name) is not None}
    return Protocol(**{name: settings[name] for name in rules if name in settings}), options


def _run_unasked(trial: Trial, learner: Any, answers: float | None) -> Run:
    """One fit on the start and on so many random cells, as the crowd gives them; or on the whole truth."""
    pool, shown = trial.pool, trial.pool.truth
    if answers is not None:
        known = ~np.isnan(revealed(pool, max(1, answers), np.random.default_rng([trial.seed, 3])))
        known[trial.start] = True
        shown = np.where(known, trial.crowd.rows(np.arange(len(pool))), np.float32(np.nan))
    return run_fit(pool, trial.test, shown, learner, trial.seed, trial.options)[0]
