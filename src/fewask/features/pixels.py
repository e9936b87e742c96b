"""Image files as small upright squares of RGB, a few at a time."""

import os
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fewask.core import limits
from fewask.core.arrays import Array

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
MOST_THREADS = 4
"""How many images are held at their full size at once."""


def read_picture(path: Path, side: int) -> Image.Image | str:
    """The image in RGB as a viewer shows it, or the reason why it cannot be read.

    A JPEG is decoded at down to an eighth of its size, but with no side shorter than `side`.
    """
    try:
        if not path.is_file():
            return f"{path} is missing, or is no file"
        Image.init()
        with Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN]) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (side, side))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image)
    except Image.DecompressionBombError:
        return f"{path} is past the limit of {limits.IMAGE_PIXELS:,} pixels"
    except UnidentifiedImageError:
        return f"{path} is no image in a known format ({', '.join(FORMATS)})"
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files
        return f"{path} cannot be read: {error}"


def read_square(path: Path, side: int) -> Array | str:
    """(side, side, 3) bytes of the whole image, or the reason why it cannot be read."""
    if isinstance(image := read_picture(path, side), str):
        return image
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))


def read_squares(paths: Mapping[int, Path], side: int, batch: int) -> Iterator[dict[int, Array]]:
    """The readable ones of each `batch` of paths, under the same keys."""
    keys = list(paths)
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        for part in (keys[start : start + batch] for start in range(0, len(keys), batch)):
            with warnings.catch_warnings(action="ignore"):  # about odd metadata, and sizes within our own limit
                squares = list(pool.map(lambda key: read_square(paths[key], side), part))
            yield {key: square for key, square in zip(part, squares, strict=True) if not isinstance(square, str)}


def fault_of(path: Path) -> str | None:
    """Why the file cannot be read as an image, or `None` if it can."""
    with warnings.catch_warnings(action="ignore"):
        square = read_square(path, 1)
    return square if isinstance(square, str) else None


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # more than 8 bits of grey, which a plain conversion would clip to white
        grey = np.nan_to_num(np.asarray(image, np.float32), copy=True, posinf=0, neginf=0)
        grey -= grey.min()
        grey *= 255 / (grey.max() or 1)
        image = Image.fromarray(grey.astype(np.uint8))
    if image.has_transparency_data:
        image, clear = Image.new("RGB", image.size, "white"), image.convert("RGBA")
        image.paste(clear, mask=clear)
    return image if image.mode == "RGB" else image.convert("RGB")
