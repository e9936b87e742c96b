"""What labels say in plain words, and whether a pool is in English."""

import re
from collections.abc import Sequence
from string import punctuation

import numpy as np

from fewask.core.arrays import sample_rows
from fewask.core.labels import Labels

Phrase = tuple[str, str, str]
"""A label's own name, the names above it and its description. The last two may be empty."""

_COMMON_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the and of to it you that this with for are have has had not be been is my your our their his her she they
        we from at by or but if would could should can what when where which who why how there about out up get got
        just like please any some more very than then them him does did don didn doesn were its these those""",
    )
) - {"is", "we", "to", "by", "her", "at", "for", "my"}  # as common in Dutch, Polish, Turkish or Danish
_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(r"[\u3040-\u9fff]+")
_JOINT = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[^\W\d])[.-](?=[^\W\d])")
_LEVEL = re.compile(r"\s*(?:/|::|>)\s*")


def humanise(name: str) -> str:
    """`card_lost`, `cardLost` and `card-lost` as words."""
    return " ".join(_JOINT.sub(" ", name).split()) or name


def label_phrases(labels: Labels) -> list[Phrase]:
    phrases = []
    for label, description in enumerate(labels.descriptions):
        path = labels.path(label)
        *above, own = [humanise(level) for level in _LEVEL.split(path) if level] or [path]
        phrases.append((own, ", ".join(above), description.strip()))
    return phrases


def words_of(text: str) -> list[str]:
    """Its words; in Chinese and Japanese, which mark none, each pair of neighbouring characters."""
    words = [word.strip(punctuation) for word in _UNSPACED.sub(" ", text).casefold().split()]
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(max(1, len(run) - 1))]
    return [word for word in words if word] + pairs


def is_latin(text: str) -> bool:
    """Whether nine in ten of the text's letters are plain ASCII."""
    letters = "".join(_WORD.findall(text))
    return len(letters.encode("ascii", "ignore")) >= 0.9 * len(letters)


def is_english(texts: Sequence[str], phrases: Sequence[Phrase]) -> bool:
    """Whether nearly all texts are in English. In doubt it says no: a multilingual model reads English too."""
    sample = [texts[row][:1000] for row in sample_rows(len(texts), 1000, np.random.default_rng(0)) if texts[row]]
    if not is_latin(" ".join(map(" ".join, phrases))) or sum(not is_latin(text) for text in sample) > 0.03 * len(
        sample
    ):
        return False
    worded = [_WORD.findall(text.lower()) for text in sample]
    telling = [words for words in worded if len(words) >= 10] or worded
    plain = sum(sum(word in _COMMON_ENGLISH for word in words) > 0.04 * len(words) for words in telling)
    return plain >= 0.88 * len(telling)
