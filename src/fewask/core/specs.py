"""Parts named in text with their settings, such as `masp(label_batch=3, dc=0.4)`."""

import ast
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from fewask.core.errors import FewaskError, unknown_name

T = TypeVar("T")


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings. A value is a Python literal or a bare word; nothing is run."""
    name, bracket, rest = spec.strip().partition("(")
    try:
        call = ast.parse(f"f({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        values = {str(keyword.arg): keyword.value for keyword in call.keywords}
        return name.strip(), {k: v.id if isinstance(v, ast.Name) else ast.literal_eval(v) for k, v in values.items()}
    except (SyntaxError, ValueError, TypeError):
        raise FewaskError(f"Cannot read {spec!r}. Write it as name or name(setting=value, ...).") from None


def build(name: str, maker: Callable[..., T], settings: dict[str, Any]) -> T:
    """Call `maker` with the settings, refusing one that it does not have."""
    known = inspect.signature(maker).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for setting in settings.keys() - known.keys():
            if not known:
                raise FewaskError(f"{name} has no settings. Leave out {setting!r}.")
            raise unknown_name(f"setting of {name}:", setting, known)
    return maker(**settings)
