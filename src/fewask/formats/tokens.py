"""Lines of numbers, split and converted in bulk: what the ARFF and LIBSVM readers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fewask.core.arrays import Array, blocks
from fewask.core.errors import FewaskError
from fewask.formats.text import shown


@dataclass(frozen=True)
class Tokens:
    """Pieces of a file's text, each with the number of its line."""

    text: pa.Array
    lines: Array
    path: Path

    @classmethod
    def of_lines(cls, lines: list[str], path: Path, first: int = 1) -> "Tokens":
        """Whole lines, trimmed."""
        text = pc.ascii_trim_whitespace(pa.array(lines, pa.large_string()))
        return cls(text, np.arange(first, first + len(lines), dtype=np.int32), path)

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, position: int, problem: str) -> FewaskError:
        """The error for one token, with its line."""
        return FewaskError(f"{self.path}, line {self.lines[position]}: {problem}")

    def with_text(self, text: pa.Array) -> "Tokens":
        """Other text at the same places."""
        return Tokens(text, self.lines, self.path)

    def where(self, keep: Array) -> "Tokens":
        """The tokens that the mask keeps."""
        return self if keep.all() else Tokens(self.text.filter(keep), self.lines[keep], self.path)

    def in_blocks(self) -> Iterator["Tokens"]:
        """Runs of tokens that hold a few megabytes of text each."""
        for block in blocks(len(self), self.text.nbytes // max(1, len(self))):
            yield Tokens(self.text[block], self.lines[block], self.path)

    def spread(self, pieces: pa.Array) -> tuple["Tokens", Array]:
        """Each token's list of pieces as tokens of their own, and how many each had."""
        counts = pc.list_value_length(pieces).to_numpy()
        return Tokens(pieces.flatten(), np.repeat(self.lines, counts), self.path), counts

    def pairs(self, pieces: pa.Array, form: str) -> tuple[Array, "Tokens"]:
        """Indices and values, from tokens that were each split in two."""
        if (odd := pc.list_value_length(pieces).to_numpy() != 2).any():
            raise self.error(int(odd.argmax()), f"{shown(self.text[odd.argmax()])} is not of the form {form}.")
        indices = self.with_text(pc.list_element(pieces, 0)).numbers(pa.uint32(), "an index")
        return indices.astype(np.int64), self.with_text(pc.list_element(pieces, 1))

    def numbers(self, kind: pa.DataType, what: str) -> Array:
        """The tokens as numbers. Null is NaN, and a token that is no finite number is an error."""
        try:
            values = pc.cast(self.text, kind).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            bad = self._first_not(kind)
        else:
            if not (infinite := np.isinf(values)).any():
                return values
            bad = int(infinite.argmax())
        raise self.error(bad, f"{shown(self.text[bad])} is not {what}. Correct it.")

    def sparse_rows(self, rows: "Tokens", columns: Array, values: Array, width: int) -> sparse.csr_array:
        """A matrix with a row for each of `rows`, from these tokens' columns and values."""
        starts = np.append(np.searchsorted(self.lines, rows.lines), len(self)).astype(np.int32)
        parts = (values.astype(np.float32), columns.astype(np.int32), starts.copy())
        matrix = sparse.csr_array(parts, shape=(len(rows), width))
        matrix.sum_duplicates()
        if (twice := matrix.indptr != starts).any():
            raise rows.error(int(twice.argmax()) - 1, "an index is given twice. Keep one.")
        return matrix

    def _first_not(self, kind: pa.DataType) -> int:
        low, high = 0, len(self)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                pc.cast(self.text[low:middle], kind)
                low = middle
            except pa.ArrowInvalid:
                high = middle
        return low


def mask(condition: pa.Array) -> Array:
    """An Arrow array of truth values for NumPy, with null as false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
