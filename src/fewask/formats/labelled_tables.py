"""A table with labels in it, as a `Dataset`."""

from dataclasses import replace
from pathlib import Path

from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.label_cells import (
    LIST_NAMES,
    find_label_columns,
    is_yes_no,
    labels_listed,
    read_truth,
)
from fewask.formats.label_lists import LabelSpec, names_a_file, read_labels
from fewask.formats.layout import FileDataset, Options, layout_of
from fewask.formats.roles import assign_roles, items_of
from fewask.formats.table import Table, name_key
from fewask.formats.tables import read_table


def read_labelled_table(path: Path, spec: LabelSpec, options: Options, like: Dataset | None) -> FileDataset:
    """The labels are yes/no columns, or one column of names."""
    table = read_table(path, options, expected_columns(spec, options))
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


def expected_columns(spec: LabelSpec, options: Options) -> list[str]:
    """The column names that the caller's choices suggest."""
    listed = spec.split(",") if isinstance(spec, str) else spec if isinstance(spec, list | tuple) else []
    named = [options.id, options.image, options.group, options.label_column, *options.texts, *listed]
    return [name for name in named if isinstance(name, str)] or ["id", "text"]


def choose_labels(table: Table, spec: LabelSpec, options: Options) -> tuple[Labels, Options, bool]:
    """The labels, the options with their column filled in, and whether the labels were gathered from that column."""
    names = list(table.frame.columns)
    column = options.label_column
    alone = spec[0] if isinstance(spec, list | tuple) and len(spec) == 1 else spec
    if isinstance(alone, str) and not column and not names_a_file(alone) and (found := table.find(alone)):
        if options.single or (table.frame[found].notna().any() and not is_yes_no(table.frame[found])):
            column, spec = found, None
    if spec is not None:
        labels = read_labels(spec, names, options.encoding)
        if options.single and not labels.single:
            labels = Labels(**labels.to_json() | {"single": True})
        return labels, options, False
    if not column:
        yes_no = [name for name in names if is_yes_no(table.frame[name])]
        usual = sorted(
            (name for name in names if name_key(name) in LIST_NAMES), key=lambda name: LIST_NAMES.index(name_key(name))
        )
        at_an_end = bool(yes_no) and yes_no in (names[: len(yes_no)], names[-len(yes_no) :])
        if (
            usual
            and (options.single or usual[0] not in yes_no)
            and (name_key(usual[0]) in LIST_NAMES[:5] or not at_an_end)
        ):
            column = usual[0]
        elif at_an_end:
            return Labels(yes_no, single=options.single), options, False
        elif options.single:
            column = names[-1]
        else:
            hint = f"These columns hold yes or no: {', '.join(yes_no[:20])}. " if yes_no else ""
            raise FewaskError(
                f"Nothing says where the labels of {table.path} are. {hint}Name them with --labels: "
                "a,b,c or first:last for yes/no columns, or the one column that lists each row's labels."
            )
    options = replace(options, label_column=table.column(column))
    return labels_listed(table, table.column(column), None, options), options, True
