"""The demo's data: cards made of scikit-learn's handwritten digits (UCI; Alpaydin and Kaynak 1998)."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from fewask.core.arrays import Array
from fewask.core.dataset import Dataset
from fewask.core.labels import Labels

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SIDE, DIGITS_A_CARD, FULL_INK = 8, 2, 16


def digit_cards(pool: int = 1500, test: int = 800, seed: int = 0) -> tuple[Dataset, Dataset]:
    """A pool and a test part, which share no written digit. An item is a card's pixels, and a label a digit on it."""
    digits, rng = load_digits(), np.random.default_rng(seed)
    labels = Labels({name: f"The card shows the digit {digit}." for digit, name in enumerate(NAMES)})

    def cards(written: Array, count: int) -> Dataset:
        picks = rng.choice(written, (count, DIGITS_A_CARD))
        pixels = digits.images[picks].transpose(0, 2, 1, 3).reshape(count, -1)
        return Dataset(pixels, np.eye(len(NAMES))[digits.target[picks]].max(axis=1), labels, "Digit cards")

    held, rest = np.split(rng.permutation(len(digits.target)), [len(digits.target) // 3])
    return cards(rest, pool), cards(held, test)


def card_images(cards: Dataset, folder: Path, zoom: int = 12) -> list[Path]:
    """Write each card as a small PNG, dark on white, and give the paths in the cards' order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"card-{number:04}.png" for number in range(len(cards))]
    for path, pixels in zip(paths, cards.items, strict=True):
        image = Image.fromarray(np.uint8(255 - 255 * pixels.reshape(SIDE, -1) / FULL_INK))
        image.resize((image.width * zoom, image.height * zoom), Image.Resampling.BICUBIC).save(path)
    return paths
