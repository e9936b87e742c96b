"""`fewask compare`."""

from pathlib import Path
from typing import Any

import click

from fewask.cli import experiment, options
from fewask.core.errors import FewaskError


@click.command()
@click.argument("data", nargs=-1, required=True, type=experiment.FILE)
@click.option("--test", multiple=True, type=experiment.FILE, help="A test file. Repeat it for each DATA, in order.")
@click.option(
    "--strategies",
    default="auto",
    help="A comma list of names, such as 'auto,masp(dc=0.4),entropy@forest,my_module:recipe'. Random always joins.",
)
@click.option("--seeds", type=click.IntRange(1), default=3, help="How many paired runs of each.")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report. Runs that it already holds are not run again.",
)
@experiment.protocol_options
@click.option("--metric", help="The report's score.  [default: micro_ap; accuracy for single labels]")
@click.option("--baseline/--no-baseline", default=True, help="Also run the tuned scikit-learn baseline.")
@click.option("--reach", type=float, default=10, help="Random picking and the baseline go on to this many budgets.")
@click.option("--jobs", type=int, default=1, help="How many runs at once; -1 for one a core.")
@experiment.data_options
@options.scheduler_option
def compare(data: tuple[Path, ...], test: tuple[Path, ...], strategies: str, out: Path, **settings: Any) -> None:
    """Compare strategies on labelled files, and write a report."""
    if len(test) not in (0, len(data)):
        raise FewaskError(
            f"There are {len(data)} data files and {len(test)} test files. Repeat --test for each, or give none."
        )
    from fewask.experiments import comparison, report

    names = experiment.split_list(strategies)
    sets = experiment.read_parts(settings, *zip(data, test or [None] * len(data), strict=True))
    result = comparison.compare(sets, names, out=out, **settings)
    overview = report.tables(result)["overview"].cells.rename_axis(None).to_string()
    click.echo(overview.translate(str.maketrans("≥×–", ">x-")))
    click.echo(f"\nScores are {result.metric}. The report is {out / 'report.html'}.")
    if result.failures:
        refused = "".join(f"\n  {strategy} on {name}: {message}" for name, strategy, message in result.failures)
        raise FewaskError(f"These runs were refused, and are missing from the report:{refused}")
