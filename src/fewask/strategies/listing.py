"""The catalogue as plain data, for the command line and the docs."""

import inspect
from typing import Any

from fewask.learners.registry import learner_name
from fewask.strategies.base import catalogue


def listing() -> list[dict[str, Any]]:
    """For each strategy: its name, summary and source, its settings' defaults, its learner and what that must offer."""
    entries = []
    for name, recipe in catalogue().items():
        summary, _, source = (inspect.getdoc(recipe) or "").partition("\n\n")
        parameters = inspect.signature(recipe).parameters.values()
        settings = {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}
        strategy = None if inspect.Parameter.empty in settings.values() else recipe()
        entries.append(
            {
                "name": name,
                "summary": " ".join(summary.split()),
                "source": " ".join(source.split()),
                "settings": {key: None if v is inspect.Parameter.empty else v for key, v in settings.items()},
                "learner": strategy and learner_name(strategy.learner),
                "needs": sorted(strategy.needs) if strategy else [],
            }
        )
    return entries


def spelled(entry: dict[str, Any]) -> str:
    """An entry's name with its default settings, as `make_strategy` reads it."""
    settings = ", ".join(f"{key}={value}" for key, value in entry["settings"].items())
    return f"{entry['name']}({settings})" if settings else entry["name"]


def markdown_table(entries: list[dict[str, Any]]) -> str:
    """The entries as a table, one line each."""
    rows = [["Strategy", "Asks", "Source and departures", "Learner"], ["---"] * 4]
    rows += [[f"`{spelled(entry)}`", entry["summary"], entry["source"], f"`{entry['learner']}`"] for entry in entries]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
