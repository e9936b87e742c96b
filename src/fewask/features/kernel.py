"""How alike two items are, measured against a fixed sample of the pool: the anchors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fewask.core.arrays import Array, Matrix, State
from fewask.features.views import Features

NEIGHBOURS = 10
WIDTH = 0.7
"""A table's similarity falls to 1/e at this share of the median squared distance."""
COMMON_SHARE, MOST_COMMON = 0.03, 4096
"""Sparse columns that this share of the anchors use are multiplied as dense ones, which is far faster."""


@dataclass(frozen=True)
class Points:
    """Items as the kernel reads them."""

    vectors: tuple[tuple[Tensor, sparse.csr_array | None], ...]
    """For each view, its dense columns and its rarely used ones."""
    typical: Tensor
    """(items, views): the mean similarity to the anchors."""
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
            for view in range(typical.shape[1])
        )
        return cls(vectors, typical, neighbours)


class Kernel:
    """A weighted sum of parts, each centred on the pool and of variance about 1.

    Each view gives a part: a Gaussian of the distance for a table, else the cosine. The last part is their mean,
    averaged twice over each item's nearest anchors, which is how the unlabelled items help.
    """

    def __init__(self, kinds: list[str], anchors: list[Matrix], device: torch.device) -> None:
        self.kinds, self.device, self._anchor_vectors = kinds, device, anchors
        self._common = [_common_columns(block) for block in anchors]
        self._widths = [1.0] * len(kinds)
        for view, block in enumerate(anchors):
            if kinds[view] == "table":
                squares = torch.pdist(torch.as_tensor(block[:: len(block) // 500 + 1])).square()
                self._widths[view] = WIDTH * float(squares[squares > 0].median().nan_to_num(1.0))
        vectors = self._split(anchors)
        raw = [self._raw(view, vectors, vectors) for view in range(len(kinds))]
        self._level = [float(part.mean()) for part in raw]
        self._spread = [
            max(float(p.diagonal().mean()) - level, 1e-3) for p, level in zip(raw, self._level, strict=True)
        ]
        self.anchors, blend = self._locate(vectors, raw, vectors_of_anchors=True)
        near = self.anchors.neighbours
        self._smooth = _averaged(near, _averaged(near, blend).T)
        sample = near[:: len(near) // 500 + 1]
        self._smooth /= _averaged(sample, _averaged(sample, self._smooth).T).diagonal().mean().clamp(min=1e-3)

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

    def points(self, features: Features, rows: Array) -> Points:
        """Some items, ready to compare. The work is rows x anchors, so give the rows in blocks."""
        vectors = self._split([view.vectors(rows) for view in features.views])
        raw = [self._raw(view, vectors, self.anchors.vectors) for view in range(len(self.kinds))]
        return self._locate(vectors, raw)[0]

    def part(self, part: int, a: Points, b: Points) -> Tensor:
        """(a, b): one part of the kernel."""
        if part == len(self.kinds):
            if len(a) < len(b):
                return self.part(part, b, a).T
            return _averaged(a.neighbours, _averaged(b.neighbours, self._smooth).T)
        return self._centred(part, self._raw(part, a.vectors, b.vectors), a.typical, b.typical)

    def __call__(self, a: Points, b: Points, weights: list[float]) -> Tensor:
        """(a, b): the parts, summed with these weights."""
        total = self.part(0, a, b).mul_(weights[0])
        for part in range(1, len(weights)):
            total.add_(self.part(part, a, b), alpha=weights[part])
        return total

    def _split(self, blocks: list[Matrix]) -> tuple[tuple[Tensor, sparse.csr_array | None], ...]:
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

    def _raw(self, view: int, a: tuple, b: tuple) -> Tensor:
        (dense, rare), (other, other_rare) = a[view], b[view]
        if self.kinds[view] == "table":
            if len(dense) < len(other):
                return (_swap_last(dense) @ other.T).clamp_(-40, 0).exp_()
            return (dense @ _swap_last(other).T).clamp_(-40, 0).exp_()
        product = dense @ other.T
        if rare is not None and rare.nnz and other_rare.nnz:
            product += torch.as_tensor((rare @ other_rare.T).toarray(), device=self.device)
        return product

    def _centred(self, view: int, raw: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return raw.sub_(a[:, view, None] - self._level[view]).sub_(b[:, view]).div_(self._spread[view])

    def _locate(self, vectors: tuple, raw: list[Tensor], vectors_of_anchors: bool = False) -> tuple[Points, Tensor]:
        """Points from their similarities to the anchors, and the mean of those once centred."""
        typical = torch.stack([part.mean(dim=1) for part in raw], dim=1)
        theirs = typical if vectors_of_anchors else self.anchors.typical
        blend, *others = (self._centred(view, part, typical, theirs) for view, part in enumerate(raw))
        for other in others:
            blend += other
        neighbours = blend.topk(min(NEIGHBOURS, -(-len(theirs) // 4)), dim=1, sorted=False).indices
        return Points(vectors, typical, neighbours), blend


def _averaged(neighbours: Tensor, table: Tensor) -> Tensor:
    """(items, columns): the mean of the table's rows over each item's neighbours."""
    if not table.numel():
        return table.new_zeros(len(neighbours), table.shape[1])
    return embedding_bag(neighbours, table.contiguous(), mode="mean")


def _swap_last(dense: Tensor) -> Tensor:
    return torch.cat([dense[:, :-2], dense[:, -2:].flip(1)], dim=1)


def _common_columns(block: Matrix) -> Array | None:
    if not sparse.issparse(block):
        return None
    users = np.bincount(block.indices, minlength=block.shape[1])
    return users > max(COMMON_SHARE * block.shape[0], np.sort(users)[-MOST_COMMON:][0])


def _packed(name: str, block: Matrix) -> State:
    if not sparse.issparse(block):
        return {name: block}
    parts = {"data": block.data, "indices": block.indices, "indptr": block.indptr, "shape": np.array(block.shape)}
    return {f"{name}.{key}": value for key, value in parts.items()}


def _unpacked(state: State, name: str) -> Matrix:
    if f"{name}.data" not in state:
        return state.get(name)
    data, indices, indptr, shape = (state[f"{name}.{key}"] for key in ("data", "indices", "indptr", "shape"))
    return sparse.csr_array((data, indices, indptr), shape=tuple(shape))
