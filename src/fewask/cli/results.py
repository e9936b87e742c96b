"""`fewask export`, `predict` and `save`."""

from pathlib import Path
from typing import Any

import click

from fewask.cli.common import counted, is_project, opened, project_argument, say
from fewask.cli.options import PATH, device_option, embeddings_option, format_option, scheduler_option
from fewask.cli.reading import reading_options, take_reading


@click.command()
@project_argument
@click.argument("out", type=click.Path())
@format_option
@device_option
@scheduler_option
def export(path: Path, out: str, format: str | None, device: str) -> None:
    """Write every item with its labels.

    OUT ends in .xlsx, .csv, .tsv, .parquet, .jsonl or .json; or in / for a folder of Parquet shards.
    Each cell says if it was answered, implied or predicted.
    """
    from fewask.workflows import exporting

    project = opened(path, device)
    files = exporting.export(project, out, format)
    summary = project.summary()
    say(f"Wrote {counted(summary['items'], 'item')} to {' and '.join(map(str, files))}.")
    if summary["open_cells"]:
        cells, answers = summary["items"] * summary["labels"], counted(summary["answers"], "answer")
        say(f"{summary['open_cells']:,} of {cells:,} cells are predicted, from {answers}.")


@click.command()
@project_argument
@click.argument("new", type=PATH)
@click.argument("out", type=click.Path())
@reading_options(without=("group", "features", "single", "label_column", "partial", "empty", "ignore"))
@embeddings_option
@device_option
@scheduler_option
def predict(path: Path, new: Path, out: str, device: str, **settings: Any) -> None:
    """Label new items, with a project or a saved model.

    NEW may be a folder of Parquet or .npy shards. OUT is a table, or ends in / for a folder of Parquet shards.
    """
    from fewask.project.saved_model import load_model
    from fewask.workflows.predicting import predict_file

    is_model = path.is_file() and not is_project(path)
    model = load_model(path, device=device) if is_model else opened(path, device)
    count, notes = predict_file(model, new, out, **take_reading(settings), **settings)
    say(*notes, f"Wrote {counted(count, 'item')} to {out}.")


@click.command()
@project_argument
@click.argument("model", type=PATH)
@device_option
def save(path: Path, model: Path, device: str) -> None:
    """Save a model that predicts without its project."""
    from fewask.workflows.exporting import model_notes

    project = opened(path, device)
    project.save_model(model, model_notes(project))
    say(f"Saved the model of {counted(project.answers.count, 'answer')}. Use it with `fewask predict {model} NEW OUT`.")
