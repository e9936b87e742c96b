"""A pretrained text encoder that reads a text of any length, window by window."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from fewask.core.arrays import Array
from fewask.features.hub import load_network, settings

WINDOW_TOKENS = 128
MOST_WINDOWS = 128
BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}
PROBE = "The parcel came 3 days late, so please refund my order."


class TextModel:
    """A BERT-like or decoder model, pooled as its sentence-transformers settings say, or else by the mean."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.device = device
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        self.tokenizer, self.pad = tokenizer.backend_tokenizer, tokenizer.pad_token_id or 0
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        probe = self.tokenizer.encode(PROBE)
        words = [at for at, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.opening, self.closing = probe.ids[: words[0]], probe.ids[words[-1] + 1 :]
        self.room = min(WINDOW_TOKENS, tokenizer.model_max_length) - len(self.closing)
        self.pooling = _pooling(settings(folder, "1_Pooling/config.json"))
        self.network = load_network(folder, device, lambda network: self._embed(network, [probe.ids]))

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], prompt: str = "") -> list[Array]:
        """For each text, (windows, width) vectors of length 1. The prompt goes before each window."""
        tokens = self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        opening = self.opening + self.tokenizer.encode(prompt.strip(), add_special_tokens=False).ids
        cut = [windows(text.ids, self.room - len(opening)) for text in tokens]
        rows = [opening + window + self.closing for text in cut for window in text]
        order = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
        batches = _batches([rows[row] for row in order], BATCH_TOKENS[self.device.type])
        vectors = torch.cat([self._embed(self.network, batch) for batch in batches]).cpu().numpy()
        return np.split(vectors[np.argsort(order)], np.cumsum([len(text) for text in cut])[:-1])

    def _embed(self, network: Any, rows: list[list[int]]) -> torch.Tensor:
        """Rows of tokens, the longest first, to (rows, width)."""
        longest = len(rows[0])
        ids = torch.tensor([row + [self.pad] * (longest - len(row)) for row in rows], device=self.device)
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        mask = torch.arange(longest, device=self.device) < lengths[:, None]
        hidden = network(input_ids=ids, attention_mask=mask.long()).last_hidden_state.float()
        if self.pooling == "mean":
            pooled = (mask[:, None].float() @ hidden)[:, 0]
        else:
            pooled = hidden[torch.arange(len(rows)), 0 if self.pooling == "cls" else lengths - 1]
        return torch.nn.functional.normalize(pooled, dim=1)


def windows(tokens: list[int], room: int) -> list[list[int]]:
    """The fewest runs of about equal length that cover the tokens; of very many, some evenly spread."""
    count = max(1, -(-len(tokens) // room))
    kept = np.linspace(0, count - 1, min(count, MOST_WINDOWS)).round().astype(int).tolist()
    return [tokens[k * len(tokens) // count : (k + 1) * len(tokens) // count] for k in kept]


def _batches(rows: list[list[int]], tokens: int) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(rows):
        size = max(1, tokens // max(1, len(rows[start])))
        yield rows[start : start + size]
        start += size


def _pooling(config: dict[str, Any]) -> str:
    if config.get("pooling_mode_cls_token") or config.get("pooling_mode") == "cls":
        return "cls"
    return "last" if config.get("pooling_mode_lasttoken") or config.get("pooling_mode") == "lasttoken" else "mean"
