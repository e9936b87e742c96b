"""Texts and images to vectors, through the cache. A model is loaded only for what the cache lacks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.features.cache import open_cache, text_key
from fewask.features.pixels import read_squares

NONE = "none"
THUMBNAIL_SIDE = 16
STEP_CHARACTERS = {"cpu": 50_000, "cuda": 1_000_000}
STEP_IMAGES = {"cpu": 8, "cuda": 64}
"""How much is encoded between two writes to the cache."""
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?$")
"""These models are trained with a prompt before every text, which their files do not state."""

Step = dict[int, Array | None]
"""Some finished items by position: (windows, width) vectors, or `None` where there are none to be had."""


@dataclass(frozen=True)
class Encoder:
    """A hub model's name, a model's folder, or `none` for small pixels.

    Results are (items, width) float32. An item with no vector has a row of NaN, and the width is 0 if none has one.
    """

    name: str
    device: str = "auto"

    def texts(self, texts: Sequence[str]) -> Array:
        """The mean of each text's windows, of length 1."""
        prompt = "query: " if _E5.search(Path(self.name).name) else ""

        def steps(rows: list[int]) -> Iterator[Step]:
            model = self._model("texts")
            for part in _runs(sorted(rows, key=lambda row: len(texts[row])), texts, STEP_CHARACTERS[model.device.type]):
                yield dict(zip(part, model.encode([texts[row] for row in part], prompt), strict=True))

        return self._cached("texts", [text_key(text) if text else None for text in texts], steps, prompt)

    def captions(self, texts: Sequence[str]) -> Array:
        """Texts in the space of this model's images. The width is 1 if it has no text side."""

        def steps(rows: list[int]) -> Iterator[Step]:
            yield dict(zip(rows, self._model("images").captions([texts[row] for row in rows])[:, None], strict=True))

        return self._cached("captions", [text_key(text) if text else None for text in texts], steps)

    def images(self, paths: Sequence[Path | None]) -> tuple[Array, dict[int, str]]:
        """The vectors, and by position the reason why a file has none."""
        given = {row: path for row, path in enumerate(paths) if path}
        with open_cache() as cache, progress_bar(len(given), "Reading images") as bar:
            found = dict(zip(given, cache.file_keys(_counted(list(given.values()), bar)), strict=True))

        def steps(rows: list[int]) -> Iterator[Step]:
            # Files that failed before are tried again at each call, and must not cost the loading of a model.
            while rows and isinstance(next(read_squares([given[rows[0]]], 1, 1))[0], str):
                yield {rows.pop(0): None}
            if rows:
                yield from self._image_steps(rows, [given[row] for row in rows])

        vectors = self._cached("images", [found.get(row) for row in range(len(paths))], steps)
        failed = [row for row in np.flatnonzero(lacking(vectors)).tolist() if row in given]
        reasons = (square for [square] in read_squares([given[row] for row in failed], 1, 1))
        return vectors, {
            row: reason if isinstance(reason, str) else f"{given[row]} changed while it was read"
            for row, reason in zip(failed, reasons, strict=True)
        }

    def _image_steps(self, rows: list[int], paths: list[Path]) -> Iterator[Step]:
        model = None if self.name == NONE else self._model("images")
        side, size = (model.side, STEP_IMAGES[model.device.type]) if model else (THUMBNAIL_SIDE, 256)
        for start, squares in zip(range(0, len(rows), size), read_squares(paths, side, size), strict=True):
            step: Step = dict.fromkeys(rows[start : start + size])
            if read := {row: square for row, square in zip(step, squares, strict=True) if not isinstance(square, str)}:
                pixels = np.stack(list(read.values()))
                vectors = model.encode(pixels) if model else pixels.reshape(len(read), -1) / 255
                step.update(zip(read, vectors[:, None], strict=True))
            yield step

    def _cached(
        self, kind: str, keys: list[bytes | None], steps: Callable[[list[int]], Iterator[Step]], prompt: str = ""
    ) -> Array:
        """Every vector is read back from the cache, so a first run and a later one give the very same numbers."""
        model = f"{kind} {prompt}{self._identity}"
        first = {key: row for row, key in reversed(list(enumerate(keys))) if key}
        result = np.empty((len(keys), 0), np.float32)

        def collect(wanted: list[bytes]) -> list[int]:
            nonlocal result
            missing = set(wanted)
            for key, vectors in cache.read(model, wanted):
                if not result.shape[1]:
                    result = np.full((len(keys), vectors.shape[1]), np.nan, np.float32)
                result[first[key]] = vectors[0] if len(vectors) == 1 else _pooled(vectors)
                missing.remove(key)
            return sorted(first[key] for key in missing)

        with open_cache() as cache:
            if rows := collect(sorted(first)):
                with progress_bar(len(rows), f"Encoding {kind}") as bar:
                    for step in steps(rows):
                        done = {key: step[row] for row in step if (key := keys[row]) and step[row] is not None}
                        cache.write(model, done.items())  # type: ignore[arg-type]
                        collect(list(done))
                        bar.update(len(step))
        copies = [(row, first[key]) for row, key in enumerate(keys) if key and first[key] != row]
        result[[row for row, _ in copies]] = result[[source for _, source in copies]]
        return result

    @cached_property
    def _identity(self) -> str:
        """A hub model's name, or a digest of the files in a folder."""
        if self.name == NONE or not Path(self.name).is_dir():
            return self.name
        files = sorted(file for end in ("json", "safetensors", "txt") for file in Path(self.name).rglob(f"*.{end}"))
        with open_cache() as cache:
            return text_key(repr(cache.file_keys(files))).hex()

    def _model(self, kind: str) -> Any:
        return _loaded(kind, self.name, self._identity, self.device)


def lacking(vectors: Array) -> Array:
    """Which rows of an encoder's result hold no vector."""
    return np.isnan(vectors[:, :1]).all(axis=1)


@lru_cache(maxsize=3)
def _loaded(kind: str, name: str, identity: str, device: str) -> Any:
    """The model, kept for the next call. `identity` is in the key so that an edited folder is loaded anew."""
    from fewask.core.device import resolve_device
    from fewask.features import hub, image_model, text_model

    place, folder = resolve_device(device), hub.model_folder(name)
    try:
        return (text_model.TextModel if kind == "texts" else image_model.ImageModel)(folder, place)
    except (FewaskError, MemoryError):
        raise
    except Exception as error:  # each architecture fails in its own way on the wrong kind of input
        raise hub.unfit(name, kind, error) from error


def _pooled(windows: Array) -> Array:
    total = windows.sum(axis=0, dtype=np.float32)
    return total / np.linalg.norm(total)


def _runs(rows: list[int], texts: Sequence[str], characters: int) -> Iterator[list[int]]:
    """The rows in order, cut into runs of about this many characters."""
    run = np.cumsum([len(texts[row]) + 10 for row in rows]) // characters
    return (part.tolist() for part in np.split(np.array(rows), np.flatnonzero(np.diff(run)) + 1))


def _counted(paths: list[Path], bar: Any) -> Iterator[Path]:
    for path in paths:
        yield path
        bar.update()
