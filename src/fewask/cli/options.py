"""Options that several commands share, and turning their values into arguments."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewask.cli.reading import reading_options, take_reading
from fewask.core.cluster import use_cluster

if TYPE_CHECKING:
    from fewask.core.dataset import Dataset
    from fewask.experiments.results import Result

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
FILE = click.Path(exists=True, path_type=Path)


def stacked(*decorators: Decorator) -> Decorator:
    """Several options as one, in the order of `--help`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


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


def share(value: str | float) -> float:
    """A number written as `0.1` or as `10%`. It serves as an option's type."""
    text = str(value)
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"{text!r} is no share. Write it as 0.1 or 10%.") from None


def _rates(_context: click.Context, _option: click.Parameter, text: str) -> list[float]:
    try:
        return list(map(share, split_list(text)))
    except ValueError:
        raise click.BadParameter(f"{text!r} is no list of rates. Write 0.1, or 5%,10%,30%.") from None


def _once(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Left to itself, click keeps the last of several and drops the others without a word."""
    if len(values) > 1:
        raise click.BadParameter("Give it once, with commas between the names: a,b,c.")
    return values[0] if values else None


def _image(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Checked now, so that a long run does not end in an error."""
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter(f"{path} must end in .png, .svg or .pdf.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}. Make it first.")
    return path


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
    for name in [name for name, value in settings.items() if value is None]:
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
