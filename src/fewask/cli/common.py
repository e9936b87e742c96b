"""What the commands on a project share: opening it, and talking to a person in the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewask.cli.options import PATH
from fewask.core.errors import FewaskError
from fewask.core.suffixes import TABLE_SUFFIXES

if TYPE_CHECKING:
    from fewask.project import Project


def _project(context: click.Context, _option: click.Parameter, path: Path) -> Path:
    """A table or a folder in the project's place means that the project was left out, or the order is wrong."""
    if path.is_dir():
        slip = "is a folder"
    elif path.suffix.lower() in TABLE_SUFFIXES and not is_project(path):
        slip = "is named like a table"
    else:
        return path
    here = [] if context.command.name == "init" else sorted(Path().glob("*.fewask"))
    example = here[0] if here else f"{path.stem or 'my'}.fewask"
    raise click.UsageError(f"{path} {slip}. The project's own file comes first, such as {example}.", context)


def is_project(path: Path) -> bool:
    """Whether the file begins as a project's does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


project_argument = click.argument("path", metavar="PROJECT", type=PATH, callback=_project)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def opened(path: Path, device: str = "auto", **own: Any) -> "Project":
    """The project, which closes when the command ends. `own` is as for `Project.open`."""
    if not path.exists() and (whole := Path(f"{path}.fewask")).is_file():
        raise FewaskError(f"There is no project file at {path}. Did you mean {whole}?")
    from fewask.project import Project

    return click.get_current_context().with_resource(Project.open(path, device=device, **own))


def say(*lines: str, newline: bool = True) -> None:
    """Print lines. Control characters in a user's text cannot act on the terminal."""
    for line in lines:
        click.echo(_CONTROLS.sub("\ufffd", line), nl=newline)


def read_key(prompt: str) -> str:
    """One key from a terminal, or one line from a pipe. The end of the input is `q`."""
    say(prompt, newline=False)
    typed = click.getchar() if sys.stdin.isatty() else sys.stdin.readline() or "q"
    key = typed.strip().lower()
    key = key[0] if key in ("yes", "no", "skip", "undo", "quit") else key
    say(key)
    return key


def show_item(project: "Project", item: int) -> None:
    """Print an item's id and content."""
    from fewask.workflows.showing import content_of

    say("", f"--- {project.pool.ids([item])[0]} ---", *content_of(project, [item])[0].values())


def counted(count: int, noun: str) -> str:
    """Such as `1 item` and `1,200 items`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Rows as indented columns. Those at the positions `right` end together, as numbers do."""
    widths, right = [max(map(len, column)) for column in zip(*rows, strict=True)], set(right)
    return [
        "  "
        + "  ".join(
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
