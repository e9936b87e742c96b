"""`fewask status`."""

import json
from pathlib import Path
from typing import Any

import click

from fewask.cli.common import aligned, counted, opened, project_argument, say
from fewask.cli.options import json_option

SHOWN_LABELS = 40


@click.command()
@project_argument
@click.option("--fresh", is_flag=True, help="Learn from the latest answers first. Without this no model is loaded.")
@json_option
def status(path: Path, fresh: bool, as_json: bool) -> None:
    """Show a project's progress, quality and advice."""
    project = opened(path)
    summary, aside = project.summary(fresh), project.pool.set_aside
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
    # A model that saw less than half of the answers says little about the present.
    modelled = summary["model_answers"] or 0
    current = 2 * modelled >= summary["answers"] > 0
    keys = ["yes", "no", "predicted"][: 2 + current]
    rows = [[row["name"], *(f"{row[key]:,}" for key in keys)] for row in summary["by_label"]]
    lines += ["", *aligned([["label", *keys], *rows[:SHOWN_LABELS]], right=(1, 2, 3))]
    if len(rows) > SHOWN_LABELS:
        lines.append(f"  ... and {len(rows) - SHOWN_LABELS:,} more (--json lists all)")
    lines.append("")
    if current:
        lines.append(f"`predicted` estimates the items with each label, by the model of {counted(modelled, 'answer')}.")
    if current and summary["settling"]:
        lines.append(f"{summary['settling'][-1]['changed']:.0%} of its yeses differ from those of the model before it.")
    if modelled != summary["answers"]:
        lines.append("--fresh learns from the latest answers, and shows what they predict.")
    first = [] if summary["answers"] else [f"No answers yet. Begin with `fewask label {path}` or `fewask ask`."]
    return lines + (summary.get("advice") or first)
