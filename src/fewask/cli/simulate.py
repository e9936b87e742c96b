"""`fewask simulate`."""

from pathlib import Path
from typing import Any

import click

from fewask.cli import experiment, options


@click.command()
@experiment.split_options
@click.option("--strategy", default="auto", help="A name with settings, such as 'masp(dc=0.4)', or module:recipe.")
@experiment.protocol_options
@click.option(
    "--against",
    default="random",
    help="What to show beside it: random (items at equal cost), cells (revealed at random), full (all labels), none.",
)
@options.seed_option
@options.json_option
@experiment.plot_option
@experiment.data_options
def simulate(data: Path, test: Path | None, against: str, as_json: bool, plot: Path | None, **settings: Any) -> None:
    """Show the learning curve on a labelled file.

    The labels of DATA are hidden, and a simulated person answers from them.
    """
    from fewask.experiments import simulation

    [parts] = experiment.read_parts(settings, (data, test))
    rivals = [name for name in experiment.split_list(against) if name != "none"]
    experiment.show(simulation.simulate(*parts, against=rivals, **settings), as_json, plot)
