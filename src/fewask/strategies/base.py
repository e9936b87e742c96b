"""The catalogue of named strategies, and a strategy from whatever the user gave."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from fewask.core.errors import FewaskError, unknown_name
from fewask.core.specs import build, parse_spec
from fewask.strategies.granularity import by_function
from fewask.strategies.strategy import Strategy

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
    """A strategy from a name with settings, an import path, a `Strategy`, a recipe, or a function of the round.

    Names and paths look like `masp(label_batch=3)` and `my_module:my_recipe(window=2)`.
    """
    if not isinstance(spec, str):
        return _from_object(spec, getattr(spec, "__name__", repr(spec)), {})
    name, settings = parse_spec(spec)
    if name.partition(":")[0].endswith(".py"):
        module, _, function = name.partition(":")
        raise FewaskError(
            f"Write {name!r} as {Path(module).stem}:{function or 'FUNCTION'}, and run it from that file's folder."
        )
    if ":" in name:
        return _from_object(_imported(name), name, settings)
    if name not in (recipes := catalogue()):
        raise unknown_name("strategy", name, recipes)
    return build(name, recipes[name], settings)


def _from_object(found: Any, name: str, settings: dict[str, Any]) -> Strategy:
    # Text must not be able to call any function with any arguments, so only a declared recipe takes settings.
    if settings and not _is_declared_recipe(found):
        raise FewaskError(f"{name} takes no settings. If it is a recipe, annotate it with `-> Strategy`.")
    if callable(found) and not inspect.isbuiltin(found) and not inspect.isclass(found):
        parameters = inspect.signature(found).parameters.values()
        required = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        if len(required) == 1 and not _is_declared_recipe(found):
            return by_function(found)
        if missing := [setting for setting in required if setting not in settings]:
            raise FewaskError(f"{name} needs {' and '.join(missing)}. A strategy function takes only the round.")
        found = build(name, found, settings)
    if not isinstance(found, Strategy):
        raise FewaskError(f"{name} is no strategy. Give a name, a `Strategy`, or a function that scores a round.")
    return found


def _is_declared_recipe(found: Any) -> bool:
    returns = getattr(found, "__annotations__", {}).get("return")
    return found in _RECIPES.values() or returns in (Strategy, "Strategy", "fewask.Strategy")


def _imported(path: str) -> Any:
    """The object at `module:name`. The module may be installed, or lie in the current folder."""
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise FewaskError(
            f"Cannot load the strategy {path!r}: {error}. Write it as module:name, with the module "
            "installed or in the current folder."
        ) from error
    finally:
        sys.path.pop()
