"""Items as pictures, for networks that read pixels."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from fewask.core.arrays import Array, State, sample_rows
from fewask.core.errors import FewaskError
from fewask.features.pixels import read_squares
from fewask.features.views import Features

SIDE = 32
"""Image files are read at this size, unless a shape is given."""
SAMPLE = 256


@dataclass(frozen=True)
class Pictures:
    """Reads flat rows, image arrays or image files as (rows, channels, height, width), standardised by channel."""

    shape: tuple[int, ...]
    mean: Array
    spread: Array

    @classmethod
    def fit(cls, features: Features, shape: tuple[int, ...] | None, seed: int) -> Self:
        sample = _pixels(features, sample_rows(len(features), SAMPLE, np.random.default_rng(seed)), shape)
        mean, spread = (part.numpy() for part in (sample.mean(dim=(0, 2, 3)), sample.std(dim=(0, 2, 3), correction=0)))
        return cls(tuple(sample.shape[1:]), mean[:, None, None], np.where(spread > 0, spread, 1)[:, None, None])

    def __call__(self, features: Features, rows: Array) -> Tensor:
        return (_pixels(features, rows, self.shape) - torch.tensor(self.mean)) / torch.tensor(self.spread)

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(state["shape"].tolist()), state["mean"], state["spread"])


def are_pictures(items: Any) -> bool:
    """Whether the items are image files or image arrays, rather than rows of numbers or texts."""
    if len(getattr(items, "shape", ())) > 1:
        return len(items.shape) > 2
    return items is not None and not hasattr(items, "iloc") and (isinstance(items[0], Path) or np.ndim(items[0]) > 1)


def _pixels(features: Features, rows: Array, shape: tuple[int, ...] | None) -> Tensor:
    items = features.items
    if not are_pictures(items):
        if any(view.kind == "embedding" for view in features.views):
            raise FewaskError("This network reads pictures, and these items are none. Take another learner.")
        flat = features.values(rows)
        flat = flat.toarray() if isinstance(flat, sparse.csr_array) else flat
        return torch.tensor(flat, dtype=torch.float32).view(len(rows), *_folded(flat.shape[1], shape))
    if isinstance(items[0], Path):
        side = max(shape[1:]) if shape else SIDE
        arrays = np.zeros((len(rows), side, side, 3), np.uint8)  # an unreadable file, which is set aside, stays blank
        for squares in read_squares({at: items[row] for at, row in enumerate(rows)}, side, SAMPLE):
            for at, square in squares.items():
                arrays[at] = square
    else:
        arrays = np.stack([np.asarray(items[row]) for row in rows])
    pixels = torch.tensor(arrays, dtype=torch.float32)
    if pixels.ndim == 3:
        pixels = pixels[:, None]
    elif pixels.shape[3] <= 4:
        pixels = pixels.permute(0, 3, 1, 2)
    if shape and pixels.shape[1] != shape[0]:
        pixels = pixels.mean(dim=1, keepdim=True).expand(-1, shape[0], -1, -1)
    if shape and pixels.shape[2:] != shape[1:]:
        pixels = functional.interpolate(pixels, shape[1:], mode="bilinear", antialias=True)
    return pixels


def _folded(width: int, shape: tuple[int, ...] | None) -> tuple[int, ...]:
    """The shape of a flat row: the given one, else a grey square, else three squares."""
    for guess in [shape] if shape else [(channels, *[math.isqrt(width // channels)] * 2) for channels in (1, 3)]:
        if math.prod(guess) == width:
            return guess
    raise FewaskError(
        f"A row of {width} numbers is no {'picture of the shape ' + str(shape) if shape else 'square picture'}. "
        "Give the learner shape=(channels, height, width)."
    )
