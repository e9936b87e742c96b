"""A table with labels in it, as a `Dataset`."""

from dataclasses import replace
from pathlib import Path

from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.answer_words import YES_NO
from fewask.formats.items import items_of
from fewask.formats.label_cells import (
    CLASS_NAMES,
    LIST_NAMES,
    SOURCE,
    find_label_columns,
    is_exported,
    is_yes_no,
    labels_listed,
    read_truth,
)
from fewask.formats.label_lists import LabelSpec, names_a_file, read_labels
from fewask.formats.layout import FileDataset, Options, layout_of
from fewask.formats.roles import assign_roles
from fewask.formats.table import Table
from fewask.formats.tables import read_table
from fewask.formats.values import words_of


def read_labelled_table(path: Path, spec: LabelSpec, options: Options, like: Dataset | None) -> FileDataset:
    """The labels are yes/no columns, or one column of names."""
    table = read_table(path, options, expected_columns(options))
    layout = layout_of(like)
    if like:
        options = replace(options, label_column=layout.get("listing"), single=like.labels.single)
        grows = layout.get("grows") and options.label_column
        labels = (
            labels_listed(table, table.column(str(options.label_column)), like.labels, options)
            if grows
            else like.labels
        )
    else:
        labels, options, grows = choose_labels(table, spec, options)
    columns = find_label_columns(table, labels, options)
    if not columns.listing:
        for label in [label for label in range(len(labels)) if label not in columns.yes_no]:
            if labels.flat or not labels.edges[:, [label]].nnz:  # a parent follows from its children
                table.column(labels.names[label])
    roles = layout.get("roles") or assign_roles(table, options, columns.names)
    groups = table.texts(table.column(options.group)).to_numpy(str) if options.group else None
    truth = read_truth(table, labels, columns, options)
    layout = {"roles": roles, "listing": columns.listing, "grows": grows}
    return FileDataset(items_of(table, roles, options), truth, labels, groups=groups, layout=layout)


def expected_columns(options: Options) -> list[str]:
    """The column names that the caller's choices suggest."""
    named = [options.id, options.image, options.group, options.label_column, *options.texts]
    return [name for name in named if name] or ["id", "text"]


def choose_labels(table: Table, spec: LabelSpec, options: Options) -> tuple[Labels, Options, bool]:
    """The labels, the options with their column filled in, and whether the labels were gathered from that column."""
    column = options.label_column
    alone = spec[0] if isinstance(spec, list | tuple) and len(spec) == 1 else spec
    found = table.find(alone) if isinstance(alone, str) and not column and not names_a_file(alone) else None
    if found and (options.single or _mostly_names(table, found)):
        column, spec = found, None
    if spec is None and not column:
        spec, column = _likely_labels(table, options.single)
    if spec is not None:
        labels = read_labels(spec, list(table.frame.columns), options.encoding)
        if options.single and not labels.single:
            plain = labels.to_json()
            labels = Labels(plain["names"], plain["parents"], plain["exclusive"], single=True)
        return labels, options, False
    column = table.column(str(column))
    return labels_listed(table, column, None, options), replace(options, label_column=column), True


def _mostly_names(table: Table, column: str) -> bool:
    """Whether a column lists names, and is not one label's yes and no with a slip in it."""
    words = words_of(table.frame[column]).dropna()
    return bool(2 * words.isin(YES_NO).sum() < len(words))


def _likely_labels(table: Table, single: bool) -> tuple[list[str] | None, str | None]:
    """Either the yes/no columns, if they all stand at one end, or a column with a name such as `labels`."""
    names = list(table.frame.columns)
    if exported := [name for name in names if SOURCE.format(name) in names and is_exported(table, SOURCE.format(name))]:
        return exported, None
    yes_no = [name for name in names if is_yes_no(table.frame[name])]
    at_an_end = bool(yes_no) and yes_no in (names[: len(yes_no)], names[-len(yes_no) :])
    usual = next(
        filter(None, map(table.find, LIST_NAMES if at_an_end and not single else LIST_NAMES + CLASS_NAMES)), None
    )
    if usual and (single or usual not in yes_no):
        return None, usual
    if at_an_end and not (single and len(yes_no) == 1):
        return yes_no, None
    if single:
        return None, yes_no[0] if at_an_end else names[-1]
    hint = f"These columns hold yes or no: {', '.join(yes_no[:20])}. " if yes_no else ""
    raise FewaskError(
        f"Nothing in {table.path} says what the labels are. {hint}Name them with --labels a,b,c. If the file holds "
        "answers, give its yes/no columns as a,b,c or first:last, or the one column that lists each row's labels."
    )
