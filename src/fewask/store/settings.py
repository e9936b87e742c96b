"""A project's settings, checked and as plain JSON."""

import math
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from fewask.core.errors import FewaskError, unknown_name
from fewask.core.questions import Cost

CHANGEABLE = ("cost", "audit", "planned", "strategy", "learner")
PARTS = ("strategy", "learner", "encoder")
"""Settings that may be Python objects. The file keeps only names, so it has `null` for an object."""


def plain_settings(given: dict[str, Any]) -> dict[str, Any]:
    return {name: _plain(name, value) for name, value in given.items()}


def check_changeable(given: dict[str, Any]) -> None:
    for name in given.keys() - set(CHANGEABLE):
        raise unknown_name("setting to change:", name, CHANGEABLE)


def own_objects(given: dict[str, Any]) -> dict[str, Any]:
    """Those of the parts that the file cannot keep."""
    return {name: part for name, part in given.items() if name in PARTS and _plain(name, part) is None}


def _plain(name: str, value: Any) -> Any:
    if name in PARTS:
        value = str(value.absolute()) if isinstance(value, Path) else value
        return value if isinstance(value, str) else None
    if name == "cost":
        if not isinstance(value, Cost):
            raise FewaskError(f"`cost` must be a fewask.Cost, such as Cost(read=4, decide=1), not {value!r}.")
        return {"read": float(value.read), "decide": float(value.decide)}
    if name == "audit":
        return _number(value, 1, "`audit` is a share of the cost, from 0 to 1")
    if name == "planned":
        return None if value is None else _number(value, math.inf, "`planned` is a total cost, 0 or more")
    if name == "seed":
        if not isinstance(value, Integral) or int(value) < 0:
            raise FewaskError(f"The seed must be a whole number, 0 or more, not {value!r}.")
        return int(value)
    # `text`: one column's name, or several
    return None if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))


def _number(value: Any, most: float, rule: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= most or math.isinf(value):
        raise FewaskError(f"{rule}, not {value!r}.")
    return float(value)
