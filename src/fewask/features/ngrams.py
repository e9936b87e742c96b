"""TF-IDF of character n-grams, which needs no word breaks and forgives typing errors."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array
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
        seen = np.concatenate([hashed_counts(step).indices for step in steps(sample)])
        hashes, documents = np.unique(seen, return_counts=True)
        # An n-gram of a single text links it to no other, but in a tiny pool those may be all there is.
        least = 2 if len(sample) >= 100 and (documents > 1).any() else 1
        kept = np.sort(np.argsort(-documents, kind="stable")[: min(MOST_NGRAMS, (documents >= least).sum())])
        return cls(hashes[kept], (np.log((1 + len(sample)) / (1 + documents[kept])) + 1).astype(np.float32))

    def vectors(self, texts: Sequence[str]) -> sparse.csr_array:
        """(texts, n-grams) of (1 + log count) * weight, in rows of length 1, or 0 with no known n-gram."""
        return sparse.vstack([self._weighted(hashed_counts(step)) for step in steps(texts)], format="csr")

    def words(self, words: Sequence[str]) -> tuple[sparse.csr_array, Array]:
        """(words, n-grams) and how rare each word is. N-grams that the pool lacks count in a row's length of 1."""
        counts = sparse.vstack([hashed_counts(step) for step in steps(words)], format="csr")
        unknown = self.weights.max(initial=1)
        values = np.append(unknown, self.weights)[self._columns[counts.indices]]
        rows = np.repeat(np.arange(len(words)), np.diff(counts.indptr))
        rarity = np.full(len(words), 1e-3)
        np.maximum.at(rarity, rows, values - 1)
        counts.data = values / np.sqrt(np.bincount(rows, values**2))[rows].astype(np.float32)
        return self._known(counts), rarity

    def view(self, texts: Sequence[str]) -> View:
        return View("counts", self.vectors(texts) if sum(map(len, texts)) <= HELD_CHARACTERS else _Rows(self, texts))

    @cached_property
    def _columns(self) -> Array:
        """By hash: its column plus 1, or 0 if it has none."""
        columns = np.zeros(1 << HASH_BITS, np.int32)
        columns[self.hashes] = np.arange(1, len(self.hashes) + 1)
        return columns

    def _known(self, hashed: sparse.csr_array) -> sparse.csr_array:
        columns = self._columns[hashed.indices]
        known = np.flatnonzero(columns)
        starts = np.searchsorted(known, hashed.indptr).astype(np.int32)
        return sparse.csr_array((hashed.data[known], columns[known] - 1, starts), (hashed.shape[0], len(self.hashes)))

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        vectors = self._known(counts)
        values = (1 + np.log(vectors.data)) * self.weights[vectors.indices]
        rows = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
        vectors.data = values / np.sqrt(np.bincount(rows, values**2)).astype(np.float32)[rows]
        return vectors


@dataclass(frozen=True)
class _Rows:
    """The matrix of many texts, worked out only for the rows that are read."""

    ngrams: Ngrams
    texts: Sequence[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.texts), len(self.ngrams.hashes)

    def __getitem__(self, rows: Array | slice) -> sparse.csr_array:
        return self.ngrams.vectors(self.texts[rows] if isinstance(rows, slice) else [self.texts[row] for row in rows])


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


def steps(texts: Sequence[str], characters: int = STEP_CHARACTERS) -> Iterator[Sequence[str]]:
    """The texts in order, cut into one or more runs of about this many characters."""
    run = np.cumsum([len(text) + 10 for text in texts]) // characters
    cuts = [0, *(np.flatnonzero(np.diff(run)) + 1).tolist(), len(texts)]
    return (texts[start:end] for start, end in pairwise(cuts))


def _thinned(text: str) -> str:
    """A very long text's words, thinned evenly, so that a few such texts do not fill the sample."""
    return (
        text
        if len(text) <= STEP_CHARACTERS
        else " ".join(text[start : start + 1000] for start in range(0, len(text), 1000 * len(text) // STEP_CHARACTERS))
    )
