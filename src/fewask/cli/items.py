"""`fewask init`, `add`, `erase`, `relocate` and `configure`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewask.cli.common import aligned, counted, opened, project_argument, say
from fewask.cli.options import (
    PATH,
    device_option,
    embeddings_option,
    format_option,
    given,
    labels_option,
    scheduler_option,
    seed_option,
    share,
)
from fewask.cli.reading import reading_options, take_reading
from fewask.core.questions import parse_cost

if TYPE_CHECKING:
    from fewask.project import Project
    from fewask.workflows.intake import Intake

_ROLES = {
    "id": "the id, never learned from",
    "labels": "labels, never learned from",
    "image": "image files",
    "vector": "lists of numbers",
    "embeddings": "your own embeddings",
    "prior": "your own probabilities",
    "unused": "kept, but not learned from",
}
_cost_option = click.option(
    "--cost",
    type=parse_cost,
    metavar="COST",
    help="What a budget counts: answers, items, or READ,DECIDE.  [default: 4,1]",
)
_audit_option = click.option(
    "--audit", type=share, help="The share of the cost spent on estimating quality.  [default: 0.1]"
)
_strategy_option = click.option("--strategy", help="How questions are chosen; see `fewask strategies`.")
_learner_option = click.option("--learner", help="A learner with its settings.")


@click.command()
@project_argument
@click.argument("data", type=PATH)
@labels_option
@reading_options(without=("group",))
@format_option
@click.option("--encoder", default="auto", help="The model for texts or images: auto, none, a hub name or a folder.")
@embeddings_option
@click.option("--prior", metavar="PATTERN", help="Columns of your own probabilities, such as 'score_{}'.")
@_cost_option
@_audit_option
@_strategy_option
@_learner_option
@seed_option
@device_option
@scheduler_option
def init(path: Path, data: Path, labels: str | None, **settings: Any) -> None:
    """Start a project.

    PROJECT is the file to make, such as tickets.fewask. DATA is a table, a file with a text a line, or a folder of
    texts, of images, or of Parquet or .npy shards.
    """
    from fewask.workflows.starting import start_project

    project, new = start_project(path, data, labels, **take_reading(settings), **given(settings))
    with project:
        names = project.labels.names
        say(f"Started {path} with {counted(len(project), 'item')} and {counted(len(names), 'label')}.")
        say(f"Labels: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}")
        _report(project, new, range(len(project)), project.answers.count)
    _note_own_code(settings)
    say(f"Next: `fewask label {path}`, or `fewask ask {path}` for a spreadsheet of questions.")


@click.command()
@project_argument
@click.argument("data", type=PATH)
@click.option("--only-new", is_flag=True, help="Pass over the items whose ids the project already has.")
@reading_options(without=("group", "features", "single"))
@format_option
@embeddings_option
@device_option
@scheduler_option
def add(path: Path, data: Path, device: str, **settings: Any) -> None:
    """Add the items of another file to a project."""
    from fewask.workflows.starting import add_items

    project = opened(path, device)
    before = project.answers.count
    rows, new = add_items(project, data, **take_reading(settings), **settings)
    say(f"Added {counted(len(rows), 'item')} to {path}.")
    _report(project, new, rows, project.answers.count - before)


@click.command()
@project_argument
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(path: Path, ids: tuple[str, ...], yes: bool) -> None:
    """Remove items and their answers for good."""
    project = opened(path)
    items = {project.pool.position(id) for id in ids}
    if not yes:
        click.confirm(f"Erase {counted(len(items), 'item')} from {path}? This cannot be undone.", abort=True)
    project.erase(items)
    say(f"Erased {counted(len(items), 'item')}. Your data file, exports and saved models are as they were.")


@click.command()
@project_argument
@click.argument("folder", type=PATH)
def relocate(path: Path, folder: Path) -> None:
    """Say where a project's images or shards have moved to."""
    opened(path).pool.relocate(folder)
    say(f"The items of {path} are now read from {folder}.")


@click.command()
@project_argument
@_cost_option
@_audit_option
@_strategy_option
@_learner_option
@click.option("--goal", type=click.Choice(["model", "pool"]), help="A good model for new items, or right labels here.")
def configure(path: Path, **settings: Any) -> None:
    """Change the cost, audit share, goal, strategy or learner."""
    project = opened(path)
    project.configure(**given(settings))
    say(f"Reading an item costs {project.cost.read:g}, and each answer {project.cost.decide:g}.")
    say(f"The audit takes {project.audit:.0%} of what is spent.")
    say(*(f"The {name} is now {settings[name]}." for name in ("goal", "strategy", "learner") if settings[name]))
    _note_own_code(settings)


def _note_own_code(settings: dict[str, Any]) -> None:
    from fewask.store.settings import is_built_in

    if (strategy := settings["strategy"]) and not is_built_in(strategy):
        say(
            f"A project never keeps or runs your own code. Give --strategy {strategy} again to `fewask label`, "
            "or use Python. The other commands that learn need a strategy from `fewask strategies`."
        )


def _report(project: "Project", new: "Intake", rows: range, answers: int) -> None:
    """What each column was taken to be, and what was assumed or set aside."""
    table = []
    for role, run in groupby(new.roles, new.roles.__getitem__):
        names, meaning = list(run), _ROLES.get(role.kind, role.kind) + (f" ({role.why})" if role.why else "")
        shown = names if len(names) <= 12 else [f"{names[0]} ... {names[-1]} ({len(names):,} columns)"]
        table += [(name, meaning) for name in shown]
    if table and rows:
        say("Columns:", *aligned(table))
    if not project.pool.has_ids:
        say(f"No column is the id, so these items are numbered {rows.start} to {rows.stop - 1}.")
    if answers:
        say(f"{counted(answers, 'answer')} came with the file.")
    say(*new.notes)
    if aside := {item: reason for item, reason in project.pool.set_aside.items() if item in rows}:
        first = list(aside)[:20]
        more = " (`fewask status --json` lists all)" if len(aside) > 20 else ""
        say(f"Set aside {counted(len(aside), 'item')}{more}:")
        say(*aligned(list(zip(project.pool.ids(first), map(aside.__getitem__, first), strict=True))))
