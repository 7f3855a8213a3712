"""Adapting an encoder to a pool's language, by having it fill in hidden words (masked language modelling)."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor, nn

from sterling.core.errors import Invalid
from sterling.core.recipe import Recipe
from sterling_trainer import networks
from sterling_trainer.batches import Corpus, Ints, load_tokenizer
from sterling_trainer.device import device, mixed_precision, prepare
from sterling_trainer.loop import Best, Progress, shuffled, train

# Where checkpoints keep their own word predictor: dense layer, normalisation, bias.
_STORED_HEADS = [
    ("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.bias"),
    ("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
    ("vocab_transform", "vocab_layer_norm", "vocab_projector.bias"),
]
_VALIDATION_POSTS = 500
_HEAD_SHARE = 0.25  # steps that train only a new predictor, as a share of the main steps


class _Predictor(nn.Module):
    """Guesses among the words that the pool uses: a tenth of a multilingual vocabulary, or less."""

    def __init__(self, network: networks.Network, words: Ints, counts: Ints) -> None:
        super().__init__()
        self.network, self.words = network, torch.from_numpy(words).to(device())
        hidden, width = network.config.get("hidden_size") or network.config["dim"], network.word_vectors(self.words[:1])
        self.dense, self.norm = nn.Linear(hidden, width.shape[1]), nn.LayerNorm(width.shape[1])
        self.bias = nn.Parameter(torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32))
        self.pretrained = False
        stored = networks.read_weights(network.folder)
        for dense, norm, bias in _STORED_HEADS:
            if f"{dense}.weight" in stored and bias in stored:
                for part, name in ((self.dense, dense), (self.norm, norm)):
                    part.load_state_dict({kind: stored[f"{name}.{kind}"] for kind in ("weight", "bias")})
                self.bias.data.copy_(stored[bias][words])
                self.pretrained = True

    def own_parameters(self) -> list[nn.Parameter]:
        return [*self.dense.parameters(), *self.norm.parameters(), self.bias]

    def forward(self, states: Tensor, truth: Tensor) -> Tensor:
        logits = F.linear(self.norm(F.gelu(self.dense(states))), self.network.word_vectors(self.words), self.bias)
        return F.cross_entropy(logits, torch.searchsorted(self.words, truth), reduction="sum") / max(1, len(truth))


def _mask_token(tokenizer: Tokenizer) -> str:
    for token in ("[MASK]", "<mask>"):
        if tokenizer.token_to_id(token) is not None:
            return token
    raise Invalid("This model has no mask token, so it cannot be adapted: turn adaptation off.")


def adapt(start: Path, texts: list[str], out: Path, recipe: Recipe, progress: Progress) -> dict[str, Any]:
    """Write the encoder at its lowest validation loss to `out`."""
    began = time.monotonic()
    if len(texts) < 2:
        raise Invalid("Adaptation needs at least two posts.")
    prepare(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    held = min(_VALIDATION_POSTS, math.ceil(len(texts) / 20))
    steps = recipe.mlm_epochs * math.ceil((len(texts) - held) / recipe.mlm_batch_size)
    if device() == "cpu":
        steps = min(steps, recipe.mlm_cpu_steps or steps)
    texts = [texts[i] for i in rng.permutation(len(texts))[: held + steps * recipe.mlm_batch_size]]

    tokenizer = load_tokenizer(start, recipe.max_length)
    mask_id = tokenizer.get_vocab()[_mask_token(tokenizer)]
    special = torch.tensor(tokenizer.encode("").ids, device=device())
    corpus = Corpus(tokenizer, [*texts, _mask_token(tokenizer)])  # the last makes the network load the mask's row
    network = networks.load(start, corpus, dropout=recipe.dropout)
    predictor = _Predictor(network, *np.unique(corpus.ids, return_counts=True)).to(device())

    def loss(posts: Ints, rng: np.random.Generator = rng) -> Tensor:
        batch = corpus.batch(posts, packed=network.packed)
        draw = torch.from_numpy(rng.random(batch.ids.shape) / recipe.mlm_mask_share).to(device())
        hidden = (draw < 1) & (batch.owners >= 0) & ~torch.isin(batch.ids, special)
        truth = batch.ids[hidden]
        # As BERT was trained: 80% become the mask, 10% another word, and 10% stay.
        others = torch.from_numpy(rng.choice(corpus.ids, len(truth))).to(device())
        batch.ids[hidden] = torch.where(draw[hidden] < 0.8, mask_id, torch.where(draw[hidden] < 0.9, others, truth))
        return predictor(network.states(batch)[hidden], truth)  # type: ignore[no-any-return]

    def validation_loss() -> float:
        same_masks = np.random.default_rng(0)
        predictor.eval()
        with torch.no_grad(), mixed_precision():
            losses = [float(loss(posts, same_masks)) for posts in np.array_split(np.arange(held), -(-held // 64))]
        predictor.train()
        return float(np.mean(losses))

    batches = (held + posts for posts in shuffled(len(texts) - held, recipe.mlm_batch_size, rng))
    # Sentence encoders ship without a predictor, and the gradients of a random one would damage them.
    warming = 0 if predictor.pretrained else math.ceil(_HEAD_SHARE * steps)
    network.requires_grad_(False)
    for step in train([(predictor.own_parameters(), 3e-3)], loss, batches, steps=warming, warmup=0.1, decay=0):
        progress(step / (warming + steps))
    network.requires_grad_(True)

    before, best = validation_loss(), Best(network)
    checks = {math.ceil(steps * (epoch + 1) / recipe.mlm_epochs) for epoch in range(recipe.mlm_epochs)}
    groups = [(predictor.parameters(), recipe.mlm_learning_rate)]
    for step in train(groups, loss, batches, steps=steps, warmup=recipe.warmup, decay=recipe.weight_decay, best=best):
        progress((warming + step) / (warming + steps))
        if step in checks:
            best.offer(-validation_loss(), step)
    best.restore()
    network.save(out, None)
    return {
        "posts": len(texts) - held,
        "steps": steps,
        "kept_step": best.step,
        "loss_before": before,
        "loss_after": -best.score,
        "device": device(),
        "seconds": round(time.monotonic() - began, 2),
    }
