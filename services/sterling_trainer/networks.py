"""An encoder with a classification head: a lean implementation for BERT and its kin, transformers' for all others."""

import json
import math
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from sterling.core.errors import Invalid
from sterling_trainer.batches import Batch, Corpus
from sterling_trainer.device import device, mixed_precision, release_memory
from sterling_trainer.encoders import TOKENIZER_FILES, read_config

WORDS = "embeddings.word_embeddings.weight"
QKV = ("attention.self.query", "attention.self.key", "attention.self.value")
# A layer's parts, and their names in a checkpoint.
PARTS = {
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
_CACHED_VALUES = 100_000_000  # frozen layers' outputs are kept up to 400 MB


def is_bert(config: dict[str, Any]) -> bool:
    return (
        config["model_type"] in ("bert", "roberta", "xlm-roberta", "camembert")
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def first_position(config: dict[str, Any]) -> int:
    return 0 if config["model_type"] == "bert" else int(config.get("pad_token_id", 1)) + 1


def embedding_depths(config: dict[str, Any]) -> list[int]:
    """The layers whose means make an embedding: the last knows a post's topic best, a lower one its tone."""
    layers = config["num_hidden_layers"]
    return sorted({math.ceil(2 * layers / 3), layers})


def read_weights(folder: Path) -> dict[str, Tensor]:
    """A checkpoint's tensors, memory-mapped, under today's names and without the architecture's prefix."""
    return {
        name.removeprefix("bert.")
        .removeprefix("roberta.")
        .replace(".gamma", ".weight")
        .replace(".beta", ".bias"): value
        for file in sorted(folder.glob("model*.safetensors"))
        for name, value in load_file(file).items()
    }


def copy_tokenizer(source: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for pattern in TOKENIZER_FILES:
        for file in source.glob(pattern):
            shutil.copyfile(file, out / file.name)


class Network(nn.Module, ABC):
    """A body and `head`, the linear layer that gives the logits. It is loaded to read one corpus."""

    packed: bool  # whether posts may share a row
    head: nn.Linear

    def __init__(self, folder: Path, corpus: Corpus) -> None:
        super().__init__()
        self.folder, self.corpus, self.config = folder, corpus, read_config(folder)

    @abstractmethod
    def states(self, batch: Batch) -> Tensor:
        """The last layer's output, [rows, width, hidden]."""

    def embedded_states(self, batch: Batch) -> list[Tensor]:
        return [self.states(batch)]

    def embeddings(self, batch: Batch, pool: Callable[[Tensor], Tensor]) -> Tensor:
        """Of unit length. `pool` sums or averages each post's states."""
        return F.normalize(torch.cat([F.normalize(pool(states)) for states in self.embedded_states(batch)], 1))

    @abstractmethod
    def logits(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def word_vectors(self, ids: Tensor) -> Tensor: ...

    @abstractmethod
    def freeze(self, layers: int) -> None:
        """Stop training the embeddings and so many of the lowest layers, where the architecture allows it."""

    @abstractmethod
    def save(self, out: Path, task: dict[str, Any] | None) -> None:
        """Write an encoder folder or, given its task (labels, multi_label, max_length), a classifier folder."""


class _Layer(nn.Module):
    def __init__(self, config: dict[str, Any], dropout: float) -> None:
        super().__init__()
        hidden, inner, eps = config["hidden_size"], config["intermediate_size"], config.get("layer_norm_eps", 1e-12)
        self.heads, self.dropout = config["num_attention_heads"], dropout
        self.qkv, self.mix = nn.Linear(hidden, 3 * hidden), nn.Linear(hidden, hidden)
        self.up, self.down = nn.Linear(hidden, inner), nn.Linear(inner, hidden)
        self.mix_norm, self.down_norm = nn.LayerNorm(hidden, eps), nn.LayerNorm(hidden, eps)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        # Spelt out: on a CPU, scaled_dot_product_attention's bfloat16 backward pass is ten times slower.
        attention = torch.add(mask.to(q.dtype), q @ k.mT, alpha=q.shape[-1] ** -0.5).softmax(-1)
        x = self.mix_norm(self._add(x, self.mix((attention @ v).transpose(1, 2).flatten(2))))
        return self.down_norm(self._add(x, self.down(F.gelu(self.up(x)))))  # type: ignore[no-any-return]

    def _add(self, x: Tensor, update: Tensor) -> Tensor:
        """A residual connection with dropout, from random bytes: torch's own draws a double for every value."""
        if not (self.training and self.dropout):
            return x + update
        words = torch.empty(update.numel() // 8 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        dropped = round(256 * self.dropout)
        kept = words.view(torch.uint8)[: update.numel()].view(update.shape).ge_(dropped).to(update.dtype)
        return torch.add(x, update * kept, alpha=256 / (256 - dropped))


class Bert(Network):
    """Holds only the corpus's rows of the vocabulary, and classifies the normalised mean of a post's states."""

    packed = True

    def __init__(self, folder: Path, corpus: Corpus, classes: int, dropout: float) -> None:
        super().__init__(folder, corpus)
        self.stored = read_weights(folder)
        self.vocabulary = torch.from_numpy(np.unique(corpus.ids)).to(device())
        self.frozen = 0
        self.cache: Tensor | None = None
        hidden = self.config["hidden_size"]
        with torch.device("meta"):
            self.norm = nn.LayerNorm(hidden, self.config.get("layer_norm_eps", 1e-12))
            self.layers = nn.ModuleList(_Layer(self.config, dropout) for _ in range(self.config["num_hidden_layers"]))
        try:
            state = {own: torch.cat([self.stored[n] for n in names]).float() for own, names in self._names().items()}
            self.load_state_dict(state, assign=True)
            self.words = nn.Parameter(self.stored[WORDS][self.vocabulary.cpu()].float())
            self.positions = self.stored["embeddings.position_embeddings.weight"][first_position(self.config) :].float()
            self.positions = (self.positions + self.stored["embeddings.token_type_embeddings.weight"][0]).to(device())
        except (KeyError, IndexError, RuntimeError) as error:
            raise Invalid("The model's weights do not fit its config.json or its tokenizer.") from error
        self.head = nn.Linear(hidden, classes)
        if len(self.stored.get("head.bias", ())) == classes:
            self.head.load_state_dict({kind: self.stored[f"head.{kind}"] for kind in ("weight", "bias")})

    def _names(self) -> dict[str, list[str]]:
        """Each parameter, and the checkpoint's tensors that it joins."""
        parts = {"norm": ["embeddings.LayerNorm"]}
        for n in range(len(self.layers)):
            parts[f"layers.{n}.qkv"] = [f"encoder.layer.{n}.{name}" for name in QKV]
            parts |= {f"layers.{n}.{own}": [f"encoder.layer.{n}.{name}"] for own, name in PARTS.items()}
        return {f"{own}.{k}": [f"{n}.{k}" for n in names] for own, names in parts.items() for k in ("weight", "bias")}

    def word_vectors(self, ids: Tensor) -> Tensor:
        return F.embedding(torch.searchsorted(self.vocabulary, ids), self.words)

    def after(self, batch: Batch, *depths: int) -> list[Tensor]:
        """The states after each of these numbers of layers."""
        mask = torch.where(batch.owners[:, None, :, None] == batch.owners[:, None, None, :], 0.0, -1e9)
        if self.cache is None:
            x, first = self.norm(self.word_vectors(batch.ids) + self.positions[batch.positions]), 0
        else:
            x, first = F.embedding(batch.sources, self.cache), self.frozen
        found = []
        for depth in depths:
            for layer in list(self.layers)[first:depth]:
                x = layer(x, mask)
            found.append(x)
            first = depth
        return found

    def embedded_states(self, batch: Batch) -> list[Tensor]:
        return self.after(batch, *embedding_depths(self.config))

    def states(self, batch: Batch) -> Tensor:
        return self.after(batch, len(self.layers))[0]

    def features(self, batch: Batch) -> Tensor:
        return F.layer_norm(batch.mean(self.states(batch)), [self.head.in_features], eps=1e-12)

    def logits(self, batch: Batch) -> Tensor:
        features = self.features(batch)
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features)  # type: ignore[no-any-return]

    def freeze(self, layers: int) -> None:
        self.frozen = layers
        for part in (self.words, self.norm, self.layers[: self.frozen]):
            part.requires_grad_(False)
        if not layers or len(self.corpus.ids) * self.head.in_features > _CACHED_VALUES:
            return
        # What the frozen layers make of a post never changes, so compute it once for all epochs.
        cache = torch.empty(len(self.corpus.ids), self.head.in_features, device=device())
        self.eval()
        with torch.no_grad(), mixed_precision():
            for posts in self.corpus.by_length(np.arange(len(self.corpus.lengths))):
                batch = self.corpus.batch(posts, packed=True)
                real = batch.owners >= 0
                cache[batch.sources[real]] = self.after(batch, self.frozen)[0][real].float()
        self.cache = cache

    def save(self, out: Path, task: dict[str, Any] | None) -> None:
        """In float16, which halves the files and is finer than the bfloat16 that training computes in."""
        self.cache = None
        self.zero_grad()
        release_memory()
        weights = {name: value for name, value in self.stored.items() if name.endswith("_embeddings.weight")}
        for own, names in self._names().items():
            weights |= zip(names, self.get_parameter(own).detach().cpu().chunk(len(names)), strict=True)
        weights = {name: value.to(torch.float16, copy=True) for name, value in weights.items()}
        weights[WORDS][self.vocabulary.cpu()] = self.words.detach().cpu().half()
        if task:
            weights |= {f"head.{kind}": value.cpu() for kind, value in self.head.state_dict().items()}
        copy_tokenizer(self.folder, out)
        save_file(weights, out / "model.safetensors", {"format": "pt"})
        (out / "config.json").write_text(json.dumps(self.config | {"sterling": task}), encoding="utf-8")


class Stock(Network):
    """Any other encoder, with the classification head that transformers gives it."""

    packed = False

    def __init__(self, folder: Path, corpus: Corpus, classes: int) -> None:
        from transformers import AutoModelForSequenceClassification  # takes seconds to import

        super().__init__(folder, corpus)
        try:
            self.model = AutoModelForSequenceClassification.from_pretrained(
                folder, num_labels=classes, ignore_mismatched_sizes=True, use_safetensors=True, dtype=torch.float32
            )
        except ValueError as error:
            raise Invalid(f"Models of type {self.config['model_type']!r} cannot classify text.") from error
        self.head = [module for module in self.model.modules() if isinstance(module, nn.Linear)][-1]
        self.pad = self.model.config.pad_token_id or 0

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        real = batch.owners >= 0
        return {"input_ids": torch.where(real, batch.ids, self.pad), "attention_mask": real.long()}

    def states(self, batch: Batch) -> Tensor:
        return self.model.base_model(**self._inputs(batch))[0]  # type: ignore[no-any-return]

    def logits(self, batch: Batch) -> Tensor:
        return self.model(**self._inputs(batch)).logits.float()  # type: ignore[no-any-return]

    def word_vectors(self, ids: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(ids)  # type: ignore[no-any-return]

    def freeze(self, layers: int) -> None:
        self.model.get_input_embeddings().requires_grad_(False)

    def save(self, out: Path, task: dict[str, Any] | None) -> None:
        copy_tokenizer(self.folder, out)
        self.model.config.sterling = task
        self.model.save_pretrained(out)


def load(folder: Path, corpus: Corpus, classes: int = 2, dropout: float = 0.0) -> Network:
    network = Bert(folder, corpus, classes, dropout) if is_bert(read_config(folder)) else Stock(folder, corpus, classes)
    return network.to(device()).eval()
