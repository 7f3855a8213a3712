"""A trained model in the forms that others use: ONNX for the inference service, and plain transformers weights."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from sterling.core.errors import SterlingError
from sterling.core.recipe import Recipe
from sterling.settings import cpu_count
from sterling_trainer import graphs, networks
from sterling_trainer.batches import Batch, Corpus, load_tokenizer
from sterling_trainer.device import prepare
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


def standalone(folder: Path, out: Path) -> None:
    """Write a classifier as a folder that `AutoModelForSequenceClassification` loads, with the same probabilities."""
    config = read_config(folder)
    task = config.pop("sterling")
    networks.copy_tokenizer(folder, out)
    if networks.is_bert(config):
        save_file(_stock_weights(networks.read_weights(folder), config), out / "model.safetensors", {"format": "pt"})
        family = {"bert": "Bert", "roberta": "Roberta", "xlm-roberta": "XLMRoberta", "camembert": "Camembert"}
        config["architectures"] = [f"{family[config['model_type']]}ForSequenceClassification"]
        config |= {"num_hidden_layers": config["num_hidden_layers"] + 1, "sterling_pooling_layer": True}
    else:
        for file in folder.glob("model*.safetensors*"):
            shutil.copyfile(file, out / file.name)
    config.pop("torch_dtype", None)
    config |= {
        "dtype": "float32",
        "id2label": dict(enumerate(task["labels"])),
        "label2id": {label: index for index, label in enumerate(task["labels"])},
        "problem_type": "multi_label_classification" if task["multi_label"] else "single_label_classification",
    }
    (out / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")

    # The generic class reads tokenizer.json as it is; an architecture's own may rebuild it with other rules.
    tokenizer = load_tokenizer(folder, task["max_length"])
    assert tokenizer.truncation is not None
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": tokenizer.truncation["max_length"],
        "model_input_names": ["input_ids", "attention_mask"],
        "pad_token": next((t for t in ("[PAD]", "<pad>") if tokenizer.token_to_id(t) is not None), None),
    }
    tokenizer.save(str(out / "tokenizer.json"), pretty=False)
    (out / "tokenizer_config.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")


def _stock_weights(weights: dict[str, Tensor], config: dict[str, Any]) -> dict[str, Tensor]:
    """Stock heads read the first token, through a tanh. Ours reads the normalised mean of all tokens, linearly.

    So add a layer whose attention is uniform (zero queries and keys), and so loud that the residual drowns: it puts
    the normalised mean at every token. Then go through the tanh so softly that it is a straight line.
    """
    loud, soft = 1e6, 1e-3
    head_weight, head_bias = weights.pop("head.weight"), weights.pop("head.bias")
    identity, extra = torch.eye(config["hidden_size"]), f"encoder.layer.{config['num_hidden_layers']}."
    for name in [name for name in weights if name.startswith("encoder.layer.0.")]:
        fill = torch.ones_like if name.endswith("LayerNorm.weight") else torch.zeros_like
        weights[extra + name.removeprefix("encoder.layer.0.")] = fill(weights[name])
    weights[f"{extra}attention.self.value.weight"] = identity
    weights[f"{extra}attention.output.dense.weight"] = loud * identity
    body, dense, last = (
        ("bert", "bert.pooler.dense", "classifier")
        if config["model_type"] == "bert"
        else ("roberta", "classifier.dense", "classifier.out_proj")
    )
    return {f"{body}.{name}": value for name, value in weights.items()} | {
        f"{dense}.weight": soft * identity,
        f"{dense}.bias": torch.zeros(len(identity)),
        f"{last}.weight": head_weight / soft,
        f"{last}.bias": head_bias,
    }
