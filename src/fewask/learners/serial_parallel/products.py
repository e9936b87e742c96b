"""The network's two costly products, with their gradients: by a sparse matrix, and of heads with their tiles."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from fewask.core.arrays import Array, Matrix

SPARSE_SHARE = 0.15
"""Input with a smaller share of non-zero numbers is multiplied as sparse."""


@dataclass(frozen=True)
class Sparse:
    """Held by rows and by columns, so that the product and its gradient are each one `embedding_bag`.

    That is several times faster than `torch.sparse`, and adds in a fixed order on a GPU too.
    """

    by_row: tuple[Tensor, Tensor]
    by_column: tuple[Tensor, Tensor]
    order: Tensor
    """Where in `values` each entry of `by_column` is."""
    values: Tensor | None
    """`None` if all are 1."""

    @classmethod
    def of(cls, matrix: sparse.csr_array, device: torch.device) -> Self:
        places = sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape).tocsc()
        parts = (matrix.indices, matrix.indptr[:-1], places.indices, places.indptr[:-1], places.data)
        a, b, c, d, order = (torch.as_tensor(part.astype(np.int64), device=device) for part in parts)
        values = None if (matrix.data == 1).all() else torch.as_tensor(matrix.data, dtype=torch.float32, device=device)
        return cls((a, b), (c, d), order, values)

    @classmethod
    def picking(cls, rows: Array, count: int, device: torch.device) -> Self:
        """The matrix that picks these of `count` rows. The row -1 is all zeros."""
        real = rows >= 0
        starts = np.concatenate([[0], np.cumsum(real)])
        return cls.of(sparse.csr_array((np.ones(starts[-1]), rows[real], starts), (len(rows), count)), device)

    def times(self, factors: Tensor) -> Self:
        """With each stored entry multiplied by its factor."""
        return replace(self, values=factors if self.values is None else self.values * factors)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Sparse) -> Tensor:
        ctx.matrix = matrix
        return _sum_rows(dense.detach(), matrix.by_row, matrix.values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        matrix = ctx.matrix
        values = None if matrix.values is None else matrix.values.index_select(0, matrix.order)
        return _sum_rows(gradient.contiguous(), matrix.by_column, values), None


class TileProduct(torch.autograd.Function):
    """`torch.bmm` of weights (tiles, out, in) and inputs (tiles, in, length) that lie in memory a cell at a time.

    Each of the three products runs in the layout that BLAS is fastest at, and the inputs' gradient needs no copy.
    """

    @staticmethod
    def forward(ctx: Any, weights: Tensor, inputs: Tensor) -> Tensor:
        ctx.save_for_backward(weights, inputs)
        return torch.bmm(weights.mT.contiguous().mT, inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        weights, inputs = ctx.saved_tensors
        return torch.bmm(gradient, inputs.mT), torch.bmm(gradient.mT, weights).mT


def _sum_rows(dense: Tensor, bags: tuple[Tensor, Tensor], weights: Tensor | None) -> Tensor:
    rows, starts = bags
    return embedding_bag(rows, dense, starts, mode="sum", per_sample_weights=weights)


def as_input(x: Matrix, device: torch.device) -> Tensor | Sparse:
    """Rows of features in the form that multiplies fastest."""
    if (x.nnz if isinstance(x, sparse.csr_array) else np.count_nonzero(x)) < SPARSE_SHARE * x.shape[0] * x.shape[1]:
        return Sparse.of(sparse.csr_array(x), device)
    return as_dense(x, device)


def as_dense(x: Matrix, device: torch.device) -> Tensor:
    return torch.as_tensor(x.toarray() if isinstance(x, sparse.csr_array) else x, device=device)
