"""Labelled files of any format, as a `Dataset`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fewask.core import limits
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.suffixes import IMAGE_SUFFIXES, TABLE_SUFFIXES
from fewask.formats.arff_labels import read_labelled_arff
from fewask.formats.label_lists import LabelSpec, names_a_file, read_labels
from fewask.formats.labelled_tables import read_labelled_table
from fewask.formats.layout import Options
from fewask.formats.libsvm import read_libsvm
from fewask.formats.matlab import read_matlab
from fewask.formats.tables import UNREAD_SUFFIXES
from fewask.formats.text import read_text, suffix_of

_PAIRS = re.compile(r"^[-+\d., \t]{0,2000}?(?<![^ \t\n])\d+:[-+.\d][\d.eE+-]*(?:[ \t]+\d+:|[ \t]*$)", re.MULTILINE)


def read_dataset(path: str | Path, labels: LabelSpec = None, *, like: Dataset | None = None, **options: Any) -> Dataset:
    """Read a fully or partly labelled file: ARFF, MATLAB, LIBSVM or a table.

    labels: a label file, the names, or the column that lists each row's labels; see `read_labels`.
    Without it the file must say. like: the training data whose labels and columns a test file must follow.
    options: the fields of `Options`, such as `text`, `id`, `group`, `single` and `empty`.
    A MATLAB file with a training and a test part gives both, joined; `read_split` keeps them apart.
    """
    first, *rest = _parts(Path(path), labels, Options(**options), like)
    if rest:
        first = replace(first, items=_stacked(first.items, rest[0].items), truth=np.r_[first.truth, rest[0].truth])
    if like and len(first.labels) > len(like.labels):
        raise FewaskError(
            f"{path} has the label {first.labels.names[-1]!r}, which the training data lacks. "
            "Name all labels with `labels`, or read both files with `read_split`."
        )
    return first


def read_split(
    path: str | Path, test: str | Path | None = None, labels: LabelSpec = None, **options: Any
) -> tuple[Dataset, Dataset | None]:
    """A training part and its test part, with the same labels and columns. Arguments as for `read_dataset`.

    The test part comes from the file `test`, or else from a MATLAB file that holds both; else it is None.
    """
    chosen = Options(**options)
    train, *rest = _parts(Path(path), labels, chosen, None)
    if test is None:
        return train, rest[0] if rest else None
    held = _parts(Path(test), labels, chosen, train)[-1]
    if extra := len(held.labels) - len(train.labels):  # labels that only test rows list
        limits.check_label_cells(len(train), len(held.labels))
        unlisted = np.where(np.isnan(train.truth).any(axis=1, keepdims=True), np.nan, np.zeros(extra, np.float32))
        train = replace(train, truth=np.c_[train.truth, unlisted], labels=held.labels)
    return train, held


def _stacked(first: Any, second: Any) -> Any:
    return sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.r_[first, second]


def is_research_file(path: Path, options: Options) -> bool:
    """Whether the file is ARFF, MATLAB or LIBSVM, and not a table."""
    suffix = suffix_of(path)
    return suffix in (".arff", ".mat", ".svm", ".libsvm") or (
        suffix not in (*TABLE_SUFFIXES, *IMAGE_SUFFIXES, *UNREAD_SUFFIXES) and _has_pairs(path, options)
    )


def _parts(path: Path, labels: LabelSpec, options: Options, like: Dataset | None) -> list[Dataset]:
    suffix = suffix_of(path)
    parts: list[Dataset]
    if suffix == ".arff":
        parts = [read_labelled_arff(path, labels, options, like)]
    elif suffix == ".mat":
        named = like.labels if like else None if labels is None else read_labels(labels)
        parts = [*read_matlab(path, named, options.single)]
    elif is_research_file(path, options):
        is_file = isinstance(labels, Path) or (isinstance(labels, str) and names_a_file(labels))
        if is_file and _has_pairs(Path(str(labels)), options):
            parts = [read_libsvm(path, Path(str(labels)), options, like)]
        else:
            parts = [read_libsvm(path, None if labels is None else read_labels(labels), options, like)]
    else:
        parts = [read_labelled_table(path, labels, options, like)]
    widths = [getattr(data.items, "shape", (0, 1))[1] for data in (parts[0], like or parts[0])]
    if widths[0] != widths[1]:
        raise FewaskError(f"{path} has {widths[0]} features, but the training data has {widths[1]}.")
    name = re.sub(r"[-_.]?train(valid)?$", "", path.name.removesuffix(path.suffix).removesuffix(suffix), flags=re.I)
    return [replace(part, name=name or path.resolve().parent.name) for part in parts]


def _has_pairs(path: Path, options: Options) -> bool:
    """Whether the file's first lines hold LIBSVM's `index:value` pairs."""
    return path.is_file() and _PAIRS.search(read_text(path, options.encoding)[:100_000]) is not None
