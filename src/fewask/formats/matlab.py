"""MATLAB files as multi-label papers publish them."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.layout import FileDataset
from fewask.formats.text import read_bytes

_FEATURES = ("data", "dataset", "x", "features")
_LABELS = ("target", "targets", "class", "y", "labels", "label")


def read_matlab(path: Path, labels: Labels | None, single: bool) -> list[FileDataset]:
    """The file's data: one part, or the training part and then the test part."""
    content = read_bytes(path)
    try:
        variables = {name.lower(): value for name, value in loadmat(io.BytesIO(content)).items()}
    except Exception as error:  # SciPy raises many kinds, by where a file is damaged
        raise FewaskError(f"Cannot read {path} ({error}). Save it from MATLAB with `save -v7`.") from None

    def find(names: tuple[str, ...], part: str) -> Any:
        forms = [form for name in names for form in (f"{part}_{name}", f"{name}_{part}")] if part else names
        return next((variables[form] for form in forms if form in variables), None)

    pairs = [(find(_FEATURES, part), find(_LABELS, part)) for part in ("train", "test", "")]
    pairs = [pair for pair in pairs if pair[0] is not None and pair[1] is not None][:2]
    if not pairs:
        held = ", ".join(name for name in variables if not name.startswith("__"))
        raise FewaskError(
            f"{path} holds {held or 'nothing'}. Name the features data, dataset or train_data, "
            "and the labels target, class or train_target."
        )
    features, targets = zip(*(_by_rows(*pair, path) for pair in pairs), strict=True)
    if len({(items.shape[1], target.shape[1]) for items, target in zip(features, targets, strict=True)}) > 1:
        raise FewaskError(f"The training and test parts of {path} differ in their features or labels.")
    truth, classes = _truth(np.concatenate(targets), path, single)
    names = classes or [str(number) for number in range(1, truth.shape[1] + 1)]
    labels = labels or Labels(names, single=single or bool(classes))
    if len(labels) != truth.shape[1]:
        raise FewaskError(f"{path} has {truth.shape[1]} labels, but {len(labels)} are named. Name each once.")
    parts = np.split(truth, [len(targets[0])])
    return [FileDataset(items, part, labels) for items, part in zip(features, parts, strict=False)]


def _by_rows(features: Any, target: Any, path: Path) -> tuple[Any, Array]:
    """Both matrices with a row an item. A square label matrix is labels x rows, as is the custom."""
    if any(matrix.ndim != 2 or matrix.dtype.kind not in "biuf" for matrix in (features, target)):
        raise FewaskError(f"The features and labels in {path} must be plain matrices of numbers, not cells.")
    target = np.asarray(target.toarray() if sparse.issparse(target) else target, dtype=np.float32)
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
        return np.where(np.isnan(target), np.nan, target == values), [f"{value:g}" for value in values]
    if not yes_no:
        raise FewaskError(
            f"The labels in {path} take the value {np.setdiff1d(values, [-1, 0, 1])[0]:g}. "
            "Code them as 0/1, as -1/+1, or as -1/0/+1 with 0 for unknown."
        )
    return (np.where(target == 0, np.nan, target.clip(0)) if -1 in values else target), []
