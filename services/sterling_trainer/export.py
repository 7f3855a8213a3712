"""A model as ONNX, for the inference service."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from sterling.core.errors import SterlingError
from sterling.core.recipe import Recipe
from sterling.settings import cpu_count
from sterling_trainer import graphs, networks
from sterling_trainer.batches import Batch, Corpus, load_tokenizer
from sterling_trainer.device import prepare, release_memory
from sterling_trainer.encoders import read_config

TOLERANCE = 5e-3  # room for rounding a hub model's weights to float16; a fine-tuned model is within 1e-5
_CHECKED_TEXTS = 16


class _Outputs(nn.Module):
    """What the ONNX graph must compute: probabilities or, for a bare encoder, unit-length mean embeddings."""

    def __init__(self, network: networks.Network, task: dict[str, Any] | None) -> None:
        super().__init__()
        self.network, self.task = network, task

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        owners = torch.where(mask > 0, torch.arange(ids.shape[0], device=ids.device)[:, None], -1)
        batch = Batch(ids, mask.cumsum(1) - 1, owners, ids, ids.shape[0])
        if not self.task:
            return self.network.embeddings(batch, lambda states: (states * mask[..., None]).sum(1))
        logits = self.network.logits(batch)
        return logits.sigmoid() if self.task["multi_label"] else logits.softmax(1)


def export(folder: Path, texts: list[str], out: Path) -> dict[str, Any]:
    """Write all that inference needs to `out`, after checking on some of `texts` that ONNX computes what torch does."""
    began = time.monotonic()
    prepare()
    release_memory()
    config = read_config(folder)
    task = config.get("sterling")
    tokenizer = load_tokenizer(folder, task["max_length"] if task else Recipe.max_length)
    # The two fixed texts make sure that the check sees padding, whatever it was given.
    texts = [*texts[:: max(1, len(texts) // _CHECKED_TEXTS)][:_CHECKED_TEXTS], "Yes", "One more post, somewhat longer."]
    corpus = Corpus(tokenizer, texts)
    batch = corpus.batch(np.arange(len(texts)), packed=False)
    inputs = {"ids": batch.ids, "mask": (batch.owners >= 0).long()}
    outputs = _Outputs(networks.load(folder, corpus, len(task["labels"]) if task else 2), task).eval()
    with torch.no_grad():
        expected = outputs(**inputs).cpu().numpy()

    out.mkdir(parents=True, exist_ok=True)
    if isinstance(outputs.network, networks.Bert):
        graphs.write(outputs.network, batch, out)
    else:
        axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
        example = tuple(value.cpu() for value in inputs.values())
        names: dict[str, Any] = {"input_names": list(inputs), "output_names": ["output"]}
        torch.onnx.export(
            outputs.cpu(), example, out / "fp32.onnx", dynamic_shapes=(axes, axes), verbose=False, **names
        )

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_count()
    session = onnxruntime.InferenceSession(out / "fp32.onnx", options, providers=["CPUExecutionProvider"])
    found = session.run(None, {name: value.cpu().numpy() for name, value in inputs.items()})[0]
    difference = float(np.abs(found - expected).max())
    if not difference <= TOLERANCE:
        raise SterlingError(f"The ONNX model differs from the trained one by {difference:.3g}, so it is not used.")

    tokenizer.save(str(out / "tokenizer.json"), pretty=False)
    about = {"labels": [], "multi_label": False, "max_length": Recipe.max_length} | (task or {})
    (out / "model.json").write_text(json.dumps(about | {"outputs": expected.shape[1]}), encoding="utf-8")
    return {"max_difference": difference, "checked": len(texts), "seconds": round(time.monotonic() - began, 2)}
