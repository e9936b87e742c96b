"""Training the network with Adam, to a plateau."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from fewask.core.arrays import Array, Matrix, State
from fewask.core.errors import FewaskError
from fewask.core.progress import progress_bar
from fewask.learners.losses import cross_entropy
from fewask.learners.serial_parallel.cells import Cells
from fewask.learners.serial_parallel.network import Dropout, Network, probability
from fewask.learners.serial_parallel.options import Options
from fewask.learners.serial_parallel.products import Sparse, as_input

CHECK_STEPS = 100
FULL_BATCH_ROWS, FULL_BATCH_CELLS, BATCH_ROWS = 10_000, 1_000_000, 512
Term = Callable[[Callable[[Tensor], Tensor]], Tensor]


@dataclass(frozen=True)
class RowBatch:
    """Some training rows, ready on the device. Its weights are scaled so that the loss is a mean over known cells."""

    x: Tensor | Sparse
    cells: Cells

    def outputs(self, network: Network, dropout: Dropout | None = None) -> Tensor:
        return network.heads(network.embed(self.x, dropout), self.cells)

    def loss(self, network: Network, dropout: Dropout | None = None) -> Tensor:
        """Cross-entropy for one output a label. For two, the squared error from (1, 0) for no and (0, 1) for yes."""
        outputs, yes, weights = self.outputs(network, dropout), self.cells.yes, self.cells.weights
        if outputs.shape[1] == 1:
            return cross_entropy(outputs, yes, weights)
        errors = functional.mse_loss(outputs.sigmoid(), torch.cat([1 - yes, yes], dim=1), reduction="none")
        return (errors * weights).sum() / 2


def row_batches(
    x: Matrix, truth: Array, weights: Array, options: Options, rng: np.random.Generator, device: torch.device
) -> list[RowBatch]:
    """The rows as one batch, or dealt at random into batches of equal size."""
    known = np.count_nonzero(weights)
    small = len(truth) <= FULL_BATCH_ROWS and known <= FULL_BATCH_CELLS
    count = -(-len(truth) // (options.batch or (len(truth) if small else BATCH_ROWS)))
    # Picking a cell's row costs a quarter of a head unit for each shared unit, which pays only if few cells are known.
    dense_share = 1 / (1 + options.shared[-1] / (4 * (*options.head, options.outputs)[0]))
    parts = np.array_split(rng.permutation(len(truth)), count) if count > 1 else [np.arange(len(truth))]
    return [
        RowBatch(as_input(x[rows], device), Cells.of(truth[rows], weights[rows] * (count / known), dense_share, device))
        for rows in parts
    ]


@torch.no_grad()
def accuracy(network: Network, batches: list[RowBatch]) -> float:
    """The share of the answered cells that the network gets right."""
    right = total = 0
    for batch in batches:
        known = batch.cells.weights[:, 0] > 0
        right += int((known & ((probability(batch.outputs(network)) > 0.5) == batch.cells.yes[:, 0])).sum())
        total += int(known.sum())
    return right / total


@dataclass(frozen=True)
class Moments:
    """What Adam keeps for each parameter. Carried from round to round, they keep settled weights from being jolted."""

    means: list[Tensor]
    squares: list[Tensor]
    counts: list[Tensor]

    @classmethod
    def zero(cls, network: Network) -> Self:
        means, squares = ([torch.zeros_like(part) for part in network.parameters] for _ in range(2))
        return cls(means, squares, [part.new_zeros(()) for part in network.parameters])

    def copy(self, device: torch.device) -> Self:
        return type(self)(*([part.to(device, copy=True) for part in parts] for parts in vars(self).values()))

    def state(self) -> State:
        return {f"{k}{i}": part.cpu().numpy() for k, parts in vars(self).items() for i, part in enumerate(parts)}

    @classmethod
    def from_state(cls, state: State, count: int) -> Self:
        return cls(*([torch.tensor(state[f"{field.name}{i}"]) for i in range(count)] for field in fields(cls)))


def train(
    start: Network,
    moments: Moments,
    batches: list[RowBatch],
    options: Options,
    rng: np.random.Generator,
    association: Term | None = None,
) -> tuple[Network, int]:
    """A trained copy of `start`, and the steps it took: `options.steps`, and then more until accuracy levels off.

    The `moments` are updated in place.
    """
    network = start.map(lambda part: part.clone().requires_grad_())
    result = start.map(torch.clone) if options.averaging else network.map(Tensor.detach)
    stepper = _steps(network, moments, batches, options, rng, association)
    taken = 0
    with progress_bar(options.steps, "Training", "steps") as bar:

        def advance(steps: int) -> None:
            nonlocal taken
            bar.total = taken + steps
            for _ in range(steps):
                next(stepper)
                taken += 1
                if options.averaging:
                    share = (1 - options.averaging) / (1 - options.averaging**taken)
                    for mean, part in zip(result.parameters, network.parameters, strict=True):
                        mean.lerp_(part.detach(), share)
                bar.update()

        advance(options.steps)
        if options.tol is not None:
            before, now = -np.inf, accuracy(result, batches)
            while now - before >= options.tol:
                advance(CHECK_STEPS)
                before, now = now, accuracy(result, batches)
    if not all(part.isfinite().all() for part in result.parameters):
        raise FewaskError("The network's weights grew without bound. Lower the rate, or scale the features.")
    return result, taken


def _steps(
    network: Network,
    moments: Moments,
    batches: list[RowBatch],
    options: Options,
    rng: np.random.Generator,
    association: Term | None,
) -> Iterator[None]:
    """Takes one step each time it is advanced."""
    parameters = network.parameters
    device = parameters[0].device
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
    dropout = Dropout(options.input_dropout, options.dropout, generator)
    # The functional form: `torch.optim.Adam` takes seconds to import, and longer a step than a small network does.
    update = partial(adam, fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0)
    while True:
        for index in rng.permutation(len(batches)):
            with torch.enable_grad():
                loss = batches[index].loss(network, dropout)
                if association is not None:
                    loss = loss + options.association * association(network.embed)
            gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, parameters)]
            with torch.no_grad():
                for weight in network.weights if options.weight_decay else ():
                    weight *= 1 - options.rate * options.weight_decay
                update(parameters, gradients, moments.means, moments.squares, [], moments.counts, lr=options.rate)
            yield
