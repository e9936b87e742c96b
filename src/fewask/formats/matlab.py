"""MATLAB files as multi-label papers publish them."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.layout import FileDataset
from fewask.formats.text import read_bytes

_FEATURES = ("data", "dataset", "x", "features")
_LABELS = ("target", "targets", "class", "y", "labels", "label")
_COMPRESSED = 15
"""The type of an element that holds one variable, packed with zlib."""


def read_matlab(path: Path, labels: Labels | None, single: bool) -> list[FileDataset]:
    """The file's data: one part, or the training part and then the test part."""
    features, targets = zip(*(_by_rows(*pair, path) for pair in _matrices(path)), strict=True)
    if len({(items.shape[1], target.shape[1]) for items, target in zip(features, targets, strict=True)}) > 1:
        raise FewaskError(f"The training and test parts of {path} differ in their features or labels.")
    limits.check_label_cells(sum(target.shape[0] for target in targets), targets[0].shape[1])
    dense = [target.astype(np.float32).toarray() if sparse.issparse(target) else target for target in targets]
    truth, classes = _truth(np.concatenate(dense, dtype=np.float32), path, single)
    names = classes or [str(number) for number in range(1, truth.shape[1] + 1)]
    labels = labels or Labels(names, single=single or bool(classes))
    if len(labels) != truth.shape[1]:
        raise FewaskError(f"{path} has {truth.shape[1]} labels, but {len(labels)} are named. Name each once.")
    parts = np.split(truth, [len(dense[0])])
    return [FileDataset(items, part, labels) for items, part in zip(features, parts, strict=False)]


def _matrices(path: Path) -> list[tuple[Any, Any]]:
    """Each part's features and labels. They are measured before they are loaded, and no other variable is loaded."""
    content, packed = read_bytes(path), path.stat().st_size
    with _reading(path):
        for size in _unpacked_so_far(content):
            limits.check_expansion(path, packed, size)
        pairs = _paired([name for name, *_ in whosmat(io.BytesIO(content))], path)
        variables = loadmat(io.BytesIO(content), variable_names=[name for pair in pairs for name in pair])
    # Small whole numbers are stored in a byte each, and grow as floats.
    limits.check_expansion(path, packed, sum(4 * variables[name].size for name, _ in pairs))
    return [(variables[features], variables[target]) for features, target in pairs]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FewaskError:
        raise
    except Exception as error:  # SciPy raises many kinds, by where a file is damaged
        raise FewaskError(f"Cannot read {path} ({error}). Save it from MATLAB with `save -v7`.") from None


def _unpacked_so_far(content: bytes) -> Iterator[int]:
    """The growing size of the compressed variables, which SciPy does not tell. None of it is kept.

    After a header of 128 bytes, each variable is an element that begins with its type and its length.
    """
    if matfile_version(io.BytesIO(content))[0] != 1:
        return
    tag, start, size = struct.Struct("<II" if content[126:128] == b"IM" else ">II"), 128, 0
    while start + tag.size <= len(content):
        kind, length = tag.unpack_from(content, start)
        body, start = memoryview(content)[start + tag.size :][:length], start + tag.size + length
        stream = zlib.decompressobj()
        for at in range(0, len(body) if kind == _COMPRESSED else 0, 1 << 14):
            size += len(stream.decompress(body[at : at + (1 << 14)]))
            yield size


def _paired(held: list[str], path: Path) -> list[tuple[str, str]]:
    """The names of each part's features and labels."""
    spelled = {name.lower(): name for name in held}

    def find(names: tuple[str, ...], part: str) -> str:
        forms = [form for name in names for form in (f"{part}_{name}", f"{name}_{part}")] if part else names
        return next((spelled[form] for form in forms if form in spelled), "")

    train, test, whole = ((find(_FEATURES, part), find(_LABELS, part)) for part in ("train", "test", ""))
    # The whole set holds the rows of either part, so it never stands in for the other part.
    pairs = [train, test] if all(train + test) else [pair for pair in (whole, train, test) if all(pair)][:1]
    if not pairs:
        raise FewaskError(
            f"{path} holds {', '.join(held) or 'nothing'}. Name the features data, dataset or train_data, "
            "and the labels target, class or train_target."
        )
    return pairs


def _by_rows(features: Any, target: Any, path: Path) -> tuple[Any, Any]:
    """Both matrices with a row an item. A square label matrix is labels x rows, as is the custom."""
    if any(matrix.ndim != 2 or matrix.dtype.kind not in "biuf" for matrix in (features, target)):
        raise FewaskError(f"The features and labels in {path} must be plain matrices of numbers, not cells.")
    if features.shape[0] not in target.shape:
        features = features.T
    if features.shape[0] not in target.shape:
        raise FewaskError(
            f"In {path} the features are {features.T.shape} and the labels {target.shape}: "
            "they share no number of rows. Check that they belong together."
        )
    rows = sparse.csr_array(features, dtype=np.float32) if sparse.issparse(features) else None
    items = np.ascontiguousarray(features, dtype=np.float64) if rows is None else rows
    return items, target.T if target.shape[1] == features.shape[0] else target


def _truth(target: Array, path: Path, single: bool) -> tuple[Array, list[str]]:
    """1, 0 and NaN from the file's coding; and the class names, if the target is one column of classes."""
    values = np.unique(target[~np.isnan(target)])
    yes_no = set(values.tolist()) <= {-1, 0, 1}
    if target.shape[1] == 1 and (single or not yes_no):
        limits.check_label_cells(len(target), len(values))
        return np.where(np.isnan(target), np.float32(np.nan), target == values), [f"{value:g}" for value in values]
    if not yes_no:
        raise FewaskError(
            f"The labels in {path} take the value {np.setdiff1d(values, [-1, 0, 1])[0]:g}. "
            "Code them as 0/1, as -1/+1, or as -1/0/+1 with 0 for unknown."
        )
    return (np.where(target == 0, np.nan, target.clip(0)) if -1 in values else target), []
