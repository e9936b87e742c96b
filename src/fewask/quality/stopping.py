"""A target for the pool's labels, and when the audit supports it."""

from dataclasses import dataclass, replace
from typing import Literal

from fewask.quality.estimate import Estimate

RISK = 0.05
EVEN_LOOKS = 4
GATE = 0.1
"""No look is spent on a bound that would fail even at this risk."""


@dataclass(frozen=True)
class Target:
    measure: Literal["f1", "precision"]
    value: float
    met: bool = False
    near: bool = False
    """Whether the estimate has reached the value, so that what is missing is mostly evidence."""
    looks: int = 0


def risk_of_look(look: int) -> float:
    """Alpha spending: 1% for each of the first four looks, and 1% for all later ones together."""
    later = look - EVEN_LOOKS
    return RISK / (EVEN_LOOKS + 1) / (later * (later + 1) if later > 0 else 1)


def looked_at(target: Target, found: Estimate | None) -> Target:
    """The target after one more estimate. Once met, it stays so while the plain 95% bound holds."""
    if found is None:
        return replace(target, met=False, near=True)

    def holds(risk: float) -> bool:
        return found.at_least(target.measure, risk) >= target.value

    if target.met and holds(RISK):
        return target
    looks = target.looks + holds(GATE)
    met = looks > target.looks and holds(risk_of_look(looks))
    return replace(target, met=met, near=found.value(target.measure) >= target.value, looks=looks)
