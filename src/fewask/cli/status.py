"""`fewask status`. It loads no model."""

import json
from pathlib import Path
from typing import Any

import click

from fewask.cli.common import aligned, counted, opened, project_argument, say
from fewask.cli.options import json_option

SHOWN_LABELS = 40


@click.command()
@project_argument
@json_option
def status(path: Path, as_json: bool) -> None:
    """Show a project's progress, quality and advice."""
    project = opened(path)
    summary, aside = project.summary(), project.pool.set_aside
    if as_json:
        reasons = dict(zip(project.pool.ids(list(aside)), aside.values(), strict=True))
        click.echo(json.dumps(summary | {"set_aside_items": reasons}, allow_nan=False))
    else:
        say(*_lines(path, summary))


def _lines(path: Path, summary: dict[str, Any]) -> list[str]:
    items, labels, answers = (counted(summary[f"{noun}s"], noun) for noun in ("item", "label", "answer"))
    lines = [f"{path}: {items}, {labels}, {answers} about {counted(summary['items_read'], 'item')}."]
    counts = {
        "open_cells": "cells are open",
        "skipped": "of them skipped",
        "set_aside": "items set aside",
        "erased": "erased",
    }
    lines.append(
        ", ".join(f"{summary[key]:,} {words}" for key, words in counts.items() if summary[key] or key == "open_cells")
        + "."
    )
    if set(summary["people"]) - {""}:
        lines.append(
            "Turns: " + ", ".join(f"{name or 'unnamed'} {turns:,}" for name, turns in summary["people"].items())
        )
    keys = ("yes", "no", "predicted")
    rows = [
        (row["name"], *("-" if row[key] is None else f"{row[key]:,}" for key in keys)) for row in summary["by_label"]
    ]
    lines += ["", *aligned([("label", "yes", "no", "expected"), *rows[:SHOWN_LABELS]], right=(1, 2, 3))]
    if len(rows) > SHOWN_LABELS:
        lines.append(f"  ... and {len(rows) - SHOWN_LABELS:,} more (--json lists all)")
    lines.append("")
    if summary["model_answers"] is not None:
        lines.append(
            f"`expected` counts the items with each label, by the model of {counted(summary['model_answers'], 'answer')}."
        )
    if summary["settling"]:
        lines.append(f"{summary['settling'][-1]['changed']:.0%} of its yeses differ from those of the model before it.")
    first = [] if summary["answers"] else [f"No answers yet. Begin with `fewask label {path}` or `fewask ask`."]
    return lines + (summary.get("advice") or first)
