"""`fewask labels`: changing the labels in mid-project."""

import json
from pathlib import Path
from typing import Any

import click

from fewask.cli.common import aligned, is_project, opened, project_argument, say
from fewask.cli.options import json_option

_name = click.argument("name")
_parents = click.option("--parent", "parents", multiple=True, help="The label to put it under. Repeat it for several.")


class _Actions(click.Group):
    """Says how to write what people try first: the project before the action, or `remove`."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing and args[0] not in self.commands:
            if args[0] in ("remove", "delete"):
                ctx.fail("To take a label out, use `fewask labels retire PROJECT NAME`.")
            if is_project(Path(args[0])):
                action = args[1] if args[1:] and args[1] in self.commands else "list"
                ctx.fail(f"The action comes before the project: `fewask labels {action} {args[0]}`.")
        return super().resolve_command(ctx, args)


@click.group(cls=_Actions)
def labels() -> None:
    """List, add, rename, move, merge or retire labels."""


@labels.command("list")
@project_argument
@json_option
def list_labels(path: Path, as_json: bool) -> None:
    """Show the labels. The JSON is a label file that `init` reads."""
    current = opened(path).labels
    if as_json:
        click.echo(json.dumps(current.to_json(), ensure_ascii=False, indent=1))
    else:
        say(*aligned([(current.path(label), text) for label, text in enumerate(current.descriptions)]))


@labels.command()
@project_argument
@_name
@click.option(
    "--description", default="", show_default=False, help="What it means. This helps before the first answer."
)
@_parents
def add(path: Path, name: str, description: str, parents: tuple[str, ...]) -> None:
    """Add a label, which starts unknown for every item."""
    opened(path).add_label(name, description, parents)
    say(f"Added {name!r}.")


@labels.command()
@project_argument
@_name
@click.argument("new")
def rename(path: Path, name: str, new: str) -> None:
    """Give a label a new name. It keeps its answers."""
    opened(path).rename_label(name, new)
    say(f"Renamed {name!r} to {new!r}.")


@labels.command()
@project_argument
@_name
@click.argument("description")
def describe(path: Path, name: str, description: str) -> None:
    """Say what a label means. It keeps its answers."""
    opened(path).describe_label(name, description)
    say(f"Described {name!r}. If its meaning changed, run `fewask labels ask-again`.")


@labels.command()
@project_argument
@_name
@_parents
def move(path: Path, name: str, parents: tuple[str, ...]) -> None:
    """Put a label under other parents, or with none at the top."""
    opened(path).move_label(name, parents)
    say(f"Moved {name!r} {'under ' + ' and '.join(map(repr, parents)) if parents else 'to the top'}.")


@labels.command()
@project_argument
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--into", required=True, help="A new name, or a label that takes the others in.")
@click.option("--same", is_flag=True, help="They meant the same, so a no to one is a no to all.")
def merge(path: Path, names: tuple[str, ...], into: str, same: bool) -> None:
    """Make one label of several. A yes to any is a yes to it."""
    opened(path).merge_labels(names, into, same)
    say(f"Merged {', '.join(map(repr, names))} into {into!r}.")


@labels.command()
@project_argument
@_name
def retire(path: Path, name: str) -> None:
    """Take a label out of questions and exports."""
    opened(path).retire_label(name)
    say(f"Retired {name!r}.")


@labels.command("ask-again")
@project_argument
@_name
def ask_again(path: Path, name: str) -> None:
    """Set aside the answers to a label whose meaning changed."""
    opened(path).ask_again(name)
    say(f"{name!r} is unknown again, and will be asked anew.")
