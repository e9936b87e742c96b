"""How like each label an item is, before any answer: by meaning, and by the label's words being in the text."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array
from fewask.features.ngrams import Ngrams
from fewask.features.supplied import unit_rows
from fewask.features.views import View
from fewask.features.wording import Phrase, words_of

Similarity: TypeAlias = Callable[[Array], Array]
"""From rows to (rows, labels)."""

SPELLING_WEIGHT = 2.5
"""What a label's words count for, beside 1 for the mean over the encoders."""
DESCRIPTION_WEIGHT = 0.5
"""What a word of a description counts for, beside 1 for a word of the name."""


def by_meaning(view: View, neutral: Array, labels: Array) -> Similarity:
    """The cosine of item and label, each less what all of its kind share. Any encoder then gives a like scale.

    labels: (labels, width), already centred.
    """
    targets = unit_rows(labels).T
    return lambda rows: unit_rows(view.vectors(rows) - neutral) @ targets


def by_spelling(view: View, ngrams: Ngrams, phrases: Sequence[Phrase]) -> Similarity | None:
    """Over a label's words, the rare ones most: the cosine of text and word, times the square of the share found.

    The share is of the word's n-grams, so `refunds` matches `refund` well, and `fund` hardly.
    """
    position: dict[str, int] = {}
    cells = {
        (position.setdefault(word, len(position)), label): weight
        for label, (own, _, description) in enumerate(phrases)
        for text, weight in ((description, DESCRIPTION_WEIGHT), (own, 1.0))
        for word in words_of(text)
    }
    words, rarity = ngrams.words(list(position))
    if not words.nnz:
        return None
    word, label = np.array(list(cells)).T
    weights = np.array(list(cells.values())) * rarity[word]
    weights /= np.sqrt(np.bincount(label, weights**2))[label]
    owners = sparse.csr_array((weights.astype(np.float32), (word, label)), shape=(len(position), len(phrases)))
    columns = sparse.csr_array(words.T)
    shares = columns.power(2)

    def similarity(rows: Array) -> Array:
        texts = sparse.csr_array(view.vectors(rows))
        return ((texts @ columns) * (texts.sign() @ shares).power(2) @ owners).toarray()

    return similarity


def combined(meanings: Sequence[Similarity], spelling: Similarity | None) -> Similarity | None:
    parts = [(part, 1 / len(meanings)) for part in meanings] + ([(spelling, SPELLING_WEIGHT)] if spelling else [])
    return (lambda rows: np.asarray(sum(weight * part(rows) for part, weight in parts), np.float32)) if parts else None
