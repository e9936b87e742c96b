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
from fewask.store.ledger import Edition, Ledger
from fewask.store.pool import Pool
from fewask.store.settings import is_built_in

if TYPE_CHECKING:
    from fewask.engine.engine import Engine
    from fewask.engine.shelf import Shelf
    from fewask.features.featurize import ItemFeaturizer
    from fewask.features.roles import Roles
    from fewask.features.views import Features


@dataclass(frozen=True)
class Bench:
    """An engine, with the edition of the project that it was built for."""

    edition: Edition
    featurizer: ItemFeaturizer
    engine: Engine
    unusable: set[int]
    """The items that are erased or set aside."""


class Keeper:
    """`objects` are the user's own strategy or learner, which the file cannot name."""

    def __init__(self, ledger: Ledger, pool: Pool, device: str, objects: dict[str, Any]) -> None:
        self._ledger, self._pool, self.device, self.objects = ledger, pool, device, objects
        self._lock = threading.RLock()
        self._bench: Bench | None = None

    @contextmanager
    def working(self) -> Iterator[Bench]:
        """The engine, on the answers so far, for one thread at a time. Answers can be told meanwhile."""
        self._ledger.database.check_no_transaction("ask or predict")
        with self._lock, self._ledger.lend() as (edition, answers):
            if self._bench is None or self._bench.edition is not edition:
                self.adopt(edition, *self._built(edition, answers))
            assert self._bench is not None
            self._bench.engine.answers = answers
            yield self._bench

    def adopt(self, edition: Edition, featurizer: ItemFeaturizer, engine: Engine, shelf: Shelf | None = None) -> None:
        """Work with this engine until the project is edited."""
        from fewask.engine.shelf import Shelf

        engine.use(shelf or Shelf(self._pool, edition.ids, featurizer, engine.features))
        unusable = engine.features.set_aside
        roles = self._ledger.settings["roles"]
        if texts := [name for name in featurizer.roles.texts if name not in roles["texts"] + roles["images"]]:
            self._ledger.settings["roles"] = roles | {"texts": roles["texts"] + texts}  # added rows showed it
        self._pool.note_set_aside(unusable, range(len(engine.features)))
        if edition.caches.durable:
            if not edition.caches.has("featurizer"):
                edition.caches.put("featurizer", featurizer.state())
            engine.resume(edition.caches)
        self._bench = Bench(edition, featurizer, engine, edition.erased | unusable.keys())

    def featurizer(self) -> ItemFeaturizer:
        """The pool's featurizer, without the pool's features if that can be helped."""
        edition = self._ledger.sync().edition
        if (self._bench is None or self._bench.edition is not edition) and (cached := self._cached(edition)):
            return cached
        with self.working() as bench:
            return bench.featurizer

    def roles(self) -> Roles:
        """Which parts of the items are texts, images and a table."""
        from fewask.features.roles import Roles

        return Roles(**self._ledger.settings["roles"])

    def forget(self, rows: Array) -> None:
        """Take these items out of the user's cache of embeddings. It loads no model."""
        from fewask.features.cache import open_cache

        roles = self.roles()
        if roles.texts or roles.images:
            items = self._pool.items(rows)
            with open_cache() as cache:
                paths = [path for name in roles.images for path in roles.paths(items, name) if path]
                cache.forget(roles.joined_texts(items), paths)

    def part(self, name: str) -> Any:
        """The strategy or the learner: its name, or the user's own."""
        if is_built_in(stored := self._ledger.settings[name]):
            return stored
        if name not in self.objects:
            raise FewaskError(
                f"This project's {name} is your own code, which its file neither keeps nor runs. "
                f"Give it again, as in Project.open(path, {name}=...), or name another with `configure`."
            )
        return self.objects[name]

    def _cached(self, edition: Edition) -> ItemFeaturizer | None:
        from fewask.features.featurize import load_featurizer

        state = edition.caches.get("featurizer")
        return load_featurizer(state, edition.labels, device=self.device) if state else None

    def _built(self, edition: Edition, answers: Answers) -> tuple[ItemFeaturizer, Engine, Shelf]:
        from fewask.engine.engine import Engine
        from fewask.engine.shelf import Shelf

        strategy, learner, seed = self.part("strategy"), self.part("learner"), self._ledger.settings["seed"]
        if self._pool.is_large:
            self._bench = None
            shelf = Shelf(self._pool, edition.ids, self._cached(edition) or self._sampled(edition, seed), answers.size)
        else:
            shelf = Shelf(self._pool, edition.ids, *self._featurized(edition, np.arange(answers.size), seed))
        return shelf.featurizer, Engine(shelf.features, answers, strategy, learner, seed, self.device), shelf

    def _sampled(self, edition: Edition, seed: int) -> ItemFeaturizer:
        """A large pool's featurizer, from a sample of it."""
        from fewask.engine.shelf import Inputs, fitting_rows, kept_sources

        rows = fitting_rows(len(self._pool), self.roles(), seed)
        return self._fitted(
            edition, seed, **Inputs.of(self._pool, edition.ids, kept_sources(self._pool), rows).given()
        )[0]

    def _featurized(self, edition: Edition, rows: Array, seed: int) -> tuple[ItemFeaturizer, Features]:
        """From the features at hand if only labels were edited, else with the stored featurizer, else from nothing."""
        prior = self._pool.prior(edition.ids, rows)
        if self._bench and self._bench.edition.pool_revision == edition.pool_revision:
            return self._bench.featurizer.relabel(self._bench.engine.features, edition.labels, prior=prior)
        self._bench = None  # frees the old features first
        items, embeddings = self._pool.items(rows), self._pool.embeddings(rows)
        if featurizer := self._cached(edition):
            return featurizer, featurizer.transform(items, embeddings=embeddings, prior=prior)
        return self._fitted(edition, seed, items, embeddings=embeddings, prior=prior)

    def _fitted(self, edition: Edition, seed: int, items: Any, **beside: Any) -> tuple[ItemFeaturizer, Features]:
        from fewask.features.featurize import featurize

        text = self.roles().texts if self._pool.kind == "frame" else None
        encoder = self._ledger.settings["encoder"]
        return featurize(items, edition.labels, seed=seed, device=self.device, text=text, encoder=encoder, **beside)
