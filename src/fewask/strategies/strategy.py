"""What a strategy is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fewask.strategies.round import Round


@dataclass(frozen=True)
class Strategy:
    """A way of choosing questions.

    choose: adds open cells to `round.batch`; at least one if any is open and affordable.
    learner: the learner to use when the user names none, as a name or an object.
    needs: what the learner must offer.
    """

    choose: Callable[[Round], None]
    learner: Any = "bayesian"
    needs: frozenset[str] = frozenset()
