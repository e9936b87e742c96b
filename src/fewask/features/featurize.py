"""Any items as features: tables, texts, images, or rows that mix them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fewask.core.arrays import Array, State
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features.encoders import lacking
from fewask.features.ngrams import Ngrams
from fewask.features.roles import Roles, plan_roles
from fewask.features.similarity import Similarity, by_meaning, by_spelling, combined
from fewask.features.sources import Source, choose_sources
from fewask.features.supplied import embedding_view, prior_rows
from fewask.features.tables import TableFeaturizer
from fewask.features.views import Features, View
from fewask.features.wording import Phrase, label_phrases

Encoded = list[tuple[Array, dict[int, str]]]
"""For each source: its vectors, and why some files could not be read."""
Kept = Mapping[Source, Array]
"""Vectors that were made earlier, with NaN in the rows that have none yet."""


@dataclass(frozen=True)
class ItemFeaturizer:
    """What was learned from a pool. Its views are in this order: sources, n-grams, table, the user's embeddings."""

    roles: Roles
    sources: tuple[Source, ...]
    neutrals: tuple[Array, ...]
    """For each source, the pool's mean vector."""
    ngrams: Ngrams | None
    table: TableFeaturizer | None
    supplied_width: int | None
    has_prior: bool
    names: Sequence[str]
    phrases: Sequence[Phrase]
    device: str

    def transform(
        self, items: Any, *, embeddings: Any = None, prior: Any = None, encoded: Kept | None = None
    ) -> Features:
        """Features of any items like the pool's. They need `embeddings` just if the pool came with them."""
        if (embeddings is None) != (self.supplied_width is None):
            raise FewaskError(
                "The pool came with its own embeddings. Give `embeddings` for these items too."
                if embeddings is None
                else "The pool came with no embeddings of its own, so these cannot be used. Leave `embeddings` out."
            )
        texts = self.roles.joined_texts(items)
        made = [s.encode(self.roles, items, texts, self.device, (encoded or {}).get(s)) for s in self.sources]
        return self._features(items, texts, made, embeddings, prior)

    def relabel(self, features: Features, labels: Labels, *, prior: Any = None) -> tuple["ItemFeaturizer", Features]:
        """The same views for edited labels. Only new names and descriptions are encoded."""
        edited = replace(self, names=labels.names, phrases=label_phrases(labels))
        similarity = edited._similarity(features.views, self.roles.joined_texts(features.items))
        return edited, replace(features, similarity=similarity, prior=edited._prior(prior, len(features)))

    def state(self) -> State:
        plain = {name: getattr(self, name) for name in ("supplied_width", "has_prior", "names", "phrases")}
        plain |= {"roles": asdict(self.roles), "sources": [asdict(source) for source in self.sources]}
        state = {"settings": np.frombuffer(json.dumps(plain).encode(), np.uint8)}
        state |= {f"neutral.{number}": neutral for number, neutral in enumerate(self.neutrals)}
        if self.ngrams:
            state |= {"ngrams.hashes": self.ngrams.hashes, "ngrams.weights": self.ngrams.weights}
        return state | {f"table.{key}": value for key, value in (self.table.state() if self.table else {}).items()}

    def _features(self, items: Any, texts: list[str], encoded: Encoded, embeddings: Any, prior: Any) -> Features:
        reasons = {row: reason for _, failed in encoded for row, reason in failed.items()}
        set_aside = dict(sorted((reasons | empty_rows(self.roles, items, texts, embeddings is not None)).items()))
        views = [s.view(v, neutral) for s, (v, _), neutral in zip(self.sources, encoded, self.neutrals, strict=True)]
        if self.ngrams:
            views.append(self.ngrams.view(texts))
        if self.table:
            views += self.table.transform(self.roles.table_of(items)).views
        count = views[0].data.shape[0] if views else len(items)
        if embeddings is not None:
            views.append(embedding_view(embeddings, count, self.supplied_width))
        return Features(tuple(views), items, self._similarity(views, texts), self._prior(prior, count), set_aside)

    @cached_property
    def _label_vectors(self) -> list[Array | None]:
        """Kept, so that neither a window of a large pool nor a cluster's worker asks the encoders for them again."""
        pairs = zip(self.sources, self.neutrals, strict=True)
        return [source.label_vectors(self.phrases, neutral, self.device) for source, neutral in pairs]

    def _similarity(self, views: Sequence[View], texts: list[str]) -> Similarity | None:
        meanings = [
            by_meaning(view, neutral, targets)
            for targets, view, neutral in zip(self._label_vectors, views, self.neutrals, strict=False)
            if targets is not None
        ]
        return combined(meanings, by_spelling(texts, self.ngrams, self.phrases) if self.ngrams else None)

    def _prior(self, prior: Any, count: int) -> Callable[[Array], Array] | None:
        if prior is None and not self.has_prior:
            return None
        return prior_rows({} if prior is None else prior, count, self.names)


def featurize(
    items: Any,
    labels: Labels,
    *,
    seed: int = 0,
    device: str = "auto",
    text: str | Iterable[str] | None = None,
    encoder: Any = "auto",
    embeddings: Any = None,
    prior: Any = None,
    encoded: Kept | None = None,
) -> tuple[ItemFeaturizer, Features]:
    """Fit a featurizer to the pool, and give the pool's features with it.

    text: columns of a DataFrame that are free text, whatever they look like.
    encoder: `auto`, `none`, a hub model's name or a folder; a list of these, for a view each;
        or a mapping from `text` and `image` to one of those.
    embeddings: the user's own (items, width) vectors. They take the place of the `auto` encoder.
    prior: the user's own (items, labels) probabilities, or a table or mapping of some labels by name.
    """
    roles, phrases = plan_roles(items, text), label_phrases(labels)
    texts = roles.joined_texts(items)
    sources = choose_sources(encoder, roles, texts, phrases, embeddings is not None)
    table = None if roles.table == [] else TableFeaturizer.fit(roles.table_of(items), seed)
    # Checked before the encoding, which may take minutes.
    count = items.shape[0] if hasattr(items, "shape") else len(items)
    width = None if embeddings is None else embedding_view(embeddings, count).data.shape[1]
    if prior is not None:
        prior_rows(prior, count, labels.names)
    made = [source.encode(roles, items, texts, device, (encoded or {}).get(source)) for source in sources]
    usable = [(source, part) for source, part in zip(sources, made, strict=True) if part[0].size]
    reasons = [reason for _, failed in made for reason in failed.values()]
    if len(set().union(*(failed for _, failed in made))) == count or not (usable or any(texts) or table or width):
        raise FewaskError(f"None of the items can be read: {reasons[0] if reasons else 'all are empty'}. Give others.")
    featurizer = ItemFeaturizer(
        roles,
        tuple(source for source, _ in usable),
        tuple(_mean_row(vectors) for _, (vectors, _) in usable),
        Ngrams.fit(texts, seed) if any(texts) else None,
        table,
        width,
        prior is not None,
        labels.names,
        phrases,
        str(device),
    )
    return featurizer, featurizer._features(items, texts, [part for _, part in usable], embeddings, prior)


def load_featurizer(state: State, labels: Labels | None = None, *, device: str = "auto") -> ItemFeaturizer:
    """The featurizer that gave this `state()`; with `labels`, for those in place of the ones that it had."""
    plain = json.loads(state["settings"].tobytes())
    table = {key.removeprefix("table."): value for key, value in state.items() if key.startswith("table.")}
    return ItemFeaturizer(
        Roles(**plain["roles"]),
        tuple(Source(**source) for source in plain["sources"]),
        tuple(state[f"neutral.{number}"] for number in range(len(plain["sources"]))),
        Ngrams(state["ngrams.hashes"], state["ngrams.weights"]) if "ngrams.hashes" in state else None,
        TableFeaturizer.from_state(table) if table else None,
        plain["supplied_width"],
        plain["has_prior"],
        labels.names if labels else plain["names"],
        label_phrases(labels) if labels else plain["phrases"],
        str(device),
    )


def empty_rows(roles: Roles, items: Any, texts: list[str], supplied: bool) -> dict[int, str]:
    """The rows with nothing in them at all, each with the reason for setting it aside."""
    if roles.table is None or supplied:
        return {}
    columns: list[Any] = [roles.paths(items, name) for name in roles.images]
    columns += [texts] if roles.texts else []
    empty = [row for row, cells in enumerate(zip(*columns, strict=True)) if not any(cells)]
    if empty and roles.table:
        cells = roles.table_of(items).iloc[empty].astype("string").fillna("")
        empty = [row for row, cell in zip(empty, cells.to_numpy(), strict=True) if not "".join(cell).strip()]
    return dict.fromkeys(empty, "the text is empty" if roles.texts else "no image is given")


def _mean_row(vectors: Array) -> Array:
    return np.mean(vectors, axis=0, where=~lacking(vectors)[:, None], dtype=float).astype(np.float32)
