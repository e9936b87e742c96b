"""The options that say how to read a file. Their names are the fields of `formats.layout.Options`."""

from typing import Any

import click

from fewask.cli.options import Decorator, stacked


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def _separator(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


_COLUMNS: dict[str, Any] = {"metavar": "A,B", "multiple": True, "callback": _names}
_OPTIONS: dict[str, dict[str, Any]] = {
    "text": {"metavar": "COLUMN", "multiple": True, "help": "A column of text. Repeat it for several."},
    "image": {"metavar": "COLUMN", "help": "The column of image paths."},
    "id": {"metavar": "COLUMN", "help": "The column of ids, which is never learned from."},
    "group": {"metavar": "COLUMN", "help": "A column whose equal values stay on one side of a split."},
    "features": _COLUMNS | {"help": "The only other columns to learn from, or `none`."},
    "ignore": _COLUMNS | {"help": "Columns not to learn from."},
    "single": {"is_flag": True, "help": "Exactly one label applies to each item."},
    "label_column": {"metavar": "COLUMN", "help": "The column that lists each row's labels."},
    "partial": {"is_flag": True, "help": "A label that a row does not list is unknown, not no."},
    "empty": {"type": click.Choice(["unknown", "no"]), "help": "What an empty label cell or list means."},
    "encoding": {"help": "The file's text encoding, such as cp1250."},
    "separator": {"callback": _separator, "help": "The character between columns, or `tab`."},
    "sheet": {"help": "The sheet of a workbook."},
    "header": {"type": int, "metavar": "ROW", "help": "The row that names the columns, or 0 for none."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "dates": {"type": click.Choice(["dmy", "mdy"]), "help": "Whether dates put the day or the month first."},
}


def reading_options(*, without: tuple[str, ...] = ()) -> Decorator:
    """Add the options to a command."""
    names = [name for name in _OPTIONS if name not in without]
    return stacked(*(click.option(f"--{name.replace('_', '-')}", **_OPTIONS[name]) for name in names))


def take_reading(settings: dict[str, Any]) -> dict[str, Any]:
    """Take these options out of a command's settings, and give those that were set."""
    given = {name: settings.pop(name, None) for name in _OPTIONS}
    reading = {name: value for name, value in given.items() if value is not False and value not in (None, (), [])}
    return reading | ({"features": []} if reading.get("features") == ["none"] else {})
