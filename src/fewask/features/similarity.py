"""How like each label an item is, before any answer: by meaning, and by the label's words being in the text."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fewask.core.arrays import Array
from fewask.features.ngrams import Ngrams, column_table, selected, texts_at
from fewask.features.views import View, unit_rows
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


def by_spelling(texts: Sequence[str], ngrams: Ngrams, phrases: Sequence[Phrase]) -> Similarity | None:
    """Over a label's words, the rare ones most: the cosine of text and word, times the square of the share found.

    The share is of the word's n-grams, so `refunds` matches `refund` well, and `fund` hardly.
    It reads the texts and not their view, which drops the rarest words: the very ones of a rare label.
    """
    position: dict[str, int] = {}
    cells = {
        (position.setdefault(word, len(position)), label): weight
        for label, (own, _, description) in enumerate(phrases)
        for text, weight in ((description, DESCRIPTION_WEIGHT), (own, 1.0))
        for word in words_of(text)
    }
    if not cells:
        return None
    words = sparse.vstack(list(ngrams.hashed(list(position))), format="csr")
    rarity = np.full(len(position), 1e-3)  # of a word's rarest n-gram
    np.maximum.at(rarity, words.tocoo().row, ngrams.weight_of(words.indices) - 1)
    word, label = np.array(list(cells)).T
    weights = np.array(list(cells.values())) * rarity[word]
    weights /= np.sqrt(np.bincount(label, weights**2))[label]
    owners = sparse.csr_array((weights.astype(np.float32), (word, label)), shape=(len(position), len(phrases)))
    used = np.unique(words.indices)
    table = column_table(used)
    columns = sparse.csr_array(selected(words, table, len(used)).T)
    shares = columns.power(2)

    def similarity(rows: Array) -> Array:
        found = (selected(part, table, len(used)) for part in ngrams.hashed(texts_at(texts, rows)))
        return np.vstack([((part @ columns) * (part.sign() @ shares).power(2) @ owners).toarray() for part in found])

    return similarity


def combined(meanings: Sequence[Similarity], spelling: Similarity | None) -> Similarity | None:
    parts = [(part, 1 / len(meanings)) for part in meanings] + ([(spelling, SPELLING_WEIGHT)] if spelling else [])
    return (lambda rows: np.asarray(sum(weight * part(rows) for part, weight in parts), np.float32)) if parts else None
