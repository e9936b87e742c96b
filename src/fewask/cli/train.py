"""`fewask train`."""

from pathlib import Path
from typing import Any

import click

from fewask.cli import experiment, options


@click.command()
@experiment.split_options
@click.option("--learner", default="auto", help="A learner with its settings; auto is bayesian.")
@click.option("--reveal", default="100%", help="Learn from only this share or count of the known cells.")
@click.option("--by-label", is_flag=True, help="Also give each label's scores.")
@options.seed_option
@options.json_option
@experiment.plot_option
@experiment.data_options
def train(data: Path, test: Path | None, by_label: bool, as_json: bool, plot: Path | None, **settings: Any) -> None:
    """Fit and score a model, with no questions.

    DATA is a fully or partly labelled file.
    """
    from fewask.experiments import training

    [parts] = experiment.read_parts(settings, (data, test))
    result = training.train(*parts, **settings)
    experiment.show(result, as_json, plot)
    if by_label and not as_json:
        click.echo(f"\n{result.by_label().to_string(float_format='{:.3f}'.format, na_rep='-')}")
