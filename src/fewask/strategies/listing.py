"""The catalogue as plain data, for the command line and the docs."""

import inspect
from typing import Any

from fewask.strategies.base import catalogue


def listing() -> list[dict[str, Any]]:
    """For each strategy: its name, summary and source, its settings' defaults, its learner and what that must offer."""
    entries = []
    for name, recipe in catalogue().items():
        summary, _, source = (inspect.getdoc(recipe) or "").partition("\n\n")
        settings = {key: parameter.default for key, parameter in inspect.signature(recipe).parameters.items()}
        strategy = None if inspect.Parameter.empty in settings.values() else recipe()
        entries.append(
            {
                "name": name,
                "summary": " ".join(summary.split()),
                "source": " ".join(source.split()),
                "settings": {key: None if v is inspect.Parameter.empty else v for key, v in settings.items()},
                "learner": strategy and str(strategy.learner),
                "needs": sorted(strategy.needs) if strategy else [],
            }
        )
    return entries


def spelled(entry: dict[str, Any]) -> str:
    """An entry's name with its default settings, as `make_strategy` reads it."""
    settings = ", ".join(f"{key}={value}" for key, value in entry["settings"].items())
    return f"{entry['name']}({settings})" if settings else entry["name"]
