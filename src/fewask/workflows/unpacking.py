"""From shards to the parts of a large pool: reading, checking and encoding, each a task that any worker can take."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core import cluster
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.progress import progress_bar
from fewask.engine.shelf import stream_of
from fewask.features.encoders import lacking
from fewask.features.featurize import empty_rows
from fewask.features.roles import Roles
from fewask.features.sources import Source
from fewask.formats.layout import Options
from fewask.formats.shards import SHARD_ROWS, Shard
from fewask.store import images
from fewask.store.arrivals import Arrival, arrival
from fewask.store.outside import Outside, pool_folder, write_whole
from fewask.store.parts import Part
from fewask.workflows.intake import take_in

ENCODED_ROWS = 1 << 13
"""The most texts or images in a part, and so the most encoding that a lost worker takes with it."""
LABEL_CELLS = 1 << 24


@dataclass(frozen=True)
class Unpacker:
    """All that a worker needs to read any shard as the first rows were read.

    like: the record of how those were read. head: one of those rows. first: how many items the project has already.
    """

    project: Path
    labels: Labels
    label_ids: Sequence[int]
    options: Options
    like: dict[str, Any]
    roles: Roles
    head: Arrival
    image_folder: Path | None
    first: int

    def unpack(self, shards: list[Shard]) -> list[Part]:
        """The parts of the shards, in order. A .npy file is one part, and stays where it is."""
        if shards[0].groups is None:
            return user_arrays(shards)
        rules = [self.labels.to_json(), self.label_ids, self.options, self.like, self.image_folder, self.first]
        tasks = [(_digest(shard.stamp, rules), shard) for shard in shards]
        return self._resumed("Reading", self._unpacked, tasks, [len(shard.rows) for shard in shards])

    def encode(self, parts: list[Part], sources: Sequence[Source], device: str) -> list[Part]:
        """The same parts, each with a file of vectors for each source."""
        tasks = [(_digest(part.files["items"].path.name, sources), part) for part in parts]
        return self._resumed("Encoding", partial(self._encoded, sources, device), tasks, list(map(len, parts)))

    def _resumed(
        self, what: str, work: Callable[[Path, Any], list[Part]], tasks: list[tuple[str, Any]], sizes: list[int]
    ) -> list[Part]:
        """Run the tasks that have left no receipt. A task writes its own once all of its files are on the disk."""
        folder, project = pool_folder(self.project), self.project
        folder.mkdir(exist_ok=True)

        def run(task: tuple[str, Any, int]) -> int:
            name, given, size = task
            receipt = json.dumps([part.to_json(project) for part in work(folder / name, given)])
            write_whole(folder / f"{name}.done", lambda file: file.write(receipt.encode()))
            return size

        left = [(*task, size) for task, size in zip(tasks, sizes, strict=True) if not self._finished(task[0])]
        with progress_bar(sum(size for *_, size in left), what) as bar:
            for size in cluster.spread(run, left, ordered=False):
                bar.update(size)
        if not all(found := [self._finished(name) for name, _ in tasks]):
            raise FewaskError(
                f"The workers' files did not arrive in {folder}. Put the project on a disk that all share."
            )
        return [part for parts in found for part in parts]

    def _finished(self, name: str) -> list[Part]:
        receipt = pool_folder(self.project) / f"{name}.done"
        parts = (
            [Part.from_json(text, self.project) for text in json.loads(receipt.read_bytes())]
            if receipt.is_file()
            else []
        )
        return parts if all(file.path.is_file() for part in parts for file in part.files.values()) else []

    def _unpacked(self, stem: Path, shard: Shard) -> list[Part]:
        return [
            Part.written(stem.with_name(f"{stem.name}-{number}"), *self._streams(new))
            for number, new in enumerate(self._arrivals(shard))
        ]

    def _arrivals(self, shard: Shard) -> Iterator[Arrival]:
        head, most = self.head, ENCODED_ROWS if self.roles.texts or self.roles.images else SHARD_ROWS
        for table in shard.tables(min(most, LABEL_CELLS // len(self.labels))):
            new = take_in(shard.path, self.labels, self.options, like=self.like, table=table)
            try:
                checked = arrival(new.items, self.roles, self.labels, self.label_ids, **new.beside(bool(head.ids)))
                checked.check_fits(head.kind, head.items, bool(head.ids), head.embeddings)
                self.roles.joined_texts(checked.items)  # refuses a text that is too long
                for numbers in (checked.items if head.kind == "array" else None, checked.embeddings):
                    if numbers is not None and (rows := np.flatnonzero(np.isinf(numbers).any(axis=1))).size:
                        raise FewaskError(f"Row {rows[0]} holds an infinite number. Give finite ones.")
            except FewaskError as error:
                raise FewaskError(f"{table.place(0)} and on (counted from 0 there): {error}") from None
            yield checked

    def _streams(self, new: Arrival) -> tuple[dict[str, Any], dict[int, str]]:
        items, supplied = new.items, new.embeddings is not None or bool(self.like.get("embeddings"))
        aside = empty_rows(self.roles, items, self.roles.joined_texts(items), supplied)
        if self.image_folder:
            items = images.with_images(items, self.roles.images, partial(images.name_under, self.image_folder))
        known = None if new.known is None or np.isnan(new.known).all() else new.known.astype(np.float16)
        streams = {"items": (new.kind, items), "ids": ("texts", new.ids), "known": ("array", known)}
        streams |= {"embeddings": ("array", new.embeddings), "prior": ("frame", new.prior)}
        return streams | {
            "columns": ("frame", None if new.columns is None or new.columns.empty else new.columns)
        }, aside

    def _encoded(self, sources: Sequence[Source], device: str, stem: Path, part: Part) -> list[Part]:
        items, aside = self.items_of(part), dict(part.set_aside)
        texts, streams = self.roles.joined_texts(items), dict[str, Any]()
        for source in sources:
            vectors, failed = source.encode(self.roles, items, texts, device, cached=False)
            streams[stream_of(source)] = "array", None if lacking(vectors).all() else vectors.astype(np.float16)
            aside |= failed
        more = Part.written(stem, streams, aside)
        return [replace(more, files={**part.files, **more.files})]

    def items_of(self, part: Part, rows: Any = None) -> Any:
        """A part's items as a featurizer takes them."""
        items = part.read("items", rows)
        if self.image_folder:
            return images.with_images(items, self.roles.images, partial(images.path_under, self.image_folder))
        return items


def user_arrays(shards: list[Shard]) -> list[Part]:
    """A part for each .npy file, once all of its numbers are checked."""
    with progress_bar(sum(len(shard.rows) for shard in shards), "Checking") as bar:
        for count in cluster.spread(_checked, shards, ordered=False):
            bar.update(count)
    counts = {shard.path: shard.rows.stop for shard in shards}
    return [Part({"items": file}, {}) for file in cluster.spread(lambda file: Outside.of_user(*file), counts.items())]


def _checked(shard: Shard) -> int:
    return sum(map(len, shard.arrays(4096)))


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="surrogatepass")).hexdigest()[:20]
