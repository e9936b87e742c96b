"""Texts and images to vectors, through the cache. A model is loaded only for what the cache lacks."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core import cluster
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.features.cache import Cache, open_cache, text_key
from fewask.features.pixels import fault_of, read_squares
from fewask.features.runs import runs

NONE = "none"
THUMBNAIL_SIDE = 16
STEP_CHARACTERS = {"cpu": 50_000, "cuda": 1_000_000}
STEP_IMAGES = {"cpu": 8, "cuda": 64}
"""How much is encoded between two writes to the cache."""
TASK_IMAGES = 256
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?$")
"""These models are trained with a prompt before every text, which their files do not state."""

Steps = Callable[[list[int]], Iterable[dict[int, Array]]]
"""From the positions still to encode to their (windows, width) vectors, some at a time. Failures are left out."""


@dataclass(frozen=True)
class Encoder:
    """A hub model's name, a model's folder, or `none` for small pixels.

    Results are (items, width) float32. An item with no vector has a row of NaN, and the width is 0 if none has one.
    """

    name: str
    device: str = "auto"
    cached: bool = True
    """False where the caller keeps the vectors itself."""

    def texts(self, texts: Sequence[str]) -> Array:
        """The mean of each text's windows, of length 1."""
        prompt = "query: " if _E5.search(Path(self.name).name) else ""

        def steps(rows: list[int]) -> Iterator[dict[int, Array]]:
            from fewask.core.device import resolve_device

            rows = sorted(rows, key=lambda row: len(texts[row]))
            cuts = runs([texts[row] for row in rows], STEP_CHARACTERS[resolve_device(self.device).type])
            tasks = ({row: texts[row] for row in rows[run]} for run in cuts)
            return cluster.spread(partial(self._encoded_texts, prompt), tasks, ordered=False)

        with open_cache(self.cached) as cache:
            return _cached(cache, f"texts {prompt}{self._identity}", _text_keys(texts), steps)

    def captions(self, texts: Sequence[str]) -> Array:
        """Texts in the space of this model's images. The width is 1 if it has no text side."""

        def steps(rows: list[int]) -> Iterator[dict[int, Array]]:
            model = self._model("images")
            size = 4 * STEP_IMAGES[model.device.type]
            for part in (rows[start : start + size] for start in range(0, len(rows), size)):
                yield dict(zip(part, model.captions([texts[row] for row in part])[:, None], strict=True))

        with open_cache() as cache:
            return _cached(cache, f"captions {self._identity}", _text_keys(texts), steps)

    def images(self, paths: Sequence[Path | None]) -> tuple[Array, dict[int, str]]:
        """The vectors, and by position the reason why a file has none."""
        given = {row: path for row, path in enumerate(paths) if path}

        def steps(rows: list[int]) -> Iterator[dict[int, Array]]:
            # Files that failed before are tried again at each call, and must not cost the loading of a model.
            if rows := list(dropwhile(lambda row: fault_of(given[row]), rows)):
                starts = range(0, len(rows), TASK_IMAGES)
                tasks = ({row: given[row] for row in rows[start : start + TASK_IMAGES]} for start in starts)
                for step in cluster.spread_runs(self._encoded_images, tasks):
                    # The vector of a file that was rewritten meanwhile must not be stored under its old content.
                    now = cache.file_keys(given[row] for row in step)
                    yield {row: step[row] for row, key in zip(step, now, strict=True) if key == keys[row]}

        with open_cache(self.cached) as cache:
            with progress_bar(len(given), "Reading images") as bar:
                keys = dict(zip(given, cache.file_keys(given.values(), bar.update), strict=True))
            vectors = _cached(cache, f"images {self._identity}", [keys.get(row) for row in range(len(paths))], steps)
        failed = [row for row in np.flatnonzero(lacking(vectors)).tolist() if row in given]
        return vectors, {row: fault_of(given[row]) or f"{given[row]} changed while it was read" for row in failed}

    def _encoded_texts(self, prompt: str, texts: dict[int, str]) -> dict[int, Array]:
        return dict(zip(texts, self._model("texts").encode(list(texts.values()), prompt), strict=True))

    def _encoded_images(self, paths: dict[int, Path]) -> Iterator[dict[int, Array]]:
        model = None if self.name == NONE else self._model("images")
        side, size = (model.side, STEP_IMAGES[model.device.type]) if model else (THUMBNAIL_SIDE, 256)
        for squares in filter(None, read_squares(paths, side, size)):
            pixels = np.stack(list(squares.values()))
            vectors = model.encode(pixels) if model else pixels.reshape(len(squares), -1) / 255
            yield dict(zip(squares, vectors[:, None], strict=True))

    @cached_property
    def _identity(self) -> str:
        """A hub model's name, or a digest of the files in a folder."""
        folder = Path(self.name)
        if not folder.is_absolute():
            return self.name
        if not (folder / "config.json").is_file():
            raise FewaskError(
                f"The encoder's folder {folder} {'has no config.json' if folder.is_dir() else 'does not exist'}. "
                "Put the model there, or give a model's name, or the encoder 'none' to go on without a model."
            )
        files = [*folder.glob("*.json"), *folder.glob("*.safetensors"), *folder.glob("1_Pooling/config.json")]
        with open_cache() as cache:
            return text_key(repr(cache.file_keys(sorted(files)))).hex()

    def _model(self, kind: str) -> Any:
        return _loaded(kind, self.name, self._identity, self.device)


def lacking(vectors: Array) -> Array:
    """Which rows of an encoder's result hold no vector."""
    return np.isnan(vectors[:, 0]) if vectors.shape[1] else np.ones(len(vectors), bool)


def _cached(cache: Cache, model: str, keys: list[bytes | None], steps: Steps) -> Array:
    """Every vector is read back from the cache, so a first run and a later one give the very same numbers."""
    first = {key: row for row, key in reversed(list(enumerate(keys))) if key}
    missing = {row: key for key, row in first.items()}
    result = np.empty((len(keys), 0), np.float32)

    def collect(wanted: list[bytes]) -> None:
        nonlocal result
        for key, windows in cache.read(model, wanted):
            if not result.shape[1]:
                result = np.full((len(keys), windows.shape[1]), np.nan, np.float32)
            result[first[key]] = windows[0] if len(windows) == 1 else _pooled(windows)
            del missing[first[key]]

    collect(sorted(first))
    if missing:
        with progress_bar(len(missing), f"Encoding {model.split()[0]}") as bar:
            for step in steps(sorted(missing)):
                done = {missing[row]: windows for row, windows in step.items()}
                cache.write(model, done.items())
                collect(list(done))
                bar.update(len(done))
    copies = {row: first[key] for row, key in enumerate(keys) if key and first[key] != row}
    result[list(copies)] = result[list(copies.values())]
    return result


@lru_cache(maxsize=3)
def _loaded(kind: str, name: str, identity: str, device: str) -> Any:
    """The model, kept for the next call. `identity` is in the key so that an edited folder is loaded anew."""
    from fewask.core.device import resolve_device
    from fewask.features import hub, image_model, text_model

    place, folder = resolve_device(device), hub.model_folder(name)
    try:
        return (text_model.TextModel if kind == "texts" else image_model.ImageModel)(folder, place)
    except Exception as error:  # each architecture fails in its own way on the wrong kind of input
        raise hub.unfit(name, kind, error) from error


def _pooled(windows: Array) -> Array:
    total = windows.sum(axis=0, dtype=np.float32)
    return total / np.linalg.norm(total)


def _text_keys(texts: Sequence[str]) -> list[bytes | None]:
    return [text_key(text) if text else None for text in texts]
