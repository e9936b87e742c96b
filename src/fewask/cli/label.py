"""`fewask label`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewask.cli import options
from fewask.cli.common import opened, project_argument, say

if TYPE_CHECKING:
    from fewask.project import Project

page_options = options.stacked(
    click.option(
        "--port", type=click.IntRange(0, 65535), help="The page's port.  [default: 8765, or any if that is taken]"
    ),
    click.option("--no-browser", is_flag=True, help="Print the page's link, and do not open it."),
)


@click.command()
@project_argument
@page_options
@click.option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback gets a token.")
@click.option("--token", envvar="FEWASK_TOKEN", show_envvar=True, help="Your own token, so that the link lasts.")
@click.option(
    "--overlap", type=click.FloatRange(0, 1), default=0.0, help="The share of questions that a second person gets too."
)
@click.option("--keep-cost", is_flag=True, help="Do not make the measured pace the project's cost.")
@click.option("--strategy", metavar="MODULE:NAME", help="The project's strategy again, if it is your own code.")
@options.device_option
@options.scheduler_option
def label(path: Path, **settings: Any) -> None:
    """Answer questions on a page in your browser."""
    open_page(opened(path, **options.given({"strategy": settings["strategy"]})), **settings)


def open_page(project: "Project", no_browser: bool, **settings: Any) -> None:
    """Serve the page until Ctrl+C. A request to terminate also unwinds, so that the project is closed."""
    from fewask.web.server import serve

    def announce(link: str) -> None:
        say(f"The page is at {link}", "Each answer is saved at once. Stop with Ctrl+C.")
        if "#token=" in link:
            say("Whoever has the whole link can read and answer. The connection is not encrypted.")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    serve(project, announce, browser=not no_browser, **settings)
