"""The views that come from texts and images: which encoder makes each, and how it is matched with the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError, unknown_name
from fewask.features.encoders import NONE, Encoder, lacking
from fewask.features.roles import Roles
from fewask.features.views import View, unit_rows
from fewask.features.wording import Phrase, is_english, is_latin

AUTO = "auto"
ENGLISH = "intfloat/e5-small-v2"
ENGLISH_TOPICS = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
MULTILINGUAL_SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGES = "google/siglip-base-patch16-224"
LARGE_POOL_BYTES = 2_000_000
"""Past this much text the largest encoder would take a laptop more than a few minutes."""
PASSAGE_CHARACTERS = 500
"""Texts that are mostly longer than this are passages, which an encoder trained on paraphrases reads poorly."""
CONTEXT_WEIGHT = 0.5
"""What the names above a label count for in its vector, beside 1 each for its own name and its description."""


@dataclass(frozen=True)
class Source:
    """One embedding view: an encoder, applied to an image column or, with no column, to the rows' texts."""

    encoder: str
    column: str | None = None

    def encode(
        self,
        roles: Roles,
        items: Any,
        texts: Sequence[str],
        device: str,
        kept: Array | None = None,
        cached: bool = True,
    ) -> tuple[Array, dict[int, str]]:
        """(items, width) with NaN where there is nothing to encode, and why some files could not be read.

        kept: an earlier result. Only its rows of NaN are encoded, and it is filled in.
        """
        encoder = Encoder(self.encoder, device, cached)
        cells: Any = texts if self.column is None else roles.paths(items, self.column)
        rows = np.arange(len(cells)) if kept is None else np.flatnonzero(lacking(kept))
        if kept is not None and not len(rows):
            return kept, {}
        wanted = cells if kept is None else [cells[row] for row in rows]
        vectors, failed = (encoder.texts(wanted), {}) if self.column is None else encoder.images(wanted)
        if kept is not None and vectors.size:
            kept[rows] = vectors
        return vectors if kept is None else kept, {int(rows[at]): reason for at, reason in failed.items()}

    def view(self, vectors: Array, neutral: Array) -> View:
        """Items with no vector take `neutral`, the pool's mean, which is neither near nor far from any item."""
        missing = lacking(vectors)
        if missing.all():
            vectors = np.tile(neutral, (len(vectors), 1))
        elif vectors.shape[1] != len(neutral):
            raise FewaskError(
                f"The encoder {self.encoder!r} now gives {vectors.shape[1]} numbers an item, but gave {len(neutral)} "
                "for the pool. Put the earlier model back."
            )
        vectors[missing] = neutral
        if self.encoder == NONE:
            return View("embedding", vectors, scale=lambda pixels: unit_rows(pixels - neutral))
        return View("embedding", vectors)

    def label_vectors(self, phrases: Sequence[Phrase], neutral: Array, device: str) -> Array | None:
        """(labels, width) in the view's space, less what they share; `None` if the encoder cannot read them."""
        if self.encoder == NONE:
            return None
        encoder, parts = Encoder(self.encoder, device), [text for phrase in phrases for text in phrase]
        if self.column is None:
            vectors = encoder.texts(parts)
        else:
            readable = self.encoder != IMAGES or is_latin(" ".join(parts))
            vectors = encoder.captions([f"a photo of {text.lower()}." if text and readable else "" for text in parts])
        if vectors.shape[1] <= 1:
            return None
        weights = np.array([1, CONTEXT_WEIGHT, 1], np.float32)
        labels = unit_rows(weights @ np.nan_to_num(vectors).reshape(len(phrases), 3, -1))
        # A few labels say little about what all labels share, so the pool, or for captions 0, counts as two more.
        return labels - (labels.sum(axis=0) + 2 * neutral * (self.column is None)) / (len(labels) + 2)


def choose_sources(
    encoder: Any, roles: Roles, texts: Sequence[str], phrases: Sequence[Phrase], supplied: bool
) -> tuple[Source, ...]:
    """The sources that the setting `encoder` means for this pool. Beside `supplied` embeddings, `auto` is none."""
    if isinstance(encoder, Mapping):
        if odd := [kind for kind in encoder if kind not in ("text", "image")]:
            raise unknown_name("kind of encoder", odd[0], ("text", "image"))
        for_texts, for_images = (_names(encoder.get(kind, AUTO)) for kind in ("text", "image"))
    else:
        for_texts = for_images = _names(encoder)
        if (named := set(for_texts) - {AUTO, NONE}) and bool(roles.texts) == bool(roles.images):
            raise FewaskError(
                "These rows hold both texts and images. Say which the encoder is for: {'text': ..., 'image': ...}."
                if roles.texts
                else f"The encoder {min(named)!r} has nothing to encode: the items hold no text and no image path. "
                "Name the text column, or leave the encoder out."
            )
    sources = []
    for name in for_texts if roles.texts else ():
        names = (name,) if name != AUTO else () if supplied else default_text_encoders(texts, phrases)
        sources += [Source(each) for each in names if each != NONE]
    for name in for_images:
        names = (name,) if name != AUTO else () if supplied else (IMAGES,)
        sources += [Source(each, column) for column in roles.images for each in names]
    return tuple(dict.fromkeys(sources))


def default_text_encoders(texts: Sequence[str], phrases: Sequence[Phrase]) -> tuple[str, ...]:
    """By the pool's language and size, and never by the machine. Two encoders of unlike training beat either alone."""
    large = sum(len(text.encode()) for text in texts) > LARGE_POOL_BYTES
    if not is_english(texts, phrases):
        return (MULTILINGUAL_SMALL if large else MULTILINGUAL,)
    passages = 2 * sum(len(text) > PASSAGE_CHARACTERS for text in texts) > len(texts)
    return ENGLISH, ENGLISH_TOPICS if large or passages else MULTILINGUAL


def _names(encoder: Any) -> list[str]:
    names = []
    for name in encoder if isinstance(encoder, list | tuple) and encoder else [encoder]:
        if not isinstance(name, str | PathLike) or not str(name).strip():
            raise FewaskError(f"The encoder {name!r} is no model's name or folder, nor 'auto' or 'none'. Give one.")
        folder = Path(name).expanduser()
        if isinstance(name, str) and name.casefold() in (AUTO, NONE):
            names.append(name.casefold())
        elif isinstance(name, PathLike) or folder.is_dir() or name.startswith((".", "~")):
            names.append(str(folder.resolve()))
        else:
            names.append(str(name))
    return names
