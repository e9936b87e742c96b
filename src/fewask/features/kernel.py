"""How alike two items are, measured against a fixed sample of the pool: the anchors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fewask.core.arrays import Array, State
from fewask.features.views import Features

NEIGHBOURS = 10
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
    """(items,): the mean similarity to the anchors."""
    neighbours: Tensor
    """(items, NEIGHBOURS): the most similar anchors."""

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
    """Centred on the pool, with a variance of about 1.

    Each view gives a similarity: a Gaussian of the distance for a table, else the cosine. Their mean is the *plain*
    similarity. A share `smooth` of it is replaced by its average, taken twice, over each item's nearest anchors,
    which is how the unlabelled items help.
    """

    def __init__(self, kinds: list[str], anchors: list[Any], smooth: float, device: torch.device) -> None:
        self.kinds, self.smooth, self.device, self._anchor_vectors = kinds, smooth, device, anchors
        self._common = [_common_columns(block) for block in anchors]
        self._widths = [_width(block) if kind == "table" else 1.0 for kind, block in zip(kinds, anchors, strict=True)]
        vectors = self._split(anchors)
        raw = self._raw(vectors, vectors)
        self._levels = torch.stack([part.mean() for part in raw])
        spreads = torch.stack([part.diagonal().mean() for part in raw]) - self._levels
        self._weights = 1 / (len(kinds) * spreads.clamp(min=1e-3))
        self.anchors, self.plain = self._locate(vectors, raw, None)
        """The anchors, and their plain similarities."""
        near = self.anchors.neighbours
        self._smoothed = _averaged(near, _averaged(near, self.plain).T)
        sample = near[:: len(near) // 500 + 1]
        variance = _averaged(sample, _averaged(sample, self._smoothed).T).diagonal().mean()
        self._smoothed *= smooth / variance.clamp(min=0.01)

    @classmethod
    def fit(cls, features: Features, anchors: Array, smooth: float, device: torch.device) -> Self:
        views = features.views
        return cls([view.kind for view in views], [view.vectors(anchors) for view in views], smooth, device)

    def state(self) -> State:
        state = {"kinds": np.array(self.kinds), "smooth": np.array(self.smooth)}
        for view, block in enumerate(self._anchor_vectors):
            state |= _packed(f"anchors{view}", block)
        return state

    @classmethod
    def from_state(cls, state: State, device: torch.device) -> Self:
        kinds = state["kinds"].tolist()
        anchors = [_unpacked(state, f"anchors{view}") for view in range(len(kinds))]
        return cls(kinds, anchors, float(state["smooth"]), device)

    def locate(self, features: Features, rows: Array) -> tuple[Points, Tensor]:
        """Some items, ready to compare, and their plain similarities (rows, anchors). Give the rows in blocks."""
        vectors = self._split([view.vectors(rows) for view in features.views])
        return self._locate(vectors, self._raw(vectors, self.anchors.vectors), self.anchors.typical)

    def __call__(self, a: Points, b: Points) -> Tensor:
        """(a, b)"""
        if a is b is self.anchors:
            plain = self.plain.clone()
        else:
            plain = self._centred(self._summed(self._raw(a.vectors, b.vectors)), a.typical, b.typical)
        if len(a) < len(b):
            smoothed = _averaged(b.neighbours, _averaged(a.neighbours, self._smoothed).T).T
        else:
            smoothed = _averaged(a.neighbours, _averaged(b.neighbours, self._smoothed).T)
        return plain.mul_(1 - self.smooth).add_(smoothed)

    def _split(self, blocks: list[Any]) -> Vectors:
        vectors = []
        for view, (block, common) in enumerate(zip(blocks, self._common, strict=True)):
            rare = None
            if common is not None:
                block, rare = block[:, common].toarray(), block[:, ~common]
            dense = torch.tensor(block, dtype=torch.float32, device=self.device)
            if self.kinds[view] == "table":  # with these two columns, one product gives the distances
                dense *= (2 / self._widths[view]) ** 0.5
                half = dense.square().sum(dim=1, keepdim=True) / -2
                dense = torch.cat([dense, half, torch.ones_like(half)], dim=1)
            vectors.append((dense, rare))
        return tuple(vectors)

    def _raw(self, a: Vectors, b: Vectors) -> list[Tensor]:
        """Each view's similarities (a, b)."""
        parts = []
        for kind, (dense, rare), (other, other_rare) in zip(self.kinds, a, b, strict=True):
            if kind == "table":
                pair = (_swap_last(dense), other) if len(dense) < len(other) else (dense, _swap_last(other))
                parts.append((pair[0] @ pair[1].T).clamp_(-30, 0).exp_())
                continue
            parts.append(dense @ other.T)
            if rare is not None and other_rare is not None:
                parts[-1] += torch.as_tensor((rare @ other_rare.T).toarray(), device=self.device)
        return parts

    def _summed(self, raw: list[Tensor]) -> Tensor:
        total = raw[0].mul_(self._weights[0])
        for part, weight in zip(raw[1:], self._weights[1:], strict=True):
            total.addcmul_(part, weight)
        return total

    def _centred(self, summed: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return summed.sub_(a[:, None] - self._levels @ self._weights).sub_(b)

    def _locate(self, vectors: Vectors, raw: list[Tensor], anchors: Tensor | None) -> tuple[Points, Tensor]:
        summed = self._summed(raw)
        typical = summed.mean(dim=1)
        plain = self._centred(summed, typical, typical if anchors is None else anchors)
        neighbours = plain.topk(min(NEIGHBOURS, -(-plain.shape[1] // 4)), dim=1, sorted=False).indices
        return Points(vectors, typical, neighbours), plain


def _width(block: Array) -> float:
    squares = torch.pdist(torch.as_tensor(block[:: len(block) // 500 + 1])).square()
    return WIDTH * float(squares[squares > 0].median().nan_to_num(1.0))


def _averaged(neighbours: Tensor, table: Tensor) -> Tensor:
    """(items, columns): the mean of the table's rows over each item's neighbours."""
    if not table.numel():
        return table.new_zeros(len(neighbours), table.shape[1])
    return embedding_bag(neighbours, table.contiguous(), mode="mean")


def _swap_last(dense: Tensor) -> Tensor:
    return torch.cat([dense[:, :-2], dense[:, -2:].flip(1)], dim=1)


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
