"""From texts to tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sterling_trainer.device import device
from sterling_trainer.encoders import read_config

Ints = NDArray[np.int64]


_parsed = lru_cache(maxsize=1)(Tokenizer.from_buffer)  # a multilingual one takes a second, at every stage


def load_tokenizer(folder: Path, max_length: int) -> Tokenizer:
    """The folder's tokenizer, without padding, and cutting posts to what the encoder has positions for."""
    if (folder / "tokenizer.json").exists():
        tokenizer = _parsed((folder / "tokenizer.json").read_bytes())
    else:
        from transformers import AutoTokenizer  # takes seconds to import

        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.no_padding()
    # RoBERTa and its kin reserve their first two positions.
    tokenizer.enable_truncation(min(max_length, read_config(folder).get("max_position_embeddings", 512) - 2))
    return tokenizer


@dataclass(frozen=True)
class Batch:
    """Posts laid out in rows; every tensor is [rows, width]."""

    ids: torch.Tensor
    positions: torch.Tensor  # of each token in its post
    owners: torch.Tensor  # which of the batch's posts a token belongs to; -1 for padding
    sources: torch.Tensor  # where a token lies in `Corpus.ids`
    size: int

    def mean(self, states: torch.Tensor) -> torch.Tensor:
        """[rows, width, hidden] to each post's mean, [size, hidden]."""
        member = (self.owners.flatten() == torch.arange(self.size, device=states.device)[:, None]).float()
        with torch.autocast(states.device.type, enabled=False):
            return member @ states.flatten(0, 1).float() / member.sum(1, keepdim=True)


class Corpus:
    """Tokenised texts, end to end in one array."""

    def __init__(self, tokenizer: Tokenizer, texts: Sequence[str]) -> None:
        posts = [
            encoding.ids or [0]
            for start in range(0, len(texts), 4096)
            for encoding in tokenizer.encode_batch_fast(texts[start : start + 4096])
        ]
        self.lengths: Ints = np.array([len(post) for post in posts], dtype=np.int64)
        self.starts: Ints = np.cumsum(self.lengths) - self.lengths
        self.ids: Ints = np.fromiter((token for post in posts for token in post), dtype=np.int64)

    def batch(self, posts: Ints, *, packed: bool) -> Batch:
        """Packed, short posts share a row, which leaves almost no padding to compute on."""
        lengths = self.lengths[posts]
        width = int(lengths.max())
        if packed:
            width += -width % 8  # kernels are compiled per shape, so keep the shapes few
        owners, positions = np.full((len(posts), width), -1), np.zeros((len(posts), width), dtype=np.int64)
        used = np.zeros(len(posts), dtype=np.int64)
        for post in np.argsort(-lengths, kind="stable"):
            row = np.argmax(used + lengths[post] <= width) if packed else post
            place = slice(used[row], used[row] + lengths[post])
            owners[row, place], positions[row, place] = post, np.arange(lengths[post])
            used[row] += lengths[post]
        owners, positions = owners[used > 0], positions[used > 0]
        sources = self.starts[posts][owners] + positions
        ids, at, by, origin = (
            torch.from_numpy(a).to(device()) for a in (self.ids[sources], positions, owners, sources)
        )
        return Batch(ids, at, by, origin, len(posts))

    def by_length(self, posts: Ints, tokens: int = 1024) -> Iterator[Ints]:
        """Indices into `posts`, in groups of like length with about `tokens` tokens each."""
        order = np.argsort(self.lengths[posts], kind="stable")
        groups = np.cumsum(self.lengths[posts][order]) // (tokens * (16 if device() == "cuda" else 1))
        yield from (group for group in np.split(order, np.flatnonzero(np.diff(groups)) + 1) if len(group))
