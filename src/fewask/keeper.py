"""Builds a project's engine when it is first needed, and again after an edit. Until then, no PyTorch."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fewask.core.answers import Answers
from fewask.core.arrays import Array
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.store.ledger import Edition, Ledger
from fewask.store.pool import Pool

if TYPE_CHECKING:
    from fewask.engine import Engine
    from fewask.features.views import Features, Featurizer


@dataclass(frozen=True)
class Bench:
    """An engine, with the edition of the project that it was built for."""

    edition: Edition
    featurizer: Featurizer
    engine: Engine
    unusable: set[int]
    """The items that are erased or set aside."""


class Keeper:
    """`objects` are the user's own strategy, learner or encoder, which the file cannot name."""

    def __init__(self, ledger: Ledger, pool: Pool, device: str, objects: dict[str, Any]) -> None:
        self._ledger, self._pool, self.device, self.objects = ledger, pool, device, objects
        self._lock = threading.RLock()
        self._bench: Bench | None = None

    @contextmanager
    def working(self) -> Iterator[Bench]:
        """The engine, on the answers so far, for one thread at a time. Answers can be told meanwhile."""
        with self._lock, self._ledger.lend() as (edition, answers):
            if self._bench is None or self._bench.edition is not edition:
                self._bench = None
                self.adopt(edition, *self._built(edition, answers))
            assert self._bench is not None
            self._bench.engine.answers = answers
            yield self._bench

    def adopt(self, edition: Edition, featurizer: Featurizer, engine: Engine) -> None:
        """Work with this engine until the project is edited."""
        unusable = set_aside(engine.features)
        self._pool.note_set_aside(unusable, range(len(engine.features)))
        if edition.caches.durable:
            if not edition.caches.has("featurizer"):
                edition.caches.put("featurizer", featurizer.state())
            engine.resume(edition.caches)
        self._bench = Bench(edition, featurizer, engine, edition.erased | unusable.keys())

    def featurizer(self) -> Featurizer:
        """The pool's featurizer, without the pool's features if that can be helped."""
        edition = self._ledger.sync().edition
        if (self._bench is None or self._bench.edition is not edition) and (cached := self._cached(edition)):
            return cached
        with self.working() as bench:
            return bench.featurizer

    def forget(self, rows: Array) -> None:
        """Remove these items from the user's cache of embeddings."""
        if self._pool.kind not in ("array", "sparse"):
            self.featurizer().forget(self._pool.items(rows))

    def part(self, name: str) -> Any:
        """The strategy, the learner or the encoder: its name, or the user's own object."""
        if (stored := self._ledger.settings[name]) is None and name not in self.objects:
            raise FewaskError(
                f"This project's {name} was a Python object, which its file cannot keep. "
                f"Give it again, as in Project.open(path, {name}=...)."
            )
        return self.objects[name] if stored is None else stored

    def _cached(self, edition: Edition) -> Featurizer | None:
        if state := edition.caches.get("featurizer"):
            from fewask.features.featurize import load_featurizer

            return load_featurizer(state, device=self.device)
        return None

    def _built(self, edition: Edition, answers: Answers) -> tuple[Featurizer, Engine]:
        from fewask.engine import Engine

        settings, rows = self._ledger.settings, np.arange(answers.size)
        strategy, learner, items = self.part("strategy"), self.part("learner"), self._pool.items(rows)
        beside = given(embeddings=self._pool.embeddings(rows), prior=self._pool.prior(edition.ids, rows))
        if featurizer := self._cached(edition):
            features = featurizer.transform(items, **beside)
        else:
            choices = {"seed": settings["seed"], "text": settings["text"], "encoder": self.part("encoder")}
            featurizer, features = fitted(items, edition.labels, self.device, **choices, **beside)
        return featurizer, Engine(features, answers, strategy, learner, settings["seed"], self.device)


def fitted(items: Any, labels: Labels, device: str, encoder: Any, **options: Any) -> tuple[Featurizer, Features]:
    from fewask.features.featurize import featurize

    return featurize(items, labels, device=device, **given(encoder=None if encoder == "auto" else encoder, **options))


def given(**options: Any) -> dict[str, Any]:
    """The options that are set."""
    return {name: value for name, value in options.items() if value is not None}


def set_aside(features: Features) -> dict[int, str]:
    return {int(row): reason for row, reason in getattr(features, "set_aside", {}).items()}
