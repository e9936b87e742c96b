"""`fewask demo`."""

import tempfile
from pathlib import Path

import click

from fewask.cli import experiment, options
from fewask.cli.label import open_page, page_options


@click.command()
@click.option("--label", is_flag=True, help="Answer the questions yourself, on the labelling page.")
@page_options
@options.seed_option
@options.json_option
@experiment.plot_option
@options.device_option
def demo(
    label: bool, port: int | None, no_browser: bool, seed: int, as_json: bool, plot: Path | None, device: str
) -> None:
    """Learn which digits are on a card from a few yes/no questions. It needs no files and no network."""
    if label and (as_json or plot):
        raise click.UsageError("--json and --plot report on the simulated person. Leave them out with --label.")
    if label:
        _on_the_page(port, no_browser, seed, device)
    else:
        _simulated(seed, as_json, plot, device)


def _on_the_page(port: int | None, no_browser: bool, seed: int, device: str) -> None:
    click.echo("Each card shows two handwritten digits. This project is deleted when you stop.", err=True)
    from fewask.experiments.demo import card_images, digit_cards
    from fewask.project import Project

    cards, _ = digit_cards(seed=seed)
    with tempfile.TemporaryDirectory(prefix="fewask-") as folder:
        images, path = card_images(cards, Path(folder, "cards")), Path(folder, "Digit cards.fewask")
        zero, *others = cards.labels.to_json()["names"].items()
        labels = dict([*others, zero])  # as on the keyboard, so that each digit's key ticks it
        with Project(images, labels, embeddings=cards.items, audit=0.1, seed=seed, device=device, path=path) as project:
            open_page(project, no_browser, port=port, device=device)


def _simulated(seed: int, as_json: bool, plot: Path | None, device: str) -> None:
    click.echo(
        "Each card shows two handwritten digits, and none is labelled. fewask asks questions such as\n"
        '"Is there a seven on this card?", and a simulated person answers them.\n',
        err=True,
    )
    from fewask.experiments.demo import digit_cards
    from fewask.experiments.simulation import simulate

    experiment.show(simulate(*digit_cards(seed=seed), budget="10%", seed=seed, device=device), as_json, plot)
    click.echo(
        "\nTo answer them yourself:           fewask demo --label\n"
        "With a labelled file of your own:  fewask simulate FILE --labels a,b,c\n"
        "To label a new one:                fewask init PROJECT FILE --labels a,b,c",
        err=True,
    )
