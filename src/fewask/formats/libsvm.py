"""LIBSVM text files, and the two shapes that extreme classification uses."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.layout import FileDataset, Options, layout_of, listed_truth, with_names
from fewask.formats.text import read_text
from fewask.formats.tokens import Tokens, mask

FEATURES = 100_000_000
"""The highest feature index."""


@dataclass(frozen=True)
class _Parsed:
    """counts: the numbers on the first line, if it has only counts. Row `rows[i]` lists the label `tags[i]`."""

    counts: list[int]
    features: sparse.csr_array
    rows: Array
    tags: Array


def read_libsvm(path: Path, labels: Labels | Path | None, options: Options, like: Dataset | None) -> FileDataset:
    """`labels` names the labels in the order of their numbers, or is the file of the label matrix."""
    parsed = _parse(path, options.encoding)
    count, rows, tags, width = parsed.features.shape[0], parsed.rows, parsed.tags, parsed.counts[2:]
    if len(parsed.counts) == 2:
        twin = labels if isinstance(labels, Path) and not like else _label_matrix_beside(path)
        matrix = _parse(twin, options.encoding)
        if len(matrix.counts) != 2 or matrix.counts[0] != count:
            raise FewaskError(f"{twin} is not the label matrix of {path}: it must begin with `{count} LABELS`.")
        (rows, tags), width = matrix.features.nonzero(), matrix.counts[1:]
    limits.check_limit(f"Labels in {path}", max(width, default=0), limits.LABELS)
    present = np.unique(tags).tolist()
    if width and present and not 0 <= present[0] <= present[-1] < width[0]:
        raise FewaskError(f"{path} declares {width[0]} labels, numbered from 0, but uses {present[-1]}.")
    numbers: list[int] = list(layout_of(like).get("numbers") or (range(width[0]) if width else present))
    known = like.labels if like else labels if isinstance(labels, Labels) else None
    if known and len(known) != len(numbers):
        numbers = list(range(len(known)))
        if not set(present) <= set(numbers):
            raise FewaskError(f"{path} uses the label {present[-1]}, but only {len(known)} labels are named.")
    numbers += sorted(set(present) - set(numbers))
    known = with_names(known, map(str, numbers[len(known or ()) :]), options.single)
    order = np.argsort(numbers)
    truth = listed_truth(rows, order[np.searchsorted(numbers, tags, sorter=order)], count, known)

    features = parsed.features
    first = layout_of(like).get("first", int(not parsed.counts and features.indices.min(initial=1) > 0))
    features = features[:, first:] if first else features
    if like:
        features.resize(count, like.items.shape[1])
    return FileDataset(features, truth, known, layout={"first": first, "numbers": numbers})


def _label_matrix_beside(path: Path) -> Path:
    """`trn_X_Y.txt` for `trn_X_Xf.txt`, and `NAME_Y.txt` for `NAME_X.txt`."""
    names = (re.sub(r"(?<![a-zA-Z])Xf?(?=[^X]*$)", "Y", path.name), path.name.replace("_ft_", "_lbl_"))
    for twin in map(path.with_name, names):
        if twin != path and twin.is_file():
            return twin
    raise FewaskError(f"{path} holds one matrix, with no labels. Give the label matrix's file with --labels.")


def _parse(path: Path, encoding: str | None) -> _Parsed:
    text = read_text(path, encoding).removesuffix("\n")
    lines = text.split("\n")
    head = re.fullmatch(r"\s*(\d{1,18})\s+(\d{1,18})(?:\s+(\d{1,18}))?\s*", lines[0])
    counts = [int(count) for count in head.groups() if count] if head else []
    rows = Tokens.of_lines(lines[bool(head) :], path, 1 + bool(head))
    if "#" in text:
        rows = rows.where(~mask(pc.starts_with(rows.text, "#")))
        rows = rows.with_text(pc.replace_substring_regex(rows.text, r"\s*#.*", ""))
    filled = mask(pc.not_equal(rows.text, ""))
    rows = rows.where(filled | (np.arange(len(rows)) < counts[0]) if counts else filled)  # a matrix has empty rows
    if not len(rows) or (counts and counts[0] != len(rows)):
        declared = f", but its first line says {counts[0]}" if counts else ""
        raise FewaskError(f"{path} has {len(rows)} rows{declared}. Check that the file is whole.")
    limit = counts[1] if counts else FEATURES
    limits.check_limit(f"Features in {path}", limit, FEATURES)
    parts, lists = zip(*(_block(block, limit) for block in rows.in_blocks()), strict=True)
    features = sparse.vstack(parts, format="csr")
    features.resize(len(rows), counts[1] if counts else features.indices.max(initial=0) + 1)
    tag_lines, tags = np.concatenate(lists, axis=1)
    return _Parsed(counts, features, rows.lines.searchsorted(np.asarray(tag_lines)), tags)


def _block(rows: Tokens, width: int) -> tuple[sparse.csr_array, Array]:
    """These rows' features, and (2, listed labels): each one's line and number."""
    words, _ = rows.spread(pc.ascii_split_whitespace(rows.text))
    pieces = pc.split_pattern(words.text, ":")
    paired = pc.list_value_length(pieces).to_numpy() > 1
    # What follows a pair on its line must be a pair too.
    paired[1:] |= paired[:-1] & (words.lines[1:] == words.lines[:-1])
    pairs, leading = words.where(paired), words.where(~paired)
    columns, values = pairs.pairs(pieces.filter(paired), "`index:value`")
    if (past := columns >= width).any():
        problem = f"the index {columns[past.argmax()]} is past the last, {width - 1}. Correct it."
        raise pairs.error(int(past.argmax()), problem)
    features = pairs.sparse_rows(rows, columns, values.numbers(pa.float32(), "a finite number"), width)
    tags, _ = leading.spread(pc.split_pattern(leading.text, ","))
    tags = tags.where(mask(pc.not_equal(tags.text, "")))
    tags = tags.with_text(pc.replace_substring_regex(tags.text, r"^\+|\.0*$", ""))
    return features, np.stack([tags.lines, tags.numbers(pa.int32(), "a label's number")])
