"""Lists of labels: in place, as lines of text, as paths, as a table, or as JSON or YAML."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from fewask.core import limits
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.formats.layout import Options
from fewask.formats.mulan_xml import read_mulan_xml
from fewask.formats.table import name_key
from fewask.formats.tables import read_table
from fewask.formats.text import read_text, shown, suffix_of

LabelSpec: TypeAlias = Labels | str | Path | int | Sequence[str] | Mapping[str, Any] | None

_TABLES = (".csv", ".tsv", ".xlsx")
_FILES = (*_TABLES, ".txt", ".md", ".json", ".yaml", ".yml", ".xml")
_NAME = ("name", "label", "tag", "labels", "tags", "text")
_FIELDS = {"description", "parent", "parents", "children"}


def read_labels(spec: LabelSpec, columns: Sequence[str] = (), encoding: str | None = None) -> Labels:
    """Labels from a file, from `"a,b,c"`, from a list or from a mapping.

    Given a table's `columns`, also: `"first:last"`, a pattern such as `"tag_*"`, or a count of
    columns from the start (from the end if negative).
    """
    if isinstance(spec, Labels):
        return spec
    if isinstance(spec, str) and columns and spec not in columns and re.fullmatch(r"-?\d{1,9}", spec):
        spec = int(spec)
    if isinstance(spec, int):
        if not 0 < abs(spec) < len(columns):
            raise FewaskError(f"{abs(spec)} of {len(columns)} columns cannot be the labels. Check the count.")
        return Labels(columns[:spec] if spec > 0 else columns[spec:])
    if isinstance(spec, Path) or (isinstance(spec, str) and spec not in columns and names_a_file(spec)):
        return _from_file(Path(spec), encoding)
    if isinstance(spec, str):
        spec = [spec] if spec in columns else _split(spec)
    if isinstance(spec, Sequence):
        spec = [name for entry in spec for name in _expanded(entry, columns)]
    tree = _Tree(set(columns))
    tree.take(spec)
    return tree.labels()


def names_a_file(spec: str) -> bool:
    """Whether this text is meant as a file's path, and not as names."""
    return os.path.isfile(spec) or ("," not in spec and suffix_of(Path(spec)) in _FILES)  # noqa: PTH113 (Path fails on long names)


def _split(names: str) -> list[str]:
    return [name.strip() for name in re.split("[,，;；、]", names) if name.strip()]


def _expanded(entry: Any, columns: Sequence[str]) -> Sequence[Any]:
    if not isinstance(entry, str) or entry in columns:
        return [entry]
    first, _, last = entry.partition(":")
    if first in columns and last in columns:
        return columns[columns.index(first) : columns.index(last) + 1]
    return ("*" in entry and [column for column in columns if fnmatchcase(column, entry)]) or [entry]


def _from_file(path: Path, encoding: str | None) -> Labels:
    suffix, tree = suffix_of(path), _Tree()
    if suffix == ".xml":
        return read_mulan_xml(path)
    content = _records(path, encoding) if suffix in _TABLES else read_text(path, encoding)
    try:
        if not isinstance(content, str):
            tree.take(content)
        elif suffix == ".json":
            tree.take_document(json.loads(content))
        elif suffix in (".yaml", ".yml"):
            tree.take_document(yaml.load(content, yaml.BaseLoader) or [])  # all text: a label `no` is not False
        else:
            tree.take_lines(content.split("\n"))
        return tree.labels()
    except RecursionError:
        raise FewaskError(f"{path} is nested deeper than {limits.TAXONOMY_DEPTH} levels.") from None
    except FewaskError as error:
        raise FewaskError(f"{path}: {error}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise FewaskError(f"{path} cannot be parsed: {' '.join(str(error).split())}. Correct it.") from None


def _records(path: Path, encoding: str | None) -> list[Any]:
    """A table with the columns name, description and parent; or, with no header, a name and a description."""
    table = read_table(path, Options(encoding=encoding), expect=[*_NAME, *_FIELDS], rows_needed=False)
    if not any(table.find(name) for name in _NAME):
        table = read_table(path, Options(encoding=encoding, header=0))
        if len(table.frame) == 1:
            return table.frame.iloc[0].dropna().tolist()
        keys = dict(zip(("name", "description"), table.frame.columns, strict=False))
    else:
        keys = {key: column for key in (*_NAME, *_FIELDS) if (column := table.find(key))}
    cells = [table.texts(column).str.strip() for column in keys.values()]
    return [dict(zip(keys, row, strict=True)) for row in zip(*cells, strict=True)]


class _Tree:
    """Collects labels as a file lists them. A name in `whole` is never split as a path."""

    def __init__(self, whole: Iterable[str] = ()) -> None:
        self.whole = set(whole)
        self.entries: list[tuple[str, str, int | None, list[str]]] = []  # name, description, under, parents
        self.rules: dict[str, Any] = {}
        self.visited = 0

    def add(self, name: Any, description: Any = "", under: int | None = None, parents: Any = ()) -> int:
        if isinstance(name, bool) or not isinstance(name, str | int) or not str(name).strip():
            raise FewaskError(f"Label {len(self.entries) + 1} has no name. Give each label a name as text.")
        if not isinstance(description, str | int | float | None):
            raise FewaskError(f"The description of {shown(name)} is not text. Write it as one sentence.")
        limits.check_limit("Characters in a label's name", len(str(name)), limits.LABEL_NAME_CHARACTERS)
        above = [str(parent) for parent in (parents if isinstance(parents, list | tuple) else [parents]) if parent]
        self.entries.append((str(name).strip(), str(description or "").strip(), under, above))
        return len(self.entries) - 1

    def take_lines(self, lines: list[str]) -> None:
        """`name` or `name: description` a line, indented under its parent."""
        lines = [line for line in lines if line.strip() and not re.match(r"\s*#(\s|#|$)", line)]
        if len(lines) == 1 and ": " not in lines[0]:
            lines = _split(lines[0])
        limits.check_limit("Labels", len(lines), limits.LABELS)
        stack: list[tuple[int, int]] = []
        for line in lines:
            indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
            while stack and stack[-1][0] >= indent:
                stack.pop()
            name, *description = re.split(r":(?:\s|$)|：|\t", re.sub(r"^[-*•]\s+", "", line.strip()), maxsplit=1)
            stack.append((indent, self.add(name, "".join(description), stack[-1][1] if stack else None)))

    def take_document(self, document: Any) -> None:
        """The labels alone, or under `labels` beside `parents`, `exclusive` and `single`."""
        keys = set(document) if isinstance(document, dict) else set()
        key = next((key for key in ("labels", "names") if key in keys), None)
        if key and keys <= {key, "parents", "exclusive", "single"} and isinstance(document[key], list | dict):
            self.rules, document = document, document[key]
        self.take(document)

    def take(self, node: Any, under: int | None = None) -> None:
        """A name, a list, a record with a name, or a mapping from name to description, children or record."""
        self.visited += 1  # YAML's aliases can make a small file a vast one
        limits.check_limit("Entries in the list of labels", self.visited, 4 * limits.LABELS)
        if isinstance(node, list | tuple):
            for child in node:
                self.take(child, under)
        elif not isinstance(node, Mapping):
            self.add(node, under=under)
        elif (key := next((key for key in _NAME if key in node), None)) and self._is_record(node, key):
            self._take_record(node[key], node, under)
        else:
            self.visited += len(node)
            for name, value in node.items():
                if isinstance(value, Mapping) and value and set(value) <= _FIELDS:
                    self._take_record(name, value, under)
                elif isinstance(value, list | tuple | Mapping):
                    self.take(value, self.add(name, under=under))
                elif isinstance(value, str) and value != name and value in node:
                    self.add(name, under=under, parents=value)
                else:
                    self.add(name, value, under)

    @staticmethod
    def _is_record(node: Mapping[str, Any], key: str) -> bool:
        """Whether this describes one label, and is not a mapping in which one label is called `name`."""
        extras = {"id", "suffix_key", "background_color", "suffixKey", "backgroundColor"}
        return isinstance(node[key], str | int) and (len(node) == 1 or bool(set(node) & (_FIELDS | extras)))

    def _take_record(self, name: Any, record: Mapping[str, Any], under: int | None) -> None:
        entry = self.add(name, record.get("description"), under, record.get("parent") or record.get("parents"))
        self.take(record.get("children") or [], entry)

    def labels(self) -> Labels:
        """A nested name that occurs under several parents is told apart by its path."""
        places: dict[str, set[int | None]] = {}
        for name, _, under, _ in self.entries:
            places.setdefault(name, set()).add(under)
        described: dict[str, str] = {}
        parents: dict[str, list[str]] = {}
        names: list[str] = []
        for name, description, under, above in self.entries:
            if under is not None:
                name = f"{names[under]}/{name}" if len(places[name]) > 1 else name
                above = [names[under], *above]
            elif not above and name not in self.whole and "parents" not in self.rules:
                steps = re.split(r"\s+>\s+|(?<=\S)/(?=\S)", name, maxsplit=limits.TAXONOMY_DEPTH)
                for depth in range(1, len(steps)):
                    parents.setdefault("/".join(steps[:depth]), above)
                    described.setdefault("/".join(steps[:depth]), "")
                    above = ["/".join(steps[:depth])]
                name = "/".join(steps)
            names.append(name)
            described[name] = description or described.get(name, "")
            parents[name] = parents.get(name, []) + above
        spelled = {name_key(name): name for name in described}
        parents = {
            name: [up if up in described else spelled.get(name_key(up), up) for up in above]
            for name, above in parents.items()
        }
        rules = self.rules
        extra, groups = rules.get("parents") or {}, rules.get("exclusive") or None
        if not isinstance(extra, dict) or not all(isinstance(group, list) for group in groups or ()):
            raise FewaskError("`parents` maps a child to its parent, and `exclusive` is a list of lists.")
        return Labels(described, parents | extra, groups, str(rules.get("single")).lower() in ("true", "yes"))
