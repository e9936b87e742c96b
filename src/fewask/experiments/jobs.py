"""The runs of a comparison: each is named by all that it depends on, and kept in a file once it is done."""

import inspect
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
from torch import Tensor

from fewask.core import cluster
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.core.specs import parse_spec
from fewask.experiments.trial import Run, Trial
from fewask.strategies.base import catalogue, make_strategy


@dataclass(frozen=True)
class Job:
    """place: its set, strategy and seed. key: a digest of its inputs."""

    place: tuple[str, str, int]
    key: str
    trial: Trial
    run: Callable[[Trial], Run]

    def __call__(self) -> tuple[str, dict[str, Any]]:
        try:
            run = self.run(replace(self.trial))  # a copy, so that what it caches is freed with the run
        except FewaskError as error:
            return self.key, {"error": str(error)}
        return self.key, {"learner": run.learner, "points": run.points}


def run_jobs(jobs: list[Job], folder: Path | None, workers: int) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Each job with its outcome, running only those that `folder` does not hold. A failure is not kept."""
    done = {job.key: outcome for job in jobs if folder and (outcome := _kept(folder / f"{job.key}.json"))}
    waiting = {job.key: job for job in jobs if job.key not in done}
    if cluster.in_use():
        outcomes = cluster.spread(Job.__call__, waiting.values(), ordered=False)
    else:
        parallel = joblib.Parallel(workers if len(waiting) > 1 else 1, return_as="generator_unordered", batch_size=1)
        outcomes = parallel(joblib.delayed(job)() for job in waiting.values())
    with progress_bar(len(waiting), "Comparing", "runs") as bar:
        for key, outcome in outcomes:
            done[key] = outcome
            if folder and "error" not in outcome:
                (folder / f"{key}.json").write_text(json.dumps(outcome, default=float), encoding="utf-8")
            bar.update()
    return ((job, done[job.key]) for job in jobs)


def trial_key(trial: Trial) -> str:
    """A digest of the data, the rules and the seed. The device is left out, so that a comparison can move."""
    options = {name: value for name, value in trial.options.items() if name != "device"}
    rules = (trial.protocol.price, trial.protocol.batch, trial.protocol.people, trial.protocol.votes, trial.plan)
    return joblib.hash([version("fewask"), _content(trial.pool), _content(trial.test), rules, trial.seed, options])


def method_key(spec: Any, learner: Any) -> str:
    """A digest of a strategy and its learner. It takes in the code of a user's own, so an edit runs it again."""
    code = [] if ships_with_fewask(spec) else _code(make_strategy(spec).choose, set())
    return joblib.hash([spec if isinstance(spec, str) else "", code, _code(learner, set())])


def ships_with_fewask(spec: Any) -> bool:
    """Whether this names one of fewask's own strategies."""
    recipe = catalogue().get(parse_spec(spec)[0]) if isinstance(spec, str) else None
    return recipe is not None and recipe.__module__.startswith("fewask.")


def _code(part: Any, seen: set[int]) -> list[Any]:
    """What a function or an object is made of: its file's text, and the values that it holds."""
    if isinstance(part, str | int | float | None) or inspect.ismodule(part):
        return [repr(part)]
    if id(part) in seen:
        return []
    seen.add(id(part))
    if inspect.ismethod(part):
        return [_code(part.__func__, seen), _code(part.__self__, seen)]
    if inspect.isfunction(part) or inspect.isclass(part):
        held = [cell.cell_contents for cell in getattr(part, "__closure__", None) or ()]
        try:
            return [part.__qualname__, inspect.findsource(part), [_code(value, seen) for value in held]]
        except (OSError, TypeError):  # a built-in type, or typed at a prompt
            return [part.__qualname__ if part.__module__ == "builtins" else uuid4()]
    if isinstance(part, list | tuple):
        return [_code(value, seen) for value in part]
    if isinstance(part, Tensor | np.ndarray):
        return [part.detach().cpu().numpy() if isinstance(part, Tensor) else part]
    if isinstance(part, dict):
        return [(str(name), _code(value, seen)) for name, value in part.items()]
    return [_code(type(part), seen), _code(vars(part), seen)] if hasattr(part, "__dict__") else [repr(part)]


def _content(data: Dataset) -> list[Any]:
    items = data.items
    if isinstance(items, list):
        items = [(str(i), i.stat().st_mtime_ns) if isinstance(i, Path) and i.exists() else i for i in items]
    return [items, data.truth, json.dumps(data.labels.to_json())]


def _kept(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # not run yet, or killed in the middle of the write
        return None
