"""Labels that a table already holds: as yes/no columns, as one column of names, or as fewask exported them."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.answer_words import MISSING, SKIP, YES_NO
from fewask.formats.layout import Options, listed_truth, with_names
from fewask.formats.table import Table, as_text, as_texts, holds_lists, name_key
from fewask.formats.text import shown

LIST_NAMES = ("labels", "label", "tags", "tag", "cats", "标签")
"""Usual names of a column that lists each row's labels."""
CLASS_NAMES = ("classes", "class", "categories", "category", "target", "y")
"""Names that such a column may have, but that other columns have too."""
NONE_APPLY = "none"
"""In such a column, this says that no label applies. An empty cell says nothing."""
SOURCE, PROBABILITY, SUMMARY = "{}_source", "{}_probability", "fewask_labels"
"""The columns that an export adds beside each label's own."""
ANSWERED, IMPLIED, PREDICTED = "answered", "implied", "predicted"
_SEPARATORS = r"\s*[,;|#\n，；、]\s*"


class LabelFinder:
    """Finds a label by its name or path, as people retype it."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self._exact = {name: position for position, name in enumerate(labels.names)}
        self._loose: dict[str, int | None] = {}
        for position, name in enumerate(labels.names):
            for key in {name_key(name), name_key(labels.path(position))}:
                self._loose[key] = None if key in self._loose else position
        leaves = pd.Series([name_key(name.rpartition("/")[2]) for name in labels.names]).drop_duplicates(keep=False)
        self._loose = dict(zip(leaves, leaves.index, strict=True)) | self._loose

    def find(self, name: str) -> int | None:
        """The label's position, or None."""
        if name in self._exact:
            return self._exact[name]
        return self._loose.get(name_key(re.sub(r"\s+>\s+|\s+/\s+", "/", name)), self._loose.get(name_key(name)))

    def position(self, name: str) -> int:
        """As `find`, for a label that must be there."""
        found = self.find(name)
        return self.labels.index(name) if found is None else found


@dataclass(frozen=True)
class LabelColumns:
    """Where a table holds labels.

    yes_no: a label's position to its column. listing: the column of names. exported: columns that an export added.
    """

    yes_no: Mapping[int, str] = field(default_factory=dict)
    listing: str | None = None
    exported: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        """All of these columns."""
        return [*self.yes_no.values(), *([self.listing] if self.listing else []), *self.exported]


def find_label_columns(table: Table, labels: Labels, options: Options) -> LabelColumns:
    """The columns named as labels, and the one that lists labels: by its name, or by what it holds."""
    finder = LabelFinder(labels)
    chosen = [options.id or "id", options.image, options.group, options.label_column, *options.texts]
    taken = {table.find(name) for name in chosen if name}
    free = [name for name in table.frame.columns if name not in taken]
    by_fit = sorted(free, key=lambda name: name in labels.names)  # an exact name wins
    found = {label: name for name in by_fit if (label := finder.find(name)) is not None}
    ignored = set(map(table.find, options.ignore))
    exported = tuple(name for name in free if name not in ignored and is_exported(table, name))
    yes_no = {label: name for label, name in sorted(found.items()) if name not in ignored}
    if options.label_column:
        return LabelColumns(yes_no, table.column(options.label_column), exported)
    rest = [name for name in free if name not in {*found.values(), *exported, *ignored}]
    shares = {name: _share_of_labels(table.frame[name], finder) for name in rest}
    needed = dict.fromkeys(LIST_NAMES, 0.0) | dict.fromkeys(CLASS_NAMES, 0.5)
    listing = [name for name in rest if shares[name] > needed.get(name_key(name), 0.8)]
    return LabelColumns(yes_no, max(listing, key=shares.__getitem__, default=None), exported)


def is_exported(table: Table, name: str) -> bool:
    """Whether an export added this column beside the labels' own."""
    stem, _, ending = name.rpartition("_")
    if name == SUMMARY or (ending == "probability" and (stem in table.frame or SOURCE.format(stem) in table.frame)):
        return True
    return ending == "source" and bool(table.texts(name).str.lower().isin([ANSWERED, IMPLIED, PREDICTED]).any())


def is_yes_no(column: pd.Series) -> bool:
    """Whether a column holds some yes or no, and nothing else."""
    allowed = YES_NO.keys() | MISSING
    if not _words(column.array[:5]) <= allowed or holds_lists(column):
        return False
    words = _words(column.unique())
    return words <= allowed and bool(words - MISSING)


def _words(cells: Iterable[object]) -> set[str]:
    return {as_text(cell).strip().casefold() for cell in cells}


def _share_of_labels(column: pd.Series, finder: LabelFinder) -> float:
    """How much of what the column holds is label names. Numbers never count: any count would look like them."""
    if column.dtype.kind != "O":
        return 0.0
    cells = column.dropna() if column.hasnans else column
    sample = cells.array[:: max(1, len(cells) // 40)].tolist()
    if not any(char.isalpha() for word in _words(sample) - MISSING for char in word):
        return 0.0
    names = [name for cell in sample for name in (listed_names(as_text(cell)[:2000], finder) or ())[:20]]
    return sum(not name.isdecimal() and finder.find(name) is not None for name in names) / max(1, len(names))


def listed_names(cell: str, finder: LabelFinder | None = None) -> list[str] | None:
    """The names in a cell such as `a; b`, `a,b` or `["a", "b"]`. None if the cell is empty."""
    cell = cell.strip()
    if finder and finder.find(cell) is not None:
        return [cell]
    if cell.casefold() in (NONE_APPLY, f"({NONE_APPLY})"):
        return []
    if cell.casefold() in MISSING:
        return None
    if cell[0] + cell[-1] in ("[]", "()", "{}"):
        try:
            return [as_text(name).strip() for name in ast.literal_eval(re.sub(r"'\s+'", "', '", cell))]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = cell[1:-1]
    if finder:  # a name may itself hold a separator, so try each alone first
        for separator in (*";|#,\n", _SEPARATORS, r"[\s,;|]+"):
            names = [name.strip() for name in re.split(separator.replace("|", r"\|"), cell) if name.strip()]
            if all(finder.find(name) is not None for name in names):
                return names
    return [name for name in re.split(_SEPARATORS, cell) if name]


def labels_listed(table: Table, column: str, known: Labels | None, options: Options) -> Labels:
    """`known`, then the other names in a column, sorted. Names that differ only in letter case are one."""
    finder = LabelFinder(known) if known else None
    counts = table.texts(column).value_counts()
    spellings: dict[str, str] = {}
    for cell in counts.index:
        for name in _names(cell, finder, options.single) or ():
            if not finder or finder.find(name) is None:
                spellings.setdefault(name_key(name), name)
    names = sorted(spellings.values(), key=lambda name: (len(name) * name.isdecimal(), name))
    if not names and not known:
        raise FewaskError(f"The column {column!r} of {table.path} is empty. Name the labels with --labels.")
    return with_names(known, names, options.single)


def _names(cell: str, finder: LabelFinder | None, single: bool) -> list[str] | None:
    if single and not cell.startswith("["):
        return None if cell.strip().casefold() in MISSING - {NONE_APPLY} else [cell.strip()]
    return listed_names(cell, finder)


def read_truth(table: Table, labels: Labels, columns: LabelColumns, options: Options) -> Array:
    """(rows, labels) of 1, 0 and NaN. Of an export only the answered cells count: no prediction comes back in."""
    limits.check_label_cells(len(table), len(labels))
    truth = np.full((len(table), len(labels)), np.nan, dtype=np.float32)
    if columns.listing and not (columns.exported and columns.yes_no):
        truth = _listed_truth(table, columns.listing, labels, options)
    for label, name in columns.yes_no.items():
        values = _yes_no_truth(table, name, options)
        if source := table.find(SOURCE.format(name)):
            if source in columns.exported:
                values[(table.texts(source).str.strip().str.lower() != ANSWERED).to_numpy(bool)] = np.nan
        elif columns.exported:
            raise FewaskError(
                f"{table.path} is an export that lacks the column {SOURCE.format(name)!r}, so its answers "
                "cannot be told from its predictions. Use the export with all of its columns."
            )
        truth[:, label] = np.where(np.isnan(values), truth[:, label], values)
    yes, no = labels.settle(truth == 1, truth == 0)
    if (clash := np.argwhere(yes & no)).size:
        problem = f"{labels.names[clash[0, 1]]!r} is both yes and no, through the taxonomy or an exclusive group"
        raise table.error(clash[0, 0], f"{problem}. Correct that row.")
    return truth


def _yes_no_truth(table: Table, name: str, options: Options) -> Array:
    column = table.frame[name]
    codes, cells = pd.factorize(as_texts(column) if column.dtype == object else column)
    meanings = []
    for code, cell in enumerate([*map(as_text, cells), ""]):
        word = cell.strip().casefold()
        if word not in YES_NO and word not in MISSING | SKIP:
            raise table.error(
                int((codes == code).argmax()),
                f"the label column {name!r} holds {shown(cell)}. Write yes, no, 1 or 0, or leave it empty "
                "for unknown. If the column does not hold that label, name it with --ignore or --label-column.",
            )
        meanings.append(0 if not word and options.empty == "no" else YES_NO.get(word, np.nan))
    return np.array(meanings, dtype=np.float32)[codes]


def _listed_truth(table: Table, column: str, labels: Labels, options: Options) -> Array:
    finder = LabelFinder(labels)
    codes, cells = pd.factorize(table.texts(column))
    rows, positions, unknown = [], [], []
    by_number = bool(options.label_column) and not any(name.isdecimal() for name in labels.names)
    for code, cell in enumerate(cells):
        names = _names(cell, finder, labels.single)
        said_none = names == [] and not (cell.strip() == "[]" and options.empty == "unknown")
        if not names and (labels.single or not (said_none or options.empty == "no")):
            unknown.append(code)
        for name in names or ():
            numbered = by_number and name.isdecimal() and len(name) < 6 and int(name) < len(labels)
            try:
                positions.append(int(name) if numbered else finder.position(name))
            except FewaskError as error:
                mend = f"If the column {column!r} does not hold these labels, use --ignore {column!r}."
                raise table.error(int((codes == code).argmax()), f"{error} {mend}") from None
            rows.append(code)
    truth = listed_truth(np.array(rows, dtype=int), np.array(positions, dtype=int), len(cells), labels)
    if options.partial:
        truth[(truth == 0) & truth.any(axis=1, keepdims=True)] = np.nan
    truth[unknown] = np.nan
    return truth[codes]
