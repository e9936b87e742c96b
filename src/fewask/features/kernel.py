"""How alike two items are, measured against a fixed sample of the pool: the anchors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fewask.core.arrays import Array, State
from fewask.features.views import Features

TABLE_NEIGHBOURS, NEIGHBOURS = 10, 25
"""A table's nearest items are nearer than a text's or an image's, so fewer of them say as much."""
WIDTH = 0.4
"""A table's similarity falls to 1/e at this share of the median squared distance."""
COMMON_SHARE, MOST_COMMON = 0.03, 4096
"""Sparse columns that this share of the anchors use are multiplied as dense ones, which is far faster."""

Vectors = tuple[tuple[Tensor, sparse.csr_array | None], ...]


@dataclass(frozen=True)
class Points:
    """Items as the kernel reads them."""

    vectors: Vectors
    """For each view, its dense columns and its rarely used ones."""
    typical: Tensor
    """(items, views): the mean similarity to the anchors."""
    neighbours: Tensor
    """(items, few): the most similar anchors."""

    def __len__(self) -> int:
        return len(self.typical)

    def __getitem__(self, rows: Tensor) -> "Points":
        vectors = tuple((d[rows], None if s is None else s[rows.cpu().numpy()]) for d, s in self.vectors)
        return Points(vectors, self.typical[rows], self.neighbours[rows])

    @classmethod
    def join(cls, parts: list["Points"]) -> Self:
        vectors = []
        for view in zip(*(part.vectors for part in parts), strict=True):
            dense, rare = zip(*view, strict=True)
            vectors.append((torch.cat(dense), None if rare[0] is None else sparse.vstack(rare, format="csr")))
        return cls(tuple(vectors), torch.cat([p.typical for p in parts]), torch.cat([p.neighbours for p in parts]))

    def state(self, prefix: str) -> State:
        state = {"typical": self.typical.cpu().numpy(), "neighbours": self.neighbours.cpu().numpy()}
        for view, (dense, rare) in enumerate(self.vectors):
            state |= _packed(f"dense{view}", dense.cpu().numpy()) | (
                {} if rare is None else _packed(f"rare{view}", rare)
            )
        return {prefix + key: value for key, value in state.items()}

    @classmethod
    def from_state(cls, state: State, prefix: str, device: torch.device) -> Self:
        typical, neighbours = (torch.tensor(state[prefix + key], device=device) for key in ("typical", "neighbours"))
        vectors = tuple(
            (torch.tensor(state[f"{prefix}dense{view}"], device=device), _unpacked(state, f"{prefix}rare{view}"))
            for view in range(len(state["kinds"]))
        )
        return cls(vectors, typical, neighbours)


class Kernel:
    """A mix of parts, each centred on the pool and of variance about 1.

    First comes a similarity for each view: a Gaussian of the distance for a table, else the cosine. Their mean is the
    *plain* similarity. Then each table's inner product, for labels that are simple once answers are many. Last comes
    the plain similarity averaged twice over each item's nearest anchors, which is how the unlabelled items help.
    """

    def __init__(self, kinds: list[str], anchors: list[Any], device: torch.device) -> None:
        self.kinds, self.device, self._anchor_vectors = kinds, device, anchors
        self._common = [_common_columns(block) for block in anchors]
        self._widths = [_width(block) if kind == "table" else 1.0 for kind, block in zip(kinds, anchors, strict=True)]
        vectors = self._split(anchors)
        raw = self._raw(vectors, vectors, straight=True)
        self._levels = [float(part.mean()) for part in raw[: len(kinds)]] + [0.0] * kinds.count("table")
        spreads = [float(part.diagonal().mean()) - level for part, level in zip(raw, self._levels, strict=True)]
        self._scales = [1 / max(spread, 1e-3) for spread in spreads]
        typical = torch.stack([part.mean(dim=1) for part in raw[: len(kinds)]], dim=1)
        self._anchor_parts = self._centred(raw, typical, typical)
        self.anchors = Points(vectors, typical, self._nearest(self.plain))
        near = self.anchors.neighbours
        self._smoothed = _averaged(near, _averaged(near, self.plain).T)
        self._anchor_parts.append(_averaged(near, _averaged(near, self._smoothed).T))
        variance = self._anchor_parts[-1].diagonal().mean().clamp(min=0.01)
        self._smoothed /= variance
        self._anchor_parts[-1] /= variance

    @classmethod
    def fit(cls, features: Features, anchors: Array, device: torch.device) -> Self:
        return cls([view.kind for view in features.views], [view.vectors(anchors) for view in features.views], device)

    def state(self) -> State:
        state = {"kinds": np.array(self.kinds)}
        for view, block in enumerate(self._anchor_vectors):
            state |= _packed(f"anchors{view}", block)
        return state

    @classmethod
    def from_state(cls, state: State, device: torch.device) -> Self:
        kinds = state["kinds"].tolist()
        return cls(kinds, [_unpacked(state, f"anchors{view}") for view in range(len(kinds))], device)

    @cached_property
    def plain(self) -> Tensor:
        """(anchors, anchors)"""
        return self._plain(self._anchor_parts)

    def locate(self, features: Features, rows: Array) -> tuple[Points, Tensor]:
        """Some items, ready to compare, and their plain similarities (rows, anchors). Give the rows in blocks."""
        vectors = self._split([view.vectors(rows) for view in features.views])
        raw = self._raw(vectors, self.anchors.vectors, straight=False)
        typical = torch.stack([part.mean(dim=1) for part in raw], dim=1)
        plain = self._plain(self._centred(raw, typical, self.anchors.typical))
        return Points(vectors, typical, self._nearest(plain)), plain

    def parts(self, a: Points, b: Points) -> list[Tensor]:
        """Each part as (a, b). Those between the anchors are held, so do not change them."""
        if a is b is self.anchors:
            return self._anchor_parts
        if len(a) < len(b):
            smoothed = _averaged(b.neighbours, self.smoothed(a).T).T
        else:
            smoothed = _averaged(a.neighbours, self.smoothed(b).T)
        return [*self._direct(a, b), smoothed]

    def smoothed(self, a: Points) -> Tensor:
        """(a, anchors): the last part between `a` and any item is the mean of this over that item's neighbours."""
        return _averaged(a.neighbours, self._smoothed)

    def __call__(self, a: Points, b: Points, mix: list[float]) -> Tensor:
        """(a, b): the parts, with these variances."""
        return _mixed(self.parts(a, b), mix)

    def unsmoothed(self, a: Points, b: Points, mix: list[float]) -> Tensor:
        """The same without the last part."""
        return _mixed(self._direct(a, b), mix[:-1])

    def _direct(self, a: Points, b: Points) -> list[Tensor]:
        return self._centred(self._raw(a.vectors, b.vectors, straight=True), a.typical, b.typical)

    def _split(self, blocks: list[Any]) -> Vectors:
        vectors = []
        for view, (block, common) in enumerate(zip(blocks, self._common, strict=True)):
            rare = None
            if common is not None:
                block, rare = block[:, common].toarray(), block[:, ~common]
            dense = torch.tensor(block, dtype=torch.float32, device=self.device)
            if self.kinds[view] == "table":
                dense *= (2 / self._widths[view]) ** 0.5
            vectors.append((dense, rare))
        return tuple(vectors)

    def _raw(self, a: Vectors, b: Vectors, straight: bool) -> list[Tensor]:
        """Each view's similarities (a, b); with `straight`, then each table's inner products."""
        parts, products = [], []
        for kind, (dense, rare), (other, other_rare) in zip(self.kinds, a, b, strict=True):
            part = dense @ other.T
            if rare is not None and other_rare is not None:
                part += torch.as_tensor((rare @ other_rare.T).toarray(), device=self.device)
            if kind == "table":
                products += [part.clone()] if straight else []
                halves = [torch.linalg.vector_norm(side, dim=1).square_().div_(2) for side in (dense, other)]
                part.sub_(halves[0][:, None]).sub_(halves[1]).clamp_(-30, 0).exp_()
            parts.append(part)
        return parts + products

    def _centred(self, raw: list[Tensor], a: Tensor, b: Tensor) -> list[Tensor]:
        for view, part in enumerate(raw[: len(self.kinds)]):
            part.sub_(a[:, view, None] - self._levels[view]).sub_(b[:, view].contiguous())
        return [part.mul_(scale) for part, scale in zip(raw, self._scales, strict=False)]

    def _plain(self, parts: list[Tensor]) -> Tensor:
        views = len(self.kinds)
        return parts[0] if views == 1 else sum(parts[2:views], parts[0] + parts[1]) / views

    def _nearest(self, plain: Tensor) -> Tensor:
        count = TABLE_NEIGHBOURS if set(self.kinds) == {"table"} else NEIGHBOURS
        return plain.topk(min(count, plain.shape[1] // 8 + 1), dim=1, sorted=False).indices


def _mixed(parts: list[Tensor], mix: list[float]) -> Tensor:
    total = parts[0] * mix[0]
    for part, weight in zip(parts[1:], mix[1:], strict=True):
        total.add_(part, alpha=weight)
    return total


def _width(block: Array) -> float:
    squares = torch.pdist(torch.as_tensor(block[:: len(block) // 500 + 1])).square()
    return WIDTH * float(squares[squares > 0].median().nan_to_num(1.0))


def _averaged(neighbours: Tensor, table: Tensor) -> Tensor:
    """(items, columns): the mean of the table's rows over each item's neighbours."""
    if not table.numel():
        return table.new_zeros(len(neighbours), table.shape[1])
    return embedding_bag(neighbours, table.contiguous(), mode="mean")


def _common_columns(block: Any) -> Array | None:
    if not sparse.issparse(block):
        return None
    users = np.bincount(block.indices, minlength=block.shape[1])
    return users > max(COMMON_SHARE * block.shape[0], np.sort(users)[-MOST_COMMON:][0])


def _packed(name: str, block: Any) -> State:
    if not sparse.issparse(block):
        return {name: block}
    parts = {"data": block.data, "indices": block.indices, "indptr": block.indptr, "shape": np.array(block.shape)}
    return {f"{name}.{key}": value for key, value in parts.items()}


def _unpacked(state: State, name: str) -> Any:
    if f"{name}.data" not in state:
        return state.get(name)
    data, indices, indptr, shape = (state[f"{name}.{key}"] for key in ("data", "indices", "indptr", "shape"))
    return sparse.csr_array((data, indices, indptr), shape=tuple(shape))
