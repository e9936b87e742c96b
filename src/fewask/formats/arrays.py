"""NumPy files of features or embeddings."""

from pathlib import Path

import numpy as np

from fewask.core.arrays import Array
from fewask.core.errors import FewaskError


def read_array(path: Path) -> Array:
    """The matrix in a .npy file, with a row an item. It is mapped, not loaded, and never unpickled."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise FewaskError(f"{path} is not a .npy file of numbers ({error}). Write it with numpy.save.") from None
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise FewaskError(f"{path} holds {array.dtype} of the shape {array.shape}. Give numbers, with a row an item.")
    return array
