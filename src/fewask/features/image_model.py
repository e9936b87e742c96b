"""A pretrained image encoder, and the text side of an image-text model such as SigLIP or CLIP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from fewask.core.arrays import Array
from fewask.features.hub import load_network, settings


class ImageModel:
    """Each image is squeezed whole into the model's square, since a crop could cut off what a label is about."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.device = device
        config = settings(folder, "preprocessor_config.json")
        if not config:
            raise ValueError("it has no preprocessor_config.json, as image models do")
        size = (config.get("do_center_crop") and config.get("crop_size")) or config["size"]
        self.side: int = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
        self.mean, self.spread = (torch.tensor(config[key], device=device) * 255 for key in ("image_mean", "image_std"))
        ramp = np.indices((1, self.side, self.side, 3)).sum(axis=0).astype(np.uint8)
        self.network = load_network(folder, device, lambda network: self._embed(network, ramp))
        self.tokenizer = _caption_tokenizer(folder, self.network)

    @torch.inference_mode()
    def encode(self, pixels: Array) -> Array:
        """(images, side, side, 3) bytes to (images, width) vectors of length 1."""
        return self._embed(self.network, pixels).cpu().numpy()

    @torch.inference_mode()
    def captions(self, texts: Sequence[str]) -> Array:
        """(texts, width) vectors of length 1 in the images' space; (texts, 1) zeros if the model reads no text."""
        if self.tokenizer is None:
            return np.zeros((len(texts), 1), np.float32)
        ids = torch.tensor([text.ids for text in self.tokenizer.encode_batch(list(texts))], device=self.device)
        pooled = self.network.get_text_features(input_ids=ids).pooler_output
        return torch.nn.functional.normalize(pooled.float(), dim=1).cpu().numpy()

    def _embed(self, network: Any, pixels: Array) -> torch.Tensor:
        scaled = (torch.from_numpy(pixels).to(self.device) - self.mean) / self.spread
        values = scaled.permute(0, 3, 1, 2).to(network.dtype)
        if hasattr(network, "get_image_features"):
            pooled = network.get_image_features(pixel_values=values).pooler_output
        else:
            hidden = network(pixel_values=values).last_hidden_state
            pooled = hidden[:, 0] if hidden.ndim == 3 else hidden.mean(dim=(2, 3))
        return torch.nn.functional.normalize(pooled.float(), dim=1)


def _caption_tokenizer(folder: Path, network: Any) -> Tokenizer | None:
    """Image-text models are trained on texts padded to one length, with no mask."""
    if not hasattr(network, "get_text_features") or not (folder / "tokenizer.json").is_file():
        return None
    length = network.config.text_config.max_position_embeddings
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    pad = settings(folder, "tokenizer_config.json")["pad_token"]
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(
        length=length, pad_id=tokenizer.token_to_id(pad if isinstance(pad, str) else pad["content"])
    )
    return tokenizer
