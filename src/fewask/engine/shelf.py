"""A pool's features by the block, from wherever its items are stored: for this process, or for a cluster's workers."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fewask.core import cluster
from fewask.core.answers import Answers
from fewask.core.arrays import Array, blocks, sample_rows
from fewask.features.featurize import ItemFeaturizer
from fewask.features.roles import Roles
from fewask.features.sources import Source
from fewask.features.views import Features
from fewask.features.windows import Windows
from fewask.store.pool import ENCODED, Pool
from fewask.store.streams import Piece

SAMPLE_ROWS, SAMPLE_TEXTS = 8_000, 50_000
LEAST_WIDTH = 128


@dataclass(frozen=True)
class Inputs:
    """What a featurizer needs for some sorted rows. A `Piece` in it is read by whoever asks for `given`."""

    rows: Array
    items: Any
    embeddings: Piece | None
    prior: Array | None
    encoded: Mapping[Source, tuple[Array, Piece]]
    """The vectors that the project keeps, with a mask of the rows that have one."""

    @classmethod
    def of(cls, pool: Pool, label_ids: Sequence[int], sources: Iterable[Source], rows: Array) -> Self:
        items = pool.items(rows) if pool.has_images else pool.piece("items", rows)[1]
        encoded = {source: found for source in sources if (found := pool.piece(stream_of(source), rows))[1]}
        return cls(rows, items, pool.piece("embeddings", rows)[1], pool.prior(label_ids, rows), encoded)

    def given(self) -> dict[str, Any]:
        """The arguments of `featurize` and of a featurizer's `transform`."""
        encoded = {}
        for source, (held, piece) in self.encoded.items():
            vectors = piece.read()
            encoded[source] = np.full((len(held), vectors.shape[1]), np.nan, np.float32)
            encoded[source][held] = vectors
        items = self.items.read() if isinstance(self.items, Piece) else self.items
        embeddings = self.embeddings and self.embeddings.read()
        return {"items": items, "embeddings": embeddings, "prior": self.prior, "encoded": encoded}


@dataclass(frozen=True)
class Known:
    """The known cells of some rows: all of `Answers` that a model reads, and small enough to send."""

    rows: Array
    cells: Array

    @classmethod
    def of(cls, answers: Answers, rows: Array) -> Any:
        touched = np.intersect1d(answers.items, rows)
        return cls(touched, answers.matrix(touched))

    def matrix(self, rows: Array) -> Array:
        cells, touched = np.full((len(rows), self.cells.shape[1]), np.nan, np.float32), np.isin(rows, self.rows)
        cells[touched] = self.cells[np.searchsorted(self.rows, rows[touched])]
        return cells


class Shelf:
    """`features` are those of the whole pool. Unless they are given, they are worked out as they are read."""

    def __init__(
        self, pool: Pool, label_ids: Sequence[int], featurizer: ItemFeaturizer, features: Features | int
    ) -> None:
        self.featurizer, self._inputs = featurizer, partial(Inputs.of, pool, label_ids, featurizer.sources)
        self._windows = None
        if isinstance(features, int):
            self._windows = Windows(partial(_read, featurizer, self._inputs), features)
            features = self._windows.features(np.arange(1), pool.set_aside)
        self.features = features

    def blocks(self, count: int, labels: int) -> Iterator[slice]:
        """Slices for `map_rows`: long enough to be worth a task, with features and results that stay small."""
        width = sum(view.data.shape[1] for view in self.features.views if view.kind != "counts")
        return blocks(count, max(LEAST_WIDTH, labels, width // 4))

    def map_rows(self, function: Callable[..., Any], parts: Iterable[Array], *beside: Iterable[Any]) -> Iterator[Any]:
        """`function(features, rows, *beside)` for each part, in order. It may read only the rows of its part.

        On a cluster, a worker's own features stand for the pool's wherever the function holds those.
        """
        if cluster.in_use():
            work = partial(_on_worker, self.featurizer, pickled(function, self.features), len(self.features))
            tasks = ((self._sent(rows), rows, *more) for rows, *more in zip(parts, *beside, strict=True))
            yield from cluster.spread(work, tasks)
            return
        for rows, *more in zip(parts, *beside, strict=True):
            if self._windows:
                self._windows.open(rows)
            yield function(self.features, rows, *more)

    def _sent(self, rows: Array) -> Inputs:
        """Vectors that only this machine's cache holds go along, or the worker would encode the items anew."""
        inputs, roles = self._inputs(np.unique(rows)), self.featurizer.roles
        encoded = dict(inputs.encoded)
        if lacking := [s for s in self.featurizer.sources if s not in encoded or not encoded[s][0].all()]:
            given = inputs.given()
            items, texts = given["items"], roles.joined_texts(given["items"])
            for source in lacking:
                vectors, _ = source.encode(roles, items, texts, self.featurizer.device, given["encoded"].get(source))
                encoded[source] = np.ones(len(vectors), bool), Piece("array", len(vectors), [vectors])
        return replace(inputs, encoded=encoded)


def stream_of(source: Source) -> str:
    """The name under which a project keeps this source's vectors."""
    return f"{ENCODED}{json.dumps([source.encoder, source.column])}"


def kept_sources(pool: Pool) -> list[Source]:
    return [Source(*json.loads(name.removeprefix(ENCODED))) for name in pool.streams() if name.startswith(ENCODED)]


def fitting_rows(count: int, roles: Roles, seed: int) -> Array:
    """The sample of a large pool from which its featurizer is learned."""
    return sample_rows(count, SAMPLE_TEXTS if roles.texts else SAMPLE_ROWS, np.random.default_rng(seed))


def pickled(value: Any, features: Features | None) -> bytes:
    """For the way to a worker. The pool's features stay here, and `unpickled` puts others in their place."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            return "features" if part is features is not None else None

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def unpickled(data: bytes, features: Features | None) -> Any:
    import pickle

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Features | None:
            return features

    return Unpickler(io.BytesIO(data)).load()


def _read(featurizer: ItemFeaturizer, inputs: Callable[[Array], Inputs], rows: Array) -> Features:
    return featurizer.transform(**inputs(rows).given())


def _on_worker(featurizer: ItemFeaturizer, function: bytes, count: int, task: tuple[Any, ...]) -> Any:
    inputs, *arguments = task

    def only_these(rows: Array) -> Inputs:
        if not np.array_equal(rows, inputs.rows):
            raise IndexError("A task of `map_rows` read a row outside its part.")
        return inputs

    features = Windows(partial(_read, featurizer, only_these), count).features(inputs.rows, {})
    return unpickled(function, features)(features, *arguments)
