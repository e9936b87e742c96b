"""What a strategy is, and the catalogue of named ones."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fewask.core.errors import FewaskError, unknown_name
from fewask.core.specs import build, parse_spec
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


Recipe = Callable[..., Strategy]
R = TypeVar("R", bound=Recipe)
_RECIPES: dict[str, Recipe] = {}


def register(recipe: R) -> R:
    """List a recipe under its function's name. Its arguments are its settings, and its docstring its entry."""
    _RECIPES[recipe.__name__] = recipe
    return recipe


def catalogue() -> dict[str, Recipe]:
    """Every registered recipe by name."""
    package = importlib.import_module("fewask.strategies")
    for module in pkgutil.iter_modules(package.__path__, "fewask.strategies."):
        importlib.import_module(module.name)
    return dict(sorted(_RECIPES.items()))


def make_strategy(spec: Any) -> Strategy:
    """A strategy from a name with settings, such as `masp(label_batch=3)`, or from an object."""
    if isinstance(spec, Strategy):
        return spec
    if not isinstance(spec, str):
        raise FewaskError(f"{spec!r} is no strategy. Give a name, or a `Strategy`.")
    name, settings = parse_spec(spec)
    if name not in (recipes := catalogue()):
        raise unknown_name("strategy", name, recipes)
    return build(name, recipes[name], settings)
