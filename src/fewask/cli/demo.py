"""`fewask demo`."""

from pathlib import Path

import click

from fewask.cli import options


@click.command()
@options.seed_option
@options.json_option
@options.plot_option
@options.device_option
def demo(seed: int, as_json: bool, plot: Path | None, device: str) -> None:
    """Learn which digits are on a card from a few yes/no questions. It needs no files and no network."""
    _simulated(seed, as_json, plot, device)


def _simulated(seed: int, as_json: bool, plot: Path | None, device: str) -> None:
    click.echo(
        "Each card shows two handwritten digits, and none is labelled. fewask asks questions such as\n"
        '"Is there a seven on this card?", and a simulated person answers them.\n',
        err=True,
    )
    from fewask.experiments.demo import digit_cards
    from fewask.experiments.simulation import simulate

    options.show(simulate(*digit_cards(seed=seed), budget="10%", seed=seed, device=device), as_json, plot)
    click.echo(
        "\nWith a labelled file of your own:  fewask simulate FILE --labels a,b,c\n"
        "To label a new one:                fewask init PROJECT FILE --labels a,b,c",
        err=True,
    )
