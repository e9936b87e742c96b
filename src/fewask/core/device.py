"""Where the numerics run."""

import torch

from fewask.core.errors import FewaskError, unknown_name


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is CUDA where there is a GPU, else the CPU. A device that is absent is an error."""
    name = str(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise unknown_name("device", name, ("auto", "cpu", "cuda"))
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise FewaskError(
            f"PyTorch finds no device {name!r} here. Use the device 'cpu', or install a CUDA build of PyTorch."
        )
    return torch.device(name)
