"""`fewask example`."""

from importlib.resources import files
from pathlib import Path

import click

from fewask.cli.common import say
from fewask.cli.options import PATH
from fewask.core.errors import FewaskError


@click.command()
@click.argument("folder", type=PATH, default="tickets")
def example(folder: Path) -> None:
    """Copy the example support tickets into a new folder."""
    if folder.exists():
        raise FewaskError(f"{folder} already exists. Choose another name.")
    folder.mkdir(parents=True)
    for file in (files("fewask") / "example").iterdir():
        if file.is_file():  # pip puts a __pycache__ beside the script
            (folder / file.name).write_bytes(file.read_bytes())
    say(f"Wrote the example to {folder}. Its README.md says how to go on.")
