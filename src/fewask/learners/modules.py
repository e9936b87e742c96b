"""Any PyTorch module as a learner."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from fewask.core.answers import Answers
from fewask.core.arrays import Array, State
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.core.progress import progress_bar
from fewask.features.views import Features
from fewask.learners.association import association_term
from fewask.learners.base import Model
from fewask.learners.losses import CHAMP_LOSSES, cell_weights, class_cross_entropy, cross_entropy
from fewask.learners.pictures import Pictures, are_pictures
from fewask.learners.rates import smoothed_rates
from fewask.learners.settings import choice, number, whole
from fewask.learners.warm import WarmLearner

PREDICTION_ROWS = 256
HELD_NUMBERS = 100_000_000
"""A training set of up to so many numbers is read once and kept on the device; a larger one, a batch at a time."""
Maker = Callable[[tuple[int, ...], int], nn.Module]
"""From the shape of one input and the number of labels to a fresh module."""


@dataclass
class ModuleModel(Model):
    labels: Labels
    module: nn.Module
    pictures: Pictures | None
    """`None` for a module that reads rows of numbers."""
    shape: tuple[int, ...]
    device: torch.device
    learned: Array
    """(labels,): whether the label had a known cell."""
    rates: Array
    """(labels,): the probability that it gives a label with none."""

    def inputs(self, features: Features, rows: Array) -> Tensor:
        return _read(self.pictures, features, rows).to(self.device)

    @torch.no_grad()
    def raw_proba(self, features: Features, rows: Array, known: Array | None) -> Array:
        logits = torch.cat([self.module(x) for x in self._parts(features, rows)])
        proba = logits.softmax(dim=1) if self.labels.single else logits.sigmoid()
        return np.where(self.learned, proba.float().cpu().numpy(), self.rates)

    @torch.no_grad()
    def embed(self, features: Features, rows: Array) -> Array:
        return torch.cat([last_hidden(self.module, x) for x in self._parts(features, rows)]).float().cpu().numpy()

    def state(self) -> State:
        state = {f"module.{name}": value.cpu().numpy() for name, value in self.module.state_dict().items()}
        state |= {"shape": np.array(self.shape), "learned": self.learned, "rates": self.rates}
        return state | (self.pictures.state() if self.pictures else {})

    def _parts(self, features: Features, rows: Array) -> Iterator[Tensor]:
        return (self.inputs(features, part) for part in np.array_split(rows, len(rows) // PREDICTION_ROWS + 1))


class ModuleLearner(WarmLearner[ModuleModel]):
    """Trains a copy of a module that gives one logit a label. Its embedding is the input of its last `nn.Linear`.

    module: the module, or a function from the shape of one input and the number of labels to a fresh one.
    shape: (channels, height, width), to read items as pictures of that shape. Without it, a module with an
        `nn.Conv2d` gets pictures as they are, and any other gets rows of numbers in their own units.
    steps: of a first training; `None` is ten passes over the answered items, and at least 300.
    round_steps: of each later round; `None` is two passes, and at least 100. warm: `False` starts each round afresh.
    optimizer: `adam`, or `sgd` with a momentum of 0.9. The `rate` is multiplied by `fall` every `fall_every` steps.
    loss: `cross_entropy`, `champ_hard` or `champ_soft`, the last two with the weight `beta`.
    association: the weight of the semi-supervised loss on the embedding.
    """

    offers = frozenset({"embedding"})
    reads_pictures = False

    def __init__(
        self,
        module: nn.Module | Maker,
        *,
        shape: Sequence[int] | None = None,
        steps: int | None = None,
        round_steps: int | None = None,
        warm: bool = True,
        optimizer: str = "adam",
        rate: float = 0.001,
        fall: float = 1.0,
        fall_every: int = 50,
        batch: int = 64,
        weight_decay: float = 0.0,
        loss: str = "cross_entropy",
        beta: float = 0.2,
        association: float = 0.0,
    ) -> None:
        if shape is not None and (not isinstance(shape, list | tuple) or len(shape) != 3):
            raise FewaskError(f"The setting shape is {shape!r}. Give (channels, height, width).")
        if warm not in (True, False):  # a bare word such as false arrives as text, which would count as true
            raise FewaskError(f"The setting warm is {warm!r}. Give True or False.")
        self.module, self.warm = module, warm
        self.shape = None if shape is None else tuple(whole("shape", size) for size in shape)
        self.steps = None if steps is None else whole("steps", steps)
        self.round_steps = None if round_steps is None else whole("round_steps", round_steps)
        self.optimizer, self.rate = choice("optimizer", optimizer, ("adam", "sgd")), number("rate", rate)
        self.fall, self.fall_every = number("fall", fall, most=1), whole("fall_every", fall_every)
        self.batch, self.weight_decay = whole("batch", batch), number("weight_decay", weight_decay, zero=True)
        self.loss, self.beta = choice("loss", loss, ("cross_entropy", *CHAMP_LOSSES)), number("beta", beta, zero=True)
        self.association = number("association", association, zero=True)

    def advance(self, answers: Answers, last: ModuleModel | None) -> ModuleModel:
        return super().advance(answers, last if self.warm and last is not None and last.learned.any() else None)

    def train(self, rows: Array, truth: Array, start: ModuleModel | None) -> ModuleModel:
        first, learned = start or self._untrained, (~np.isnan(truth)).sum(axis=0) > 0
        learned |= self.labels.single and learned.any()
        module, rates = copy.deepcopy(first.module), smoothed_rates(truth, self.labels)
        model = ModuleModel(self.labels, module, first.pictures, first.shape, self.device, learned, rates)
        if learned.any():
            one_pass = math.ceil(len(rows) / self.batch)
            steps = (self.round_steps or max(100, 2 * one_pass)) if start else (self.steps or max(300, 10 * one_pass))
            rng = np.random.default_rng([self.seed, int(np.count_nonzero(~np.isnan(truth)))])
            with _seeded(int(rng.integers(2**63)), self.device), torch.enable_grad():
                self._descend(model, rows, truth, steps, rng)
        return model

    def load(self, state: State) -> ModuleModel:
        shape = tuple(state["shape"].tolist())
        module = self._built(shape)
        prefix = "module."
        module.load_state_dict(
            {k.removeprefix(prefix): torch.tensor(v) for k, v in state.items() if k.startswith(prefix)}
        )
        pictures = Pictures.from_state(state) if "mean" in state else None
        return ModuleModel(self.labels, module, pictures, shape, self.device, state["learned"], state["rates"])

    @cached_property
    def _untrained(self) -> ModuleModel:
        if isinstance(self.module, nn.Module):
            wanted = any(isinstance(layer, nn.Conv2d) for layer in self.module.modules())
        else:
            wanted = self.reads_pictures or are_pictures(self.features.items)
        pictures = Pictures.fit(self.features, self.shape, self.seed) if wanted or self.shape else None
        shape, none = tuple(_read(pictures, self.features, np.arange(1)).shape[1:]), np.zeros(len(self.labels), bool)
        return ModuleModel(self.labels, self._built(shape), pictures, shape, self.device, none, none)

    def _built(self, shape: tuple[int, ...]) -> nn.Module:
        """A fresh module that is known to give one logit a label for inputs of this shape."""
        count = len(self.labels)
        with _seeded(self.seed, self.device), torch.no_grad():
            module = copy.deepcopy(self.module) if isinstance(self.module, nn.Module) else self.module(shape, count)
            try:
                output = module.to(self.device).eval()(torch.zeros(2, *shape, device=self.device))
            except RuntimeError as error:
                raise FewaskError(f"The module cannot take inputs of the shape (items, *{shape}): {error}") from error
        if not isinstance(output, Tensor) or output.shape != (2, count):
            got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise FewaskError(f"For 2 items the module gives {got}. It must give (2, {count}): one logit a label.")
        if isinstance(last := list(module.modules())[-1], nn.Sigmoid | nn.Softmax):
            raise FewaskError(f"The module ends in {type(last).__name__}. Leave that out: it must give logits.")
        if not any(part.requires_grad for part in module.parameters()):
            raise FewaskError("The module has nothing to train. Give one with a parameter that requires gradients.")
        return module

    def _descend(self, model: ModuleModel, rows: Array, truth: Array, steps: int, rng: np.random.Generator) -> None:
        module, read = model.module.train(), partial(model.inputs, self.features)
        make = torch.optim.Adam if self.optimizer == "adam" else partial(torch.optim.SGD, momentum=0.9)
        optimizer = make(module.parameters(), lr=self.rate, weight_decay=self.weight_decay)
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, self.fall_every, self.fall)
        held = read(rows) if len(rows) * math.prod(model.shape) <= HELD_NUMBERS else None
        weights = cell_weights(truth, self.labels, self.loss, self.beta)
        cells = torch.as_tensor(np.stack([truth == 1, weights, truth != 0]), device=self.device)
        association = association_term(read, rows, truth, len(self.features), rng) if self.association else None
        with progress_bar(steps, "Training", "steps") as bar:
            for _, some in zip(range(steps), _shuffled(len(rows), self.batch, rng), strict=False):
                logits, (yes, weight, possible) = (
                    module(read(rows[some]) if held is None else held[some]),
                    cells[:, some],
                )
                if self.labels.single:
                    loss = class_cross_entropy(logits, possible > 0) / len(some)
                else:
                    loss = cross_entropy(logits, yes, weight) / weight.count_nonzero().clamp(min=1)
                if association is not None:
                    loss = loss + self.association * association(partial(last_hidden, module))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                bar.update()
        module.eval().zero_grad()
        if not loss.isfinite():
            raise FewaskError("The module's loss grew without bound. Lower the rate, or scale the features.")


def last_hidden(module: nn.Module, x: Tensor) -> Tensor:
    """(items, width): what the last `nn.Linear` to run reads; the output, if the module has none."""
    seen: list[Tensor] = []
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])) for layer in layers]
    try:
        output = module(x)
    finally:
        for hook in hooks:
            hook.remove()
    return (seen[-1] if seen else output).flatten(1)


def _read(pictures: Pictures | None, features: Features, rows: Array) -> Tensor:
    if pictures is not None:
        return pictures(features, rows)
    x = features.values(rows)
    return torch.tensor(x.toarray() if isinstance(x, sparse.csr_array) else x, dtype=torch.float32)


def _shuffled(count: int, batch: int, rng: np.random.Generator) -> Iterator[Array]:
    """Batches of positions without end. A lone item goes in twice, since batch normalisation needs two."""
    while True:
        for some in np.array_split(rng.permutation(count), math.ceil(count / batch)):
            yield some if len(some) > 1 else some.repeat(2)


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """PyTorch's layers draw from its global generators. Seed those, and put them back afterwards."""
    gpus = range(torch.cuda.device_count()) if device.type == "cuda" else ()
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        yield
