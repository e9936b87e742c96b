"""`fewask review` and `fewask finish`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewask.cli.common import aligned, counted, opened, project_argument, read_key, say, show_item
from fewask.cli.options import by_option, device_option, json_option, share

if TYPE_CHECKING:
    from fewask.checking.review import Doubt
    from fewask.project import Project

SHOWN_CHARACTERS = 70
_KEYS = "y yes, n no, s skip, q quit"
_WORDS = {True: "yes", False: "no"}


@click.command()
@project_argument
@click.option("--count", type=click.IntRange(1), default=20, help="How many answers to show.")
@click.option("--conflicts", is_flag=True, help="Only where people disagree. No model is loaded.")
@click.option(
    "--fix/--list", default=None, help="Confirm or correct each, or only list them.  [default: fix, in a terminal]"
)
@by_option
@json_option
@device_option
def review(
    path: Path, count: int, conflicts: bool, fix: bool | None, by: str | None, as_json: bool, device: str
) -> None:
    """Go through the answers that are likeliest to be wrong."""
    project = opened(path, device)
    doubts = project.conflicts(count) if conflicts else project.review(count)
    ids = project.pool.ids([doubt.item for doubt in doubts])
    if as_json:
        click.echo(json.dumps([asdict(doubt) | {"item": id} for doubt, id in zip(doubts, ids, strict=True)]))
    elif not doubts:
        say("There is no conflict to settle." if conflicts else "There is no answer to review.")
    elif sys.stdin.isatty() and sys.stdout.isatty() if fix is None else fix:
        _fix(project, doubts, by)
    else:
        _list(project, doubts, ids)
        say("", f"`fewask review {path} --fix` confirms or corrects them.")


def _list(project: "Project", doubts: list["Doubt"], ids: list[str]) -> None:
    from fewask.workflows.showing import content_of

    rows = [["item", "label", "answer", "doubt", "votes", "content"]]
    for doubt, id, content in zip(doubts, ids, content_of(project, [doubt.item for doubt in doubts]), strict=True):
        line = " ".join(content["text"].split()) if "text" in content else Path(content["image"]).name
        line = line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}..."
        rows.append([id, doubt.label, _WORDS[doubt.answer], f"{doubt.wrong:.0%}", _votes(doubt), line])
    say(*aligned(rows, right=(3,)))


def _votes(doubt: "Doubt") -> str:
    return ", ".join(f"{name or 'unnamed'} {_WORDS[yes]}" for name, yes in doubt.votes.items())


def _fix(project: "Project", doubts: list["Doubt"], by: str | None) -> None:
    say(f"Keys: {_KEYS}. Each decision is saved at once, and outranks the earlier votes.")
    changed = []
    for doubt in doubts:
        show_item(project, doubt.item)
        say(f"  So far: {_votes(doubt)}. Doubt: {doubt.wrong:.0%}.")
        while (key := read_key(f"  {doubt.label}? ")) not in ("y", "n", "s", "q"):
            say(f"  Keys: {_KEYS}.")
        if key == "q":
            break
        if key != "s":
            project.rule(doubt.item, {doubt.label: key == "y"}, by)
            changed.append((key == "y") != doubt.answer)
    say(f"Corrected {counted(sum(changed), 'answer')}, and confirmed {changed.count(False):,}.")


@click.command()
@project_argument
@click.option("--f1", type=share, help="The F1 that the pool's labels must reach, such as 0.9.")
@click.option("--precision", type=share, help="The precision that they must reach, in place of an F1.")
@click.option("--off", is_flag=True, help="Drop the target.")
def finish(path: Path, f1: float | None, precision: float | None, off: bool) -> None:
    """Set a target for the pool's labels. Questions stop once it is met."""
    if off == (f1 is not None or precision is not None):
        raise click.UsageError("Give one of --f1, --precision and --off.")
    opened(path).finish(f1, precision=precision)
    if off:
        say(f"{path} has no target now. `fewask configure {path} --goal model` asks for a good model again.")
        return
    say(f"The target is {f'F1 {f1:g}' if f1 else f'precision {precision:g}'}, at 95% confidence.")
    say(f"Go on with `fewask label {path}`, `answer` or `ask`. The questions stop when the audit supports it.")
