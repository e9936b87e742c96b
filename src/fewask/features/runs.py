"""Working through texts in runs of about equal size."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np


def runs(texts: Sequence[str], characters: int) -> Iterator[slice]:
    """One or more slices over the texts, each with about this many characters, or with a single longer text."""
    run = np.cumsum([len(text) + 10 for text in texts]) // characters
    cuts = [0, *(np.flatnonzero(np.diff(run)) + 1).tolist(), len(texts)]
    return (slice(start, end) for start, end in pairwise(cuts))
