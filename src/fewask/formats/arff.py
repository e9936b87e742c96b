"""ARFF, Weka's table format, with dense or sparse rows. `arff_labels` says which columns are labels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fewask.core.arrays import Array, Matrix
from fewask.core.errors import FewaskError
from fewask.formats.text import read_text, shown
from fewask.formats.tokens import Tokens, mask

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.IGNORECASE)
_PIECE = re.compile(rf"""((?:{_QUOTED}|[^,%])*+)(,|%.*|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "{": "nominal"}
_KINDS |= {kind: kind for kind in ("string", "date", "hierarchical")}


@dataclass(frozen=True)
class Attribute:
    """A declared column. `values` holds what a nominal or hierarchical one declares."""

    name: str
    kind: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Arff:
    """A parsed file.

    cells: (rows, attributes) with NaN for `?`. A nominal cell holds the position of its declared value,
    and any other text holds its position in `strings`. lines: each row's line in the file.
    """

    path: Path
    relation: str
    attributes: list[Attribute]
    cells: Matrix
    strings: list[str]
    lines: Array

    def columns(self, positions: list[int]) -> Array:
        """These columns of `cells`, dense."""
        part = self.cells[:, positions]
        return part.toarray() if isinstance(part, sparse.csr_array) else part


def read_arff(path: Path, encoding: str | None = None) -> Arff:
    """Parse a file. Sparse rows stay sparse."""
    lines = read_text(path, encoding).split("\n")
    relation, attributes, start = _header(lines, path)
    rows = Tokens.of_lines(lines[start:], path, start + 1)
    rows = rows.where(~mask(pc.or_(pc.equal(rows.text, ""), pc.starts_with(rows.text, "%"))))
    if not len(rows):
        raise FewaskError(f"{path} has no rows after @data.")
    coder = _Coder(attributes)
    cells: Matrix
    if (braced := mask(pc.starts_with(rows.text, "{"))).any():
        parts = [_sparse(block, coder) for block in rows.where(braced).in_blocks()]
        parts += [sparse.csr_array(_dense(block, coder)) for block in rows.where(~braced).in_blocks()]
        cells = sparse.vstack(parts, format="csr", dtype=np.float32)
        if not braced.all():
            cells = cells[np.argsort(np.argsort(~braced, kind="stable"))]
    else:
        cells = np.concatenate([_dense(block, coder) for block in rows.in_blocks()])
    return Arff(path, relation, attributes, cells, list(coder.strings), rows.lines)


def _header(lines: list[str], path: Path) -> tuple[str, list[Attribute], int]:
    relation = ""
    attributes: dict[str, Attribute] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line[0] == "%":
            continue
        if found := _ATTRIBUTE.match(line):
            name, kind = _unquoted(found[1]), _KINDS.get(found[2].lower())
            if kind is None or name in attributes:
                problem = "is declared twice" if kind else f"has the type {found[2]!r}, which is not read"
                raise FewaskError(f"{path}, line {number}: the attribute {name!r} {problem}. Remove it.")
            attributes[name] = Attribute(name, kind, _declared(kind, found[3]))
        elif line[:9].lower() == "@relation":
            relation = _unquoted(line[9:].strip())
        elif line[:5].lower() == "@data" and attributes:
            return relation, list(attributes.values()), number
        else:
            raise FewaskError(
                f"{path}, line {number}: {shown(line)} is no part of an ARFF header, "
                "which has @relation, then `@attribute NAME TYPE` lines, then @data."
            )
    raise FewaskError(f"{path} has no @data line. It is cut short, or it is not an ARFF file.")


def _declared(kind: str, rest: str) -> tuple[str, ...]:
    if rest == "0,1}":
        return ("0", "1")
    if kind not in ("nominal", "hierarchical"):
        return ()
    listed = ",".join(_pieces(rest)).rstrip().removesuffix("}")
    return tuple(dict.fromkeys(_unquoted(piece.strip()) for piece in _pieces(listed)))


def _pieces(line: str) -> list[str]:
    """The parts between commas, up to a comment. Commas and per cent signs in quotes are text."""
    pieces = []
    for found in _PIECE.finditer(line):
        pieces.append(found[1])
        if found[2] != ",":
            break
    return pieces


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])


def _split(rows: Tokens) -> tuple[Tokens, Array]:
    """The trimmed parts between each row's commas, and how many each row has."""
    raw = np.frombuffer(rows.text.buffers()[2] or b"", np.uint8)
    offsets = np.frombuffer(rows.text.buffers()[1], np.int64)[rows.text.offset :]
    raw = raw[offsets[0] : offsets[len(rows)]]
    if ((raw >= ord('"')) & (raw <= ord("'"))).any():  # quotes or a comment need the slow, full grammar
        pieces = pa.array(map(_pieces, rows.text.to_pylist()), pa.list_(pa.large_string()))
    else:
        pieces = pc.split_pattern(rows.text, ",")
    tokens, counts = rows.spread(pieces)
    spaced = (raw <= ord(" ")).any()
    return tokens.with_text(pc.ascii_trim_whitespace(tokens.text)) if spaced else tokens, counts


def _dense(rows: Tokens, coder: "_Coder") -> Array:
    width = len(coder.attributes)
    tokens, counts = _split(rows)
    if (odd := counts != width).any():
        problem = f"{counts[odd.argmax()]} values, but {width} attributes are declared. Correct the line."
        raise rows.error(int(odd.argmax()), problem)
    return coder.code(tokens, np.tile(np.arange(width, dtype=np.int32), len(rows))).reshape(-1, width)


def _sparse(rows: Tokens, coder: "_Coder") -> sparse.csr_array:
    width = len(coder.attributes)
    if not (closed := mask(pc.ends_with(rows.text, "}"))).all():
        rows = rows.with_text(
            pa.array([",".join(_pieces(row)).rstrip() for row in rows.text.to_pylist()], pa.large_string())
        )
        if not (closed := mask(pc.ends_with(rows.text, "}"))).all():
            raise rows.error(int(closed.argmin()), "this sparse row does not end with }. Correct the line.")
    tokens, _ = _split(rows.with_text(pc.ascii_trim(rows.text, "{}")))
    tokens = tokens.where(mask(pc.not_equal(tokens.text, "")))
    columns, values = tokens.pairs(pc.ascii_split_whitespace(tokens.text, max_splits=1), "`index value`")
    if (past := columns >= width).any():
        problem = f"the index {columns[past.argmax()]} is past the last attribute, {width - 1}. Correct it."
        raise tokens.error(int(past.argmax()), problem)
    return values.sparse_rows(rows, columns, coder.code(values, columns), width)


class _Coder:
    """Turns the text of cells into numbers, by each column's declared type."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes
        self.strings: dict[str, int] = {"": 0}  # what a sparse row leaves out
        self._numeric = np.array([attribute.kind == "numeric" for attribute in attributes])
        # Columns declared alike share a lookup, so that thousands of {0,1} columns cost as much as one.
        declared = [item.values if item.kind == "nominal" else None for item in attributes]
        types = {values: position for position, values in enumerate(dict.fromkeys(declared))}
        self._type = np.array([types[values] for values in declared])
        self._codes = [values and {value: code for code, value in enumerate(values)} for values in types]

    def code(self, tokens: Tokens, columns: Array) -> Array:
        cells = np.full(len(tokens), np.nan)
        given = ~mask(pc.equal(tokens.text, "?"))
        numeric = self._numeric[columns]
        numbers, words = given & numeric, given & ~numeric
        cells[numbers] = tokens.where(numbers).numbers(pa.float64(), "a finite number")
        if words.any():
            cells[words] = self._words(tokens.where(words), columns[words])
        return cells

    def _words(self, tokens: Tokens, columns: Array) -> Array:
        encoded = tokens.text.dictionary_encode()
        words = [_unquoted(word) for word in encoded.dictionary.to_pylist()]
        pairs = pa.array(self._type[columns] * len(words) + encoded.indices.to_numpy()).dictionary_encode()
        codes = []
        for pair in pairs.dictionary.to_pylist():
            declared, word = self._codes[pair // len(words)], words[pair % len(words)]
            codes.append(declared.get(word, -1) if declared else self.strings.setdefault(word, len(self.strings)))
        cells = np.array(codes)[pairs.indices.to_numpy()]
        if cells[bad := int(cells.argmin())] < 0:
            attribute = self.attributes[columns[bad]]
            raise tokens.error(
                bad,
                f"{shown(tokens.text[bad])} is not a declared value of {attribute.name!r}. "
                f"Use one of {shown(', '.join(attribute.values))}, or ? for unknown.",
            )
        return cells
