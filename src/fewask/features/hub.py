"""Finding a pretrained network, and loading it at the fastest precision that leaves its output unchanged."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from transformers import AutoModel
from transformers.utils import logging

from fewask.core.errors import FewaskError
from fewask.features.cache import open_cache

FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "model*.safetensors", "vocab.txt", "merges.txt"],
    "ignore_patterns": ["onnx/*", "openvino/*"],
}
"""Only settings, vocabularies and safetensors weights are fetched: nothing that holds code."""
AGREEMENT = 0.998
"""The least cosine between an embedding in float32 and in bfloat16 at which bfloat16 is used."""
WAYS_ON = (
    "Give another model's name or folder as the encoder, or the encoder 'none' to go on without a model "
    "(character n-grams for texts, small pixels for images)."
)


def model_folder(name: str) -> Path:
    """An absolute path itself, or the local copy of a hub model at the commit that the cached vectors came from."""
    if Path(name).is_absolute():
        return Path(name)
    with open_cache() as cache:
        revision = cache.revision(name)
        folder = _local_copy(name, revision) if revision else None
        try:
            folder = folder or Path(snapshot_download(name, revision=revision, **FILES))
        except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
            raise FewaskError(
                f"The encoder {name!r} is no folder, is not on this computer and could not be downloaded "
                f"({_first_line(error.__cause__ or error)}). Check the name and the connection. {WAYS_ON}"
            ) from None
        cache.keep_revision(name, folder.name)
    return folder


def settings(folder: Path, file: str) -> Any:
    """One of a model's JSON files; empty if the model lacks it."""
    return json.loads((folder / file).read_bytes()) if (folder / file).is_file() else {}


def load_network(folder: Path, device: torch.device, probe: Callable[[Any], torch.Tensor]) -> Any:
    """The network, in bfloat16 if the device computes in it and `probe` then gives the same embeddings."""
    network = _read_network(folder).to(device)
    if not has_bfloat16(device):
        return network
    with torch.inference_mode():
        exact = probe(network)
    network.to(torch.bfloat16)
    with torch.inference_mode():
        agrees = torch.cosine_similarity(exact, probe(network).float()).min() >= AGREEMENT
    return network if agrees else _read_network(folder).to(device)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 arithmetic. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()


def unfit(name: str, kind: str, error: Exception) -> FewaskError:
    return FewaskError(
        f"The encoder {name!r} cannot encode {kind} ({_first_line(error)}). An encoder needs safetensors weights "
        f"and an architecture that transformers knows; no code of its own is run. {WAYS_ON}"
    )


def _local_copy(name: str, revision: str) -> Path | None:
    """The snapshot, found without the network, if its download was finished."""
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) and any(Path(config).parent.glob("*.safetensors")) else None


def _read_network(folder: Path) -> Any:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        options = {"use_safetensors": True, "trust_remote_code": False, "local_files_only": True}
        network, report = AutoModel.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, **options)
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    # transformers fills absent weights with random numbers. Only the pooler's, which are not used, may be absent.
    if absent := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"its files lack the weights {absent[0]}")
    return network.eval()


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
