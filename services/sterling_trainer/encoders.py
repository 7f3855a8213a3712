"""Finding an encoder's files, and choosing one for a pool."""

import json
from pathlib import Path
from typing import Any

import pycld2
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError, RepositoryNotFoundError

from sterling.core.errors import Invalid
from sterling.core.options import Options
from sterling_trainer.device import device

# By (device, whether the pool is English).
DEFAULTS = {
    ("cpu", True): "sentence-transformers/all-MiniLM-L6-v2",
    ("cpu", False): "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ("cuda", True): "sentence-transformers/all-mpnet-base-v2",
    ("cuda", False): "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}
TOKENIZER_FILES = [
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
]
# Neither pickles nor Python files: loading either would run a stranger's code.
_FILES = ["config.json", "model*.safetensors", "model.safetensors.index.json", *TOKENIZER_FILES]
_ENGLISH_SHARE = 0.95
ADAPTED_FROM = 10_000  # distinct texts


def fetch(name: str) -> Path:
    """The folder of an encoder, given as a local folder or a Hugging Face name."""
    folder = Path(name) if Path(name).is_dir() else _download(name)
    if not any(folder.glob("model*.safetensors")):
        raise Invalid(
            f"Model {name!r} has no model.safetensors; weights in other formats can run code and are refused."
        )
    if not any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")):
        raise Invalid(f"Model {name!r} has no tokenizer files.")
    try:
        config = read_config(folder)
    except (OSError, ValueError) as error:
        raise Invalid(f"Model {name!r} has no readable config.json.") from error
    if "auto_map" in config:
        raise Invalid(f"Model {name!r} needs its own Python code, which Sterling never runs.")
    if "model_type" not in config or config.get("is_encoder_decoder") or config.get("is_decoder"):
        raise Invalid(f"Model {name!r} is not a text encoder such as BERT.")
    return folder


def _download(name: str) -> Path:
    try:
        # A copy already here is used as it is, so that a campaign's encoder cannot change under it.
        cached = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if any(cached.glob("model*.safetensors")):
            return cached
    except (LocalEntryNotFoundError, HFValidationError):
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise Invalid(f"Unknown model {name!r}: it is neither a folder nor a public Hugging Face model.") from error
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        raise Invalid(
            f"Unknown model {name!r}: it is no folder, and Hugging Face could not be reached or refused it."
        ) from error


def read_config(folder: Path) -> dict[str, Any]:
    config = dict(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    if config.pop("sterling_pooling_layer", False):  # a downloaded model's last layer is no part of its encoder
        config["num_hidden_layers"] -= 1
    return config


def default_encoder(texts: list[str]) -> str:
    """An English encoder if nearly all of a sample of the texts is English, else a multilingual one."""
    sample = texts[:: max(1, len(texts) // 500)]
    # The detector refuses control characters, and answers "un" for a text that is too short to tell.
    printable = ("".join(filter(str.isprintable, text[:500])) for text in sample)
    languages = [code for text in printable if (code := pycld2.detect(text, isPlainText=True)[2][0][1]) != "un"]
    return DEFAULTS[device(), bool(languages) and languages.count("en") >= _ENGLISH_SHARE * len(languages)]


def adapts_by_default(options: Options, texts: int) -> bool:
    """Only where adaptation has measured better, given enough labels: see docs/learning.md."""
    measured = device() == "cpu" and not (options.model or options.sources or options.multi_label)
    return measured and texts >= ADAPTED_FROM
