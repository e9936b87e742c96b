"""Named arrays as bytes: NumPy's .npz, which has a checksum for each array, and never pickle."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from fewask.core.arrays import Array, State

UNREADABLE = (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, OSError, RuntimeError)
"""What `unpack` raises for damaged bytes."""


def pack(state: State, compress: bool = False) -> bytes:
    """The same arrays always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED, compresslevel=1) as zip:
        for name, array in state.items():
            with zip.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes | Path) -> State:
    with zipfile.ZipFile(data if isinstance(data, Path) else io.BytesIO(data)) as zip:
        return {
            name.removesuffix(".npy"): np.load(io.BytesIO(zip.read(name)), allow_pickle=False)
            for name in zip.namelist()
        }


def json_array(value: Any) -> Array:
    """Plain data as an array of UTF-8 bytes."""
    return np.frombuffer(json.dumps(value, ensure_ascii=False).encode(errors="surrogatepass"), np.uint8)


def array_json(array: Array) -> Any:
    return json.loads(array.tobytes())
