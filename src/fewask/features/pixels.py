"""Image files as small upright squares of RGB, a few at a time."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fewask.core import limits
from fewask.core.arrays import Array

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
MOST_THREADS = 4
"""How many images are held at their full size at once."""


def read_square(path: Path, side: int) -> Array | str:
    """(side, side, 3) bytes of the whole image as a viewer shows it, or the reason why it cannot be read."""
    try:
        if not path.is_file():
            return f"{path} is missing, or is no file"
        with Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN]) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (side, side))  # a JPEG is then decoded at down to an eighth of its size
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(_rgb(image).resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))
    except Image.DecompressionBombError:
        return f"{path} is past the limit of {limits.IMAGE_PIXELS:,} pixels"
    except UnidentifiedImageError:
        return f"{path} is no image in a known format ({', '.join(FORMATS)})"
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files
        return f"{path} cannot be read: {error}"


def read_squares(paths: Sequence[Path], side: int, batch: int) -> Iterator[list[Array | str]]:
    """`read_square` of each path, in lists of `batch`."""
    Image.init()
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        for start in range(0, len(paths), batch):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about odd metadata, and sizes that are within our own limit
                squares = list(pool.map(lambda path: read_square(path, side), paths[start : start + batch]))
            yield squares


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
