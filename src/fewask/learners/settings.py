"""Checks of the settings that users give to learners and strategies."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from fewask.core.errors import FewaskError, unknown_name


def whole(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FewaskError(f"The setting {name} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def number(name: str, value: Any, *, zero: bool = False, most: float = math.inf) -> float:
    """A finite number above 0 (or from 0, with `zero`) and at most `most`."""
    valid = not isinstance(value, bool) and isinstance(value, Real) and math.isfinite(value)
    if not valid or not 0 <= value <= most or (value == 0 and not zero):
        limit = f" and at most {most:g}" if most < math.inf else ""
        raise FewaskError(f"The setting {name} is {value!r}. Give a number {'from' if zero else 'above'} 0{limit}.")
    return float(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
    return value
