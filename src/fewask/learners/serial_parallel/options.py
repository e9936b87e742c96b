"""The network's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewask.core.errors import FewaskError
from fewask.learners.losses import CHAMP_LOSSES
from fewask.learners.serial_parallel.network import ACTIVATIONS
from fewask.learners.serial_parallel.scaling import SCALES
from fewask.learners.settings import choice, number, whole

LOSSES = ("squared", "cross_entropy", *CHAMP_LOSSES)


@dataclass
class Options:
    """The defaults are MASP's.

    shared: the widths of the layers that all labels share. head: those of each label's own hidden layers.
    activations: one name for all hidden layers, or one a layer. `None` is sigmoid, with a ReLU where the parts meet.
    loss: `squared` (two outputs a label), `cross_entropy`, `champ_hard` or `champ_soft`. beta: CHAMP's weight.
    rate: Adam's learning rate. steps: how many to take before the first check for a plateau.
    tol: stop once 100 more steps gain less training accuracy than this. `None` stops after exactly `steps`.
    batch: rows a step. `None` is all of them, up to 10,000 rows or a million answered cells, and then 512.
    dropout, input_dropout: the shares of the shared units and of the inputs that each step leaves out.
    weight_decay: decoupled, as in AdamW. averaging: keep a moving average of the weights, with this decay.
    association: the weight of the semi-supervised loss on the shared layers.
    scale: `minmax`, `standard`, `none` or `auto`.
    """

    shared: Sequence[int] = (64,)
    head: Sequence[int] = (12,)
    activations: str | Sequence[str] | None = None
    loss: str = "squared"
    beta: float = 0.2
    rate: float = 0.01
    steps: int = 200
    tol: float | None = 0.001
    batch: int | None = None
    dropout: float = 0.0
    input_dropout: float = 0.0
    weight_decay: float = 0.0
    averaging: float = 0.0
    association: float = 0.0
    scale: str = "auto"

    def __post_init__(self) -> None:
        self.shared, self.head = _widths("shared", self.shared), _widths("head", self.head)
        if not self.shared:
            raise FewaskError("The setting shared is empty. Give at least one width, such as (64,).")
        choice("loss", self.loss, LOSSES)
        choice("scale", self.scale, SCALES)
        number("rate", self.rate)
        whole("steps", self.steps, least=0)
        if self.tol is not None:
            number("tol", self.tol)
        if self.batch is not None:
            whole("batch", self.batch)
        for name in ("beta", "weight_decay", "association"):
            number(name, getattr(self, name), zero=True)
        for name in ("dropout", "input_dropout", "averaging"):
            number(name, getattr(self, name), zero=True, most=0.9999)
        self.layer_activations()

    @property
    def outputs(self) -> int:
        return 2 if self.loss == "squared" else 1

    def layer_activations(self) -> tuple[str, ...]:
        """One name for each hidden layer, shared ones first."""
        count, names = len(self.shared) + len(self.head), self.activations
        if names is None:
            return tuple("relu" if layer == len(self.shared) - 1 else "sigmoid" for layer in range(count))
        names = names if isinstance(names, list | tuple) else [names] * count  # type: ignore[list-item]
        if len(names) != count:
            raise FewaskError(f"There are {count} hidden layers but {len(names)} activations. Give one for each.")
        return tuple(choice("activation", name, ACTIVATIONS) for name in names)


def _widths(name: str, widths: Any) -> tuple[int, ...]:
    return tuple(whole(name, width) for width in (widths if isinstance(widths, list | tuple) else [widths]))
