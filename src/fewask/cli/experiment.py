"""What `simulate`, `train`, `compare` and `demo` share: their options, reading their data and showing a result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewask.cli.options import device_option, given, labels_option, share, stacked
from fewask.cli.reading import reading_options, take_reading

if TYPE_CHECKING:
    from fewask.core.dataset import Dataset
    from fewask.experiments.results import Result

FILE = click.Path(exists=True, path_type=Path)


def split_list(text: str) -> list[str]:
    """The entries of a comma list. A comma inside brackets, as in `masp(dc=0.4, batch=6)`, does not part them."""
    entries, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth <= 0:
            entries.append("")
        else:
            entries[-1] += character
    return [entry.strip() for entry in entries if entry.strip()]


def _rates(_context: click.Context, _option: click.Parameter, text: str) -> list[float]:
    try:
        return list(map(share, split_list(text)))
    except ValueError:
        raise click.BadParameter(f"{text!r} is no list of rates. Write 0.1, or 5%,10%,30%.") from None


def _image(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Checked now, so that a long run does not end in an error."""
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter(f"{path} must end in .png, .svg or .pdf.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}. Make it first.")
    return path


plot_option = click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_image,
    help="Save the curves as PNG, SVG or PDF.",
)

data_options = stacked(
    click.option("--test-size", default="30%", help="The part to hold out where there is no test file."),
    labels_option,
    reading_options(),
    click.option("--encoder", help="The model that encodes texts or images."),
    device_option,
)
split_options = stacked(
    click.argument("data", type=FILE),
    click.option("--test", type=FILE, help="A file to score on. Without it, a seeded and stratified part is held out."),
    click.option("--folds", type=int, help="Cross-validate over this many folds."),
)
protocol_options = stacked(
    click.option("--budget", default="10%", help="A share of what labelling the whole pool costs, or a count."),
    click.option("--cost", default="answers", help="What counts: answers, items, or READ,DECIDE such as 4,1."),
    click.option("--learner", default="auto", help="A learner with its settings; auto is the strategy's own."),
    click.option("--start", default="0", help="A share or count of random items, answered before the budget begins."),
    click.option("--batch", type=float, help="The cost to spend between two fits.  [default: the strategy decides]"),
    click.option("--points", type=int, help="Score at this many evenly spaced points."),
    click.option("--noise", default="0", callback=_rates, help="The rate of wrong answers, or one rate a person."),
    click.option("--votes", type=int, default=1, help="How many of those people answer each question."),
)


def read_parts(settings: dict[str, Any], *files: tuple[Path, Path | None]) -> list[tuple["Dataset", "Dataset | None"]]:
    """Each file with its test file. Takes the options about reading, and those left unset, out of `settings`."""
    from fewask.formats import read_split

    labels, reading = settings.pop("labels"), take_reading(settings)
    for name in settings.keys() - given(settings):
        del settings[name]
    parts = [read_split(data, test, labels, **reading) for data, test in files]
    # Beside other columns, one that the user calls text stays text even if it looks like a category.
    if texts := [name for name in reading.get("text", ()) if all(name in _columns(data) for data, _ in parts)]:
        settings["text"] = texts
    return parts


def _columns(data: "Dataset") -> Any:
    return getattr(data.items, "columns", ())


def show(result: "Result", as_json: bool, plot: Path | None) -> None:
    """Print a result, and save its curves if asked to."""
    click.echo(json.dumps(result.summary(), allow_nan=False) if as_json else str(result))
    if plot:
        result.plot(plot)
