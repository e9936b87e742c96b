"""`fewask ask`, `tell` and `undo`."""

from pathlib import Path
from typing import Any

import click

from fewask.cli.common import counted, opened, project_argument, say
from fewask.cli.options import PATH, by_option, device_option, format_option, scheduler_option
from fewask.cli.reading import reading_options, take_reading


@click.command()
@project_argument
@click.option("--budget", type=float, default=200, help="What to spend. By default an item costs 4, and each answer 1.")
@click.option("--out", type=PATH, default="questions.xlsx", help="A .xlsx, .csv, .tsv, .parquet or .jsonl file.")
@format_option
@click.option("--pending", type=PATH, multiple=True, help="A file of questions that is still with someone else.")
@click.option("--by", metavar="NAME", help="Who will answer. They are also asked about others' doubtful answers.")
@click.option("--force", is_flag=True, help="Write over a file that may hold untold answers.")
@device_option
@scheduler_option
def ask(path: Path, budget: float, out: Path, device: str, **settings: Any) -> None:
    """Write the most useful questions to a file."""
    from fewask.workflows.asking import ask_file, why_no_questions

    project = opened(path, device)
    if not (questions := ask_file(project, budget, out, **settings)):
        say(why_no_questions(project, budget))
        return
    cells, items = sum(len(question.labels) for question in questions), len({question.item for question in questions})
    say(f"Wrote {counted(cells, 'question')} about {counted(items, 'item')} to {out}.")
    if settings["format"]:
        say(f"Label them in {settings['format']}, export them, and run `fewask tell {path} FILE`.")
    else:
        say(f"Write yes, no or skip in the column `answer`, and run `fewask tell {path} {out}`.")


@click.command()
@project_argument
@click.argument("file", type=PATH)
@by_option
@click.option("--replace", is_flag=True, help="Let these answers overrule the same person's earlier ones.")
@format_option
@reading_options(without=("text", "image", "group", "features", "single", "decimal", "dates"))
def tell(path: Path, file: Path, **settings: Any) -> None:
    """Record the answers in a file: all, or none if a row is bad."""
    from fewask.workflows.telling import tell_file

    project = opened(path)
    told = tell_file(project, file, **take_reading(settings), **settings)
    skips = f" and {counted(told.skips, 'skip')}" if told.skips else ""
    news = (
        f"Recorded {counted(told.answers, 'answer')}{skips}" if told.answers or skips else f"{file} holds no new answer"
    )
    say(*told.notes, f"{news}. The project has {counted(project.answers.count, 'answer')}.")
    if told.answers:
        say(f"Next: `fewask ask {path}` for more questions, or `fewask status {path}`.")


@click.command()
@project_argument
@click.option("--by", metavar="NAME", help="Take back only what this person said.")
def undo(path: Path, by: str | None) -> None:
    """Take back the latest answer, or the latest file of answers."""
    from fewask.workflows.telling import undo_last

    project = opened(path)
    questions, file = undo_last(project, by)
    origin = f"from {file}" if file else f"about item {project.pool.ids([questions[0].item])[0]}"
    say(f"Took back {counted(sum(len(question.labels) for question in questions), 'answer')} {origin}.")
