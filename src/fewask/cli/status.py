"""`fewask status`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from fewask.cli.common import aligned, counted, opened, project_argument, say
from fewask.cli.options import device_option, json_option
from fewask.core.errors import FewaskError

SHOWN_LABELS = 40
QUICK_ITEMS = 10_000
"""A larger project loads a model only with --fresh, so that its status never takes long."""


@click.command()
@project_argument
@click.option(
    "--fresh/--no-fresh",
    default=None,
    help="Learn from the latest answers first.  [default: only in a small project whose estimate is out of date]",
)
@json_option
@device_option
def status(path: Path, fresh: bool | None, as_json: bool, device: str) -> None:
    """Show a project's progress, quality and advice."""
    project = opened(path, device)
    summary, aside = project.summary(bool(fresh)), project.pool.set_aside
    if fresh is None and summary["items"] <= QUICK_ITEMS and (summary["quality"] or {}).get("stale"):
        with suppress(FewaskError):  # with no model to be had, the advice says how old the estimate is
            summary = project.summary(fresh=True)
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
    lines += _quality(summary["quality"]) + _people(summary["agreement"])
    return lines + (["", *summary["advice"]] if summary["advice"] else first)


def _quality(quality: dict[str, Any] | None) -> list[str]:
    """The labels that have enough spot checks of their own."""
    measures = ("f1", "precision", "recall")
    rows = [
        [
            row["name"],
            f"{row['audit_answers']:,}",
            *("{value:.2f} ({low:.2f}-{high:.2f})".format(**row[m]) for m in measures),
        ]
        for row in (quality["by_label"][:SHOWN_LABELS] if quality else ())
    ]
    return ["", *aligned([["label", "spot checks", "F1", *measures[1:]], *rows], right=(1,))] if rows else []


def _people(agreement: dict[str, Any] | None) -> list[str]:
    rows = [
        [row["name"] or "unnamed", f"{row['shared']:,}", f"{row['agreement']:.0%}", f"{row['weight']:g}"]
        for row in (agreement["people"][:SHOWN_LABELS] if agreement else ())
    ]
    return ["", *aligned([["who", "shared", "agrees", "weight"], *rows], right=(1, 2, 3))] if rows else []
