"""Fine-tuning an encoder on labelled posts."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from sterling.core.errors import Invalid
from sterling.core.metrics import decide, macro_f1
from sterling.core.recipe import Recipe
from sterling_trainer import networks
from sterling_trainer.batches import Corpus, Ints, load_tokenizer
from sterling_trainer.device import device, mixed_precision, prepare, release_memory
from sterling_trainer.loop import Best, Progress, shuffled, train
from sterling_trainer.networks import Bert, Network
from sterling_trainer.running import probabilities

_CPU_LAYERS = 6  # trained on a CPU; training the lower ones too takes twice as long for the same score
LABEL_SCALE = 8.0  # length of a new head's rows; with few classes, names such as "other" say less


@dataclass
class Examples:
    texts: list[str]
    targets: NDArray[Any]  # [posts, classes], from 0 to 1
    weights: NDArray[Any] | None = None  # [posts]


def finetune(
    start: Path,
    examples: Examples,
    out: Path,
    *,
    labels: list[str],
    multi_label: bool,
    recipe: Recipe,
    dev: Examples | None,
    progress: Progress,
    label_texts: list[str] | None = None,
    pool: list[str] | None = None,
) -> dict[str, Any]:
    """Train a classifier from an encoder, or from a classifier, whose head is kept if it has the same labels.

    `pool` is a random sample of the posts that it will label, if the examples may have been picked otherwise.
    """
    began, count = time.monotonic(), len(examples.texts)
    if not count:
        raise Invalid("There are no labelled posts to train on.")
    prepare(recipe.seed)
    release_memory()
    dev_texts, pool = dev.texts if dev else [], pool if pool and recipe.balance and not multi_label else []
    named = [text.lower() for text in label_texts or labels]  # a cased encoder makes nothing of "OFFENSE"
    corpus = Corpus(load_tokenizer(start, recipe.max_length), [*examples.texts, *dev_texts, *named, *pool])
    ends = np.cumsum([count, len(dev_texts), len(named)])
    posts, dev_posts, label_posts, pool_posts = np.split(np.arange(len(corpus.lengths)), ends)
    network = networks.load(start, corpus, len(labels), recipe.dropout)
    steps, rate, frozen = _plan(recipe, network, count, len(labels))
    if frozen is not None:
        network.freeze(frozen)

    targets = torch.tensor(examples.targets, dtype=torch.float32, device=device())
    weights = torch.tensor(np.ones(count) if examples.weights is None else examples.weights).to(targets)
    weights /= weights.mean()
    shares = (weights @ targets + 1) / (count + 2)
    boost = ((1 - shares) / shares if multi_label else 1 / shares) ** recipe.balance
    if not multi_label:
        boost /= boost @ shares
    if (network.config.get("sterling") or {}).get("labels") != labels:
        network.head.reset_parameters()
        if recipe.informed_head:
            odds = boost * shares / (1 - shares if multi_label else 1)
            _inform_head(network, posts, label_posts, odds.log())

    always_labelled = multi_label and bool((examples.targets.max(axis=1) >= 0.5).all())
    task = {"labels": labels, "multi_label": multi_label, "always_labelled": always_labelled}

    def loss(chosen: Ints) -> Tensor:
        logits = network.logits(corpus.batch(chosen, packed=network.packed))
        if multi_label:
            each = F.binary_cross_entropy_with_logits(logits, targets[chosen], pos_weight=boost, reduction="none")
            return (each.mean(1) * weights[chosen]).mean()
        return (F.cross_entropy(logits, targets[chosen], weight=boost, reduction="none") * weights[chosen]).mean()

    head = set(network.head.parameters())
    groups = [
        ([p for p in network.parameters() if p not in head], rate),
        (list(network.head.parameters()), recipe.head_learning_rate or rate),
    ]
    batches = shuffled(count, recipe.batch_size, np.random.default_rng(recipe.seed))
    checks = {round(steps * (epoch + 1) / recipe.epochs) for epoch in range(recipe.epochs)}
    best = Best(network.train())
    for step in train(groups, loss, batches, steps=steps, warmup=recipe.warmup, decay=recipe.weight_decay, best=best):
        progress(step / steps)
        if dev and dev_texts and step in checks:
            with mixed_precision():
                predicted = decide(probabilities(network, dev_posts, task), multi_label)
            best.offer(macro_f1(dev.targets >= 0.5, predicted), step)
            network.train()
    best.restore()
    if pool:
        _undo_picking(network, pool_posts, task, shares)
    network.save(out, task | {"max_length": recipe.max_length})
    return {
        "examples": count,
        "steps": steps,
        "learning_rate": rate,
        "frozen_layers": frozen,
        "kept_step": best.step or steps,
        "dev_macro_f1": float(best.score) if best.step else None,
        "device": device(),
        "seconds": round(time.monotonic() - began, 2),
    }


def _plan(recipe: Recipe, network: Network, count: int, classes: int) -> tuple[int, float, int | None]:
    """The steps, the body's learning rate, and the layers to freeze with the embeddings (None: train everything)."""
    per_epoch = math.ceil(count / recipe.batch_size)
    least = min(100, 24 + 4 * per_epoch) if recipe.min_steps is None else recipe.min_steps
    small = network.config.get("hidden_size", 768) <= 512
    rate = 2e-4 if small else 1e-4 if classes > 2 else 4e-5
    rate = recipe.learning_rate or rate * min(1.0, max(0.3, count * classes / 2000))  # few answers are soon memorised
    layers = network.config.get("num_hidden_layers", 0)
    frozen = max(0, layers - _CPU_LAYERS) if device() == "cpu" else 0
    return max(recipe.epochs * per_epoch, least), rate * recipe.pace, frozen if recipe.freeze else None


@torch.no_grad()
def _inform_head(network: Network, posts: Ints, label_posts: Ints, log_odds: Tensor) -> None:
    """Start each class pointing at its label's text, and as likely as it is among the examples."""
    network.head.bias.copy_(log_odds)
    if not isinstance(network, Bert):
        return
    with mixed_precision():
        named, typical = (network.features(network.corpus.batch(p, packed=True)) for p in (label_posts, posts[:64]))
    if len(named) > 1:
        named = named - named.mean(0)  # what all label texts share, such as being short, says nothing about a class
    network.head.weight.copy_(LABEL_SCALE * (1 - 1 / len(named)) ** 2 * F.normalize(named) / math.sqrt(named.shape[1]))
    network.head.bias.sub_(network.head.weight @ typical.mean(0))


@torch.no_grad()
def _undo_picking(network: Network, pool_posts: Ints, task: dict[str, Any], shares: Tensor) -> None:
    """Picking makes a rare class look common, so the loss gave it too little weight. Add that to its bias.

    Under multi-label this measured worse: there the weights of rare labels are large already.
    """
    with mixed_precision():
        in_pool = torch.from_numpy(probabilities(network, pool_posts, task).mean(axis=0)).to(shares)
    shift = (shares / in_pool.clamp(min=1e-6)).log()
    network.head.bias.add_(shift.clamp(-1, 1))
