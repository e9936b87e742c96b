"""The network itself, as plain tensors and two functions of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewask.learners.serial_parallel.cells import Cells
from fewask.learners.serial_parallel.products import Sparse, TileProduct

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "elu": functional.elu,
    "leaky_relu": functional.leaky_relu,
    "softplus": functional.softplus,
    "identity": torch.positive,
}


@dataclass(frozen=True)
class Dropout:
    """The shares of the input and of each shared layer's units that a training step leaves out."""

    inputs: float
    shared: float
    generator: torch.Generator

    def __call__(self, x: Tensor | Sparse, layer: int) -> Tensor | Sparse:
        if not (share := self.shared if layer else self.inputs):
            return x
        shape = x.order.shape if isinstance(x, Sparse) else x.shape
        kept = torch.rand(shape, generator=self.generator, device=self.generator.device).ge_(share).div_(1 - share)
        return x.times(kept) if isinstance(x, Sparse) else x * kept


@dataclass(frozen=True)
class Network:
    """All layers in order, the shared ones first.

    weights: (in, out) for a shared layer, and (labels, out, in) for a layer of the heads.
    biases: (out,) and (labels, out, 1).
    activations: one for each layer but the last.
    """

    weights: list[Tensor]
    biases: list[Tensor]
    activations: tuple[str, ...]

    @classmethod
    def fresh(
        cls, shared: Sequence[int], head: Sequence[int], labels: int, activations: tuple[str, ...], seed: int
    ) -> Self:
        """Drawn as `torch.nn.Linear` draws. The widths include those of the input and the output."""
        rng = np.random.default_rng(seed)

        def draw(inputs: int, *shape: int) -> Tensor:
            return torch.as_tensor((2 * rng.random(shape, np.float32) - 1) * inputs**-0.5)

        serial, parallel = list(pairwise(shared)), list(pairwise([shared[-1], *head]))
        weights = [draw(a, a, b) for a, b in serial] + [draw(a, labels, b, a) for a, b in parallel]
        biases = [draw(a, b) for a, b in serial] + [draw(a, labels, b, 1) for a, b in parallel]
        return cls(weights, biases, activations)

    @property
    def depth(self) -> int:
        """How many layers are shared."""
        return sum(weight.ndim == 2 for weight in self.weights)

    @property
    def parameters(self) -> list[Tensor]:
        return self.weights + self.biases

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, weights=list(map(change, self.weights)), biases=list(map(change, self.biases)))

    def embed(self, x: Tensor | Sparse, dropout: Dropout | None = None) -> Tensor:
        """(rows, width): the serial part."""
        for layer in range(self.depth):
            x = x if dropout is None else dropout(x, layer)
            x = ACTIVATIONS[self.activations[layer]]((x @ self.weights[layer]).add_(self.biases[layer]))
        x = x if dropout is None else dropout(x, self.depth)
        assert isinstance(x, Tensor)
        return x

    def heads(self, code: Tensor, cells: Cells | None = None) -> Tensor:
        """The parallel part, before the last sigmoid: (labels, outputs, rows), or (tiles, outputs, length)."""
        x = code.T
        if cells is not None and cells.rows is not None:
            x = (cells.rows @ code).view(len(cells.yes), -1, code.shape[1]).mT
        for layer in range(self.depth, len(self.weights)):
            weight, bias = self.weights[layer], self.biases[layer]
            if cells is not None and cells.heads is not None:
                weight, bias = ((cells.heads @ part.flatten(1)).view(-1, *part.shape[1:]) for part in (weight, bias))
            if x.ndim == 2:
                x = torch.addmm(bias.flatten(0, 1), weight.flatten(0, 1), x).view(*weight.shape[:2], -1)
            elif layer == self.depth:
                x = TileProduct.apply(weight, x) + bias
            else:
                x = torch.baddbmm(bias, weight, x)
            if layer < len(self.activations):
                x = ACTIVATIONS[self.activations[layer]](x)
        return x


def probability(outputs: Tensor) -> Tensor:
    """From (n, outputs, m) to (n, m). For MASP's two outputs it is (1 - o0 + o1) / 2, above a half where o1 > o0."""
    if outputs.shape[1] == 1:
        return outputs[:, 0].sigmoid()
    return ((-outputs[:, 0]).sigmoid() + outputs[:, 1].sigmoid()) / 2
