"""Labelled ARFF files as Mulan, MEKA, Clus and Weka write them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewask.core import limits
from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.errors import FewaskError, unknown_name
from fewask.core.labels import Labels
from fewask.formats.answer_words import YES_NO
from fewask.formats.arff import Arff, Attribute, read_arff
from fewask.formats.label_lists import LabelSpec, read_labels
from fewask.formats.layout import FileDataset, Options, layout_of, listed_truth, with_names
from fewask.formats.mulan_xml import read_mulan_xml
from fewask.formats.text import shown


def read_labelled_arff(path: Path, spec: LabelSpec, options: Options, like: Dataset | None) -> FileDataset:
    """The labels come from `spec`, a hierarchical attribute, Mulan's XML file or MEKA's `-C`, in that order."""
    arff = read_arff(path, options.encoding)
    names = [attribute.name for attribute in arff.attributes]
    position = {name: column for column, name in enumerate(names)}

    def find(name: str) -> int:
        if name not in position:
            raise FewaskError(f"{path}: {unknown_name('attribute', name, names)}")
        return position[name]

    given = like.labels if like else None if spec is None else read_labels(spec, names)
    class_name = options.label_column or layout_of(like).get("class")
    if trees := [item.name for item in arff.attributes if item.kind == "hierarchical"]:
        targets = [find(trees[-1])]
        labels, truth = _clus(arff, targets[0], like.labels if like else None)
    elif class_name:
        targets = [find(class_name)]
        labels, truth = _classes(arff, targets[0], given)
    else:
        labels = given or _declared_labels(arff, options.single)
        targets = [find(name) for name in labels.names]
        if len(targets) == 1 and (options.single or _yes_no(arff.attributes[targets[0]]) is None):
            class_name = labels.names[0]
            labels, truth = _classes(arff, targets[0], None)
        else:
            labels = Labels(labels.names, single=True) if options.single else labels
            truth = _yes_no_columns(arff, targets)
    others = {*targets, *(find(name) for name in (options.id, options.group, *options.ignore) if name)}
    wanted = layout_of(like).get("features") or options.features
    features = [find(name) for name in wanted] if wanted else _informative(arff, others)
    if not features:
        raise FewaskError(f"{path} has no attribute to learn from beside its labels. Check --labels.")
    groups = _column(arff, find(options.group)).astype(str).to_numpy() if options.group else None
    layout = {"features": [names[column] for column in features], "class": class_name}
    return FileDataset(_items(arff, features), truth, labels, groups=groups, layout=layout)


def _declared_labels(arff: Arff, single: bool) -> Labels:
    """Mulan's own XML file outranks `-C`, which Weka's filters leave behind when they move columns."""
    position = {attribute.name: column for column, attribute in enumerate(arff.attributes)}
    beside = [file for file in arff.path.parent.iterdir() if file.suffix.lower() == ".xml"]
    own = [file for file in beside if re.match(rf"{re.escape(file.stem)}[-_. ]", arff.path.name, re.IGNORECASE)]
    if not own and (count := re.search(r"(?:^|[\s:])-C\s+(-?\d{1,9})\b", arff.relation)):
        return read_labels(int(count[1]), list(position))
    if not own and single:
        return Labels([arff.attributes[-1].name])
    if not own and len(beside) != 1:
        raise FewaskError(
            f"Nothing says which attributes of {arff.path} are labels: no Mulan XML file lies beside it, and "
            "its relation has no -C. Name them with --labels, or use --single for a last class attribute."
        )
    listed = read_mulan_xml(max(own or beside, key=lambda file: len(file.stem))).to_json()
    return Labels(sorted(listed["names"], key=lambda name: position.get(name, -1)), listed["parents"])


def _yes_no(attribute: Attribute) -> list[bool] | None:
    words = [value.casefold() for value in attribute.values]
    return [YES_NO[word] for word in words] if all(word in YES_NO for word in words) else None


def _yes_no_columns(arff: Arff, targets: list[int]) -> Array:
    limits.check_label_cells(len(arff.lines), len(targets))
    truth = arff.columns(targets).astype(np.float32, copy=False)
    for label, attribute in enumerate(arff.attributes[column] for column in targets):
        if attribute.values == ("0", "1"):
            continue
        meaning = _yes_no(attribute)
        if meaning is None or attribute.kind not in ("nominal", "numeric"):
            raise FewaskError(
                f"{arff.path}: the target {attribute.name!r} takes {shown(', '.join(attribute.values) or 'text')}, "
                "so this is not multi-label data. Name only yes/no attributes with --labels."
            )
        given = ~np.isnan(truth[:, label])
        if meaning:
            truth[given, label] = np.array(meaning)[truth[given, label].astype(int)]
        elif (bad := given & (truth[:, label] != 0) & (truth[:, label] != 1)).any():
            raise FewaskError(
                f"{arff.path}, line {arff.lines[bad.argmax()]}: the label {attribute.name!r} is "
                f"{truth[bad.argmax(), label]:g}. Code yes as 1, no as 0 and unknown as ?."
            )
    return truth


def _classes(arff: Arff, target: int, known: Labels | None) -> tuple[Labels, Array]:
    column = _column(arff, target)
    classes = pd.Categorical(column.map("{:g}".format, "ignore") if column.dtype.kind == "f" else column)
    labels = with_names(known, classes.categories, single=True)
    rows = np.flatnonzero(classes.codes >= 0)
    positions = np.array([labels.index(name) for name in classes.categories])[classes.codes[rows]]
    truth = listed_truth(rows, positions, len(classes), labels)
    truth[classes.codes < 0] = np.nan
    return labels, truth


def _clus(arff: Arff, target: int, known: Labels | None) -> tuple[Labels, Array]:
    """A tree declares paths `a/b/c`, and rows name paths. A graph declares `parent/child`, and rows name nodes."""
    cells = _column(arff, target)
    listed = cells.dropna().str.split("@").explode().str.strip()
    declared = arff.attributes[target].values
    parents: dict[str, list[str]] = {}
    if all(entry.count("/") == 1 for entry in declared) and not listed.str.contains("/").any():
        for parent, child in (entry.split("/") for entry in declared):
            parents.setdefault(parent, [])
            parents.setdefault(child, []).extend([] if parent == "root" else [parent])
        parents.pop("root", None)
    else:
        for entry in declared:
            parts = entry.split("/")
            for depth in range(len(parts)):
                parents.setdefault("/".join(parts[: depth + 1]), ["/".join(parts[:depth])] if depth else [])
    labels = known or Labels(list(parents), parents)
    listed = listed[~listed.isin({"", "root"} - set(labels.names))]
    positions = pd.Index(labels.names).get_indexer(listed)
    if (bad := positions < 0).any():
        problem = unknown_name("label", listed.iloc[bad.argmax()], labels.names)
        raise FewaskError(f"{arff.path}, line {arff.lines[listed.index[bad.argmax()]]}: {problem}")
    truth = listed_truth(listed.index.to_numpy(), positions, len(cells), labels)
    truth[cells.isna().to_numpy()] = np.nan
    return labels, truth


def _is_number(attribute: Attribute) -> bool:
    return attribute.kind == "numeric" or attribute.values == ("0", "1")


def _informative(arff: Arff, taken: set[int]) -> list[int]:
    """The other columns, without ids: words that differ in every row."""

    def is_id(column: int) -> bool:
        attribute = arff.attributes[column]
        if attribute.kind != "string" and len(attribute.values) < max(20, len(arff.lines)):
            return False
        values = _column(arff, column)
        return values.is_unique and values.str.fullmatch(r"[!-~]+").all()

    return [column for column in range(len(arff.attributes)) if column not in taken and not is_id(column)]


def _column(arff: Arff, column: int) -> pd.Series:
    attribute, cells = arff.attributes[column], arff.columns([column])[:, 0]
    if attribute.kind == "numeric":
        return pd.Series(cells)
    codes = np.nan_to_num(cells, nan=-1).astype(int)
    if attribute.kind == "nominal":
        return pd.Series(pd.Categorical.from_codes(codes, attribute.values))
    return pd.Series(np.array([*arff.strings, None], dtype=object)[codes], dtype="string")


def _items(arff: Arff, features: list[int]) -> Any:
    """An array or a sparse matrix where the columns allow, else a DataFrame; one text column is a list."""
    words = [column for column in features if not _is_number(arff.attributes[column])]
    if not words:
        return arff.cells[:, features]
    if sparse.issparse(arff.cells) and all(arff.attributes[column].kind == "nominal" for column in words):
        numbers = arff.cells[:, [column for column in features if _is_number(arff.attributes[column])]]
        indicators = [pd.get_dummies(_column(arff, column), sparse=True).sparse.to_coo() for column in words]
        return sparse.csr_array(sparse.hstack([numbers, *indicators], dtype=np.float32))
    frame = pd.DataFrame(arff.columns(features), columns=[arff.attributes[column].name for column in features])
    for column in words:
        attribute, values = arff.attributes[column], _column(arff, column)
        if attribute.kind == "string" and len(features) == 1:
            return values.fillna("").tolist()
        if attribute.kind == "date":
            dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
            if (bad := (dates.isna() & values.notna()).to_numpy()).any():
                raise FewaskError(
                    f"{arff.path}, line {arff.lines[bad.argmax()]}: {shown(values[bad.argmax()])} is not a "
                    f"date such as 2024-01-31. Correct it, or leave {attribute.name!r} out with --ignore."
                )
            values = dates
        frame[attribute.name] = values
    return frame
