"""A trained model as plain `transformers` weights."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from sterling_trainer import networks
from sterling_trainer.batches import load_tokenizer
from sterling_trainer.encoders import read_config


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
