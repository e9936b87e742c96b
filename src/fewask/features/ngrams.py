"""TF-IDF of character n-grams, which needs no word breaks and forgives typing errors."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array
from fewask.features.runs import runs
from fewask.features.views import View

LONGEST = 4
HASH_BITS = 22
MOST_NGRAMS = 1 << 16
SAMPLE_CHARACTERS = 4_000_000
"""The vocabulary is learned from a sample of about this size."""
HELD_CHARACTERS = 20_000_000
"""Up to this size the pool's matrix is kept. A larger pool's rows are worked out when they are read."""
STEP_CHARACTERS = 100_000
_SPACE, _DENSE_SCRIPTS = ord(" "), 0x2E80
_MIX = np.uint32(0x9E3779B1)


@dataclass(frozen=True)
class Ngrams:
    """A vocabulary of hashed n-grams in rising order, each with its inverse document frequency."""

    hashes: Array
    weights: Array

    @classmethod
    def fit(cls, texts: Sequence[str], seed: int = 0) -> Self:
        order = np.random.default_rng(seed).permutation(len(texts))
        sizes = np.minimum([len(texts[row]) for row in order], STEP_CHARACTERS)
        sample = [_thinned(texts[row]) for row in order[: np.searchsorted(sizes.cumsum(), SAMPLE_CHARACTERS) + 1]]
        seen = np.concatenate([counts.indices for counts in _stepwise(sample)])
        hashes, documents = np.unique(seen, return_counts=True)
        # An n-gram of a single text links it to no other, but in a tiny pool those may be all there is.
        least = 2 if len(sample) >= 100 and (documents > 1).any() else 1
        kept = np.sort(np.argsort(-documents, kind="stable")[: min(MOST_NGRAMS, (documents >= least).sum())])
        return cls(hashes[kept], (np.log((1 + len(sample)) / (1 + documents[kept])) + 1).astype(np.float32))

    def vectors(self, texts: Sequence[str]) -> sparse.csr_array:
        """(texts, n-grams) of (1 + log count) * weight, in rows of length 1, or 0 with no known n-gram."""
        kept = (selected(counts, self._columns, len(self.hashes)) for counts in _stepwise(texts))
        parts = [_tfidf(known, self.weights[known.indices]) for known in kept]
        return sparse.vstack(parts, format="csr")

    def hashed(self, texts: Sequence[str]) -> Iterator[sparse.csr_array]:
        """(texts, hashes), some rows at a time: `vectors` that also hold the n-grams too rare for the vocabulary."""
        return (_tfidf(counts, self.weight_of(counts.indices)) for counts in _stepwise(texts))

    def weight_of(self, hashes: Array) -> Array:
        """A hash that is not in the vocabulary counts as the rarest that is."""
        return np.append(self.weights.max(initial=1), self.weights)[self._columns[hashes]]

    def view(self, texts: Sequence[str]) -> View:
        return View("counts", self.vectors(texts) if sum(map(len, texts)) <= HELD_CHARACTERS else _Rows(self, texts))

    @cached_property
    def _columns(self) -> Array:
        return column_table(self.hashes)


@dataclass(frozen=True)
class _Rows:
    """The matrix of many texts, worked out only for the rows that are read."""

    ngrams: Ngrams
    texts: Sequence[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.texts), len(self.ngrams.hashes)

    def __getitem__(self, rows: Array | slice) -> sparse.csr_array:
        return self.ngrams.vectors(texts_at(self.texts, rows))


def texts_at(texts: Sequence[str], rows: Array | slice) -> Sequence[str]:
    return texts[rows] if isinstance(rows, slice) else [texts[row] for row in rows]


def hashed_counts(texts: Sequence[str]) -> sparse.csr_array:
    """(texts, hashes) counts of the runs of 2 to 4 characters within words, each with a space on either side.

    In Chinese, Japanese, Korean and emoji one character carries a meaning, so there the runs are of 1 and 2.
    """
    folded = [f" {' '.join(unicodedata.normalize('NFKC', text).casefold().split())} " for text in texts]
    points = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), "<u4")
    owners = np.repeat(np.arange(len(texts), dtype=np.int64) << HASH_BITS, [len(text) for text in folded])
    letter, dense = points != _SPACE, points >= _DENSE_SCRIPTS
    state, cells, within = np.zeros(len(points), np.uint32), [], ~dense
    for size in range(1, LONGEST + 1):
        count = max(0, len(points) - size + 1)
        state = (state[:count] + points[size - 1 :]) * _MIX
        state ^= state >> 15
        within = within[:count] & ~dense[size - 1 :] & (letter[size - 2 : size - 2 + count] if size > 2 else True)
        if size == 2:
            kept = (within & (letter[:-1] | letter[1:])) | (dense[:-1] & dense[1:])
        else:
            kept = dense if size == 1 else within
        cells.append((owners[:count] | (state * _MIX) >> (32 - HASH_BITS))[kept])
    found, counts = np.unique(np.concatenate(cells), return_counts=True)
    starts = np.searchsorted(found, np.arange(len(texts) + 1) << HASH_BITS).astype(np.int32)
    hashes = (found & (1 << HASH_BITS) - 1).astype(np.int32)
    return sparse.csr_array((counts.astype(np.float32), hashes, starts), shape=(len(texts), 1 << HASH_BITS))


def column_table(hashes: Array) -> Array:
    """By hash: its place among these, counted from 1, or 0 if it has none."""
    table = np.zeros(1 << HASH_BITS, np.int32)
    table[hashes] = np.arange(1, len(hashes) + 1)
    return table


def selected(hashed: sparse.csr_array, table: Array, width: int) -> sparse.csr_array:
    """The `width` columns of a `column_table`, in a time that depends only on the stored values."""
    columns = table[hashed.indices]
    known = np.flatnonzero(columns)
    starts = np.searchsorted(known, hashed.indptr).astype(np.int32)
    return sparse.csr_array((hashed.data[known], columns[known] - 1, starts), (hashed.shape[0], width))


def _tfidf(counts: sparse.csr_array, weights: Array) -> sparse.csr_array:
    """In place. `weights` has one number for each stored count."""
    values = (1 + np.log(counts.data)) * weights
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    counts.data = values / np.sqrt(np.bincount(rows, values**2)).astype(np.float32)[rows]
    return counts


def _stepwise(texts: Sequence[str]) -> Iterator[sparse.csr_array]:
    return (hashed_counts(texts[run]) for run in runs(texts, STEP_CHARACTERS))


def _thinned(text: str) -> str:
    """A very long text's words, thinned evenly, so that a few such texts do not fill the sample."""
    return (
        text
        if len(text) <= STEP_CHARACTERS
        else " ".join(text[start : start + 1000] for start in range(0, len(text), 1000 * len(text) // STEP_CHARACTERS))
    )
