"""Files in and out, one module a format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewask.formats.datasets import read_dataset, read_split
    from fewask.formats.label_lists import read_labels

__all__ = ["read_dataset", "read_labels", "read_split"]
_HOMES = {"read_dataset": "datasets", "read_split": "datasets", "read_labels": "label_lists"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
