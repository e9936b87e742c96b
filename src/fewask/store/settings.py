"""A project's settings, checked and as plain JSON."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from fewask.core.errors import FewaskError, unknown_name
from fewask.core.questions import Cost

CHANGEABLE = ("cost", "audit", "planned", "strategy", "learner")
PARTS = ("strategy", "learner")
"""Settings that may be the user's own code. The file keeps only built-in names, and `null` for anything else."""


def plain_settings(**given: Any) -> dict[str, Any]:
    return {name: _plain(name, value) for name, value in given.items()}


def check_changeable(given: dict[str, Any]) -> None:
    for name in given.keys() - set(CHANGEABLE):
        raise unknown_name("setting to change:", name, CHANGEABLE)


def own_objects(given: dict[str, Any]) -> dict[str, Any]:
    """Those of the parts that the file cannot keep."""
    return {name: part for name, part in given.items() if name in PARTS and not is_built_in(part)}


def is_built_in(part: Any) -> bool:
    """Whether it is a name, and no import path: opening someone's project must not run code that it points to."""
    return isinstance(part, str) and ":" not in part.partition("(")[0]


def _plain(name: str, value: Any) -> Any:
    if name in PARTS:
        return value if is_built_in(value) else None
    if name == "encoder":
        return _encoder("auto" if value is None else value)
    if name == "cost":
        if not isinstance(value, Cost):
            raise FewaskError(f"`cost` must be a fewask.Cost, such as Cost(read=4, decide=1), not {value!r}.")
        return {"read": float(value.read), "decide": float(value.decide)}
    if name == "audit":
        return checked_number(value, "`audit` is a share of the cost, from 0 to 1", most=1)
    if name == "planned":
        return None if value is None else checked_number(value, "`planned` is a total cost, 0 or more")
    if not isinstance(value, Integral) or int(value) < 0:
        raise FewaskError(f"The {name} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


def _encoder(value: Any) -> Any:
    """Folders become absolute, so that the project opens from anywhere."""
    if isinstance(value, Mapping):
        return {kind: _encoder(each) for kind, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encoder, value))
    if isinstance(value, Path) or (
        isinstance(value, str) and value not in ("", "auto", "none") and Path(value).is_dir()
    ):
        return str(Path(value).expanduser().absolute())
    return value


def checked_number(value: Any, rule: str, most: float = math.inf) -> float:
    """A finite number from 0 to `most`. `rule` says so to the user."""
    if not isinstance(value, Real) or not 0 <= float(value) <= most or math.isinf(value):
        raise FewaskError(f"{rule}, not {value!r}.")
    return float(value)
