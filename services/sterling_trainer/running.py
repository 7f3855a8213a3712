"""Running a network on texts with torch, as training needs to. Pools are scored by the inference service."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sterling.core.metrics import lift_top
from sterling.core.recipe import Recipe
from sterling_trainer import networks
from sterling_trainer.batches import Corpus, Ints, load_tokenizer
from sterling_trainer.device import device, mixed_precision, prepare
from sterling_trainer.encoders import read_config
from sterling_trainer.networks import Network


@torch.no_grad()
def probabilities(network: Network, posts: Ints, task: dict[str, Any]) -> NDArray[np.float32]:
    network.eval()
    logits = torch.empty(len(posts), network.head.out_features, device=device())
    for group in network.corpus.by_length(posts):
        logits[group] = network.logits(network.corpus.batch(posts[group], packed=network.packed))
    probs = (logits.sigmoid() if task["multi_label"] else logits.softmax(1)).cpu().numpy()
    if task["always_labelled"]:
        lift_top(probs)
    return probs


def predict(folder: Path, texts: list[str], *, exact: bool = True) -> NDArray[np.float32]:
    """A classifier's probabilities, [texts, classes]: in full precision, or else in that of training."""
    prepare()
    task = read_config(folder)["sterling"]
    corpus = Corpus(load_tokenizer(folder, task["max_length"]), texts)
    network = networks.load(folder, corpus, len(task["labels"]))
    with nullcontext() if exact else mixed_precision():
        return probabilities(network, np.arange(len(texts)), task)


@torch.no_grad()
def embed(folder: Path, texts: list[str]) -> NDArray[np.float32]:
    """An encoder's embeddings, [texts, dimensions]."""
    prepare()
    corpus = Corpus(load_tokenizer(folder, Recipe.max_length), texts)
    network, groups = networks.load(folder, corpus), list(corpus.by_length(np.arange(len(texts))))
    with mixed_precision():
        batches = (corpus.batch(group, packed=network.packed) for group in groups)
        parts = [network.embeddings(batch, batch.mean) for batch in batches]
    return torch.cat(parts).cpu().numpy()[np.concatenate(groups).argsort()]
