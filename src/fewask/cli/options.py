"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fewask.core.cluster import use_cluster

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)


def stacked(*decorators: Decorator) -> Decorator:
    """Several options as one, in the order of `--help`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def share(value: str | float) -> float:
    """A number written as `0.1` or as `10%`. It serves as an option's type."""
    text = str(value)
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"{text!r} is no share. Write it as 0.1 or 10%.") from None


def _once(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Left to itself, click keeps the last of several and drops the others without a word."""
    if len(values) > 1:
        raise click.BadParameter("Give it once, with commas between the names: a,b,c.")
    return values[0] if values else None


def _device(_context: click.Context, _option: click.Parameter, name: str) -> str:
    """One that is absent is refused before any work, even by a command that would need it only later."""
    if name not in ("auto", "cpu"):
        from fewask.core.device import resolve_device

        resolve_device(name)
    return name


def _scheduler(context: click.Context, _option: click.Parameter, address: str | None) -> None:
    if address and not context.resilient_parsing:
        context.with_resource(use_cluster(address))


device_option = click.option(
    "--device", default="auto", callback=_device, help="cpu, cuda, or auto for a GPU where there is one."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    callback=_scheduler,
    expose_value=False,
    help="A Dask scheduler, whose workers do the long work.",
)
labels_option = click.option(
    "--labels",
    metavar="FILE_OR_LIST",
    multiple=True,
    callback=_once,
    help="Names as a,b,c, a label file, a run of columns as first:last, or the one column that lists them.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="The source of every random draw.")
by_option = click.option("--by", metavar="NAME", help="Who answers.")
format_option = click.option(
    "--format",
    type=click.Choice(["label-studio", "doccano", "prodigy"]),
    help="Another tool's file, in place of a table.",
)
embeddings_option = click.option("--embeddings", type=PATH, help="A .npy file of your own vectors, with a row an item.")


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the options that were left unset, so that the library's defaults hold."""
    return {name: value for name, value in settings.items() if value is not None}
