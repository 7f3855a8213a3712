"""Running an exported model with ONNX Runtime."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException
from tokenizers import Tokenizer

from sterling.core.errors import Invalid
from sterling.core.metrics import decide, lift_top
from sterling.settings import cpu_count, requested_device

Outputs = NDArray[np.float32]

AGREEMENT = 0.99
_FEWEST_CHECKED = 50  # fewer texts say too little about a faster form's errors
_MOST_RESCORED = 0.4  # beyond this share of close calls, the full model alone is as fast
_CHUNK = 4096  # texts tokenised and sorted by length together
_BATCH_TOKENS = {"cpu": 384, "cuda": 16384}  # on a CPU, what stays in a core's cache
_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_parsed = lru_cache(maxsize=2)(Tokenizer.from_buffer)  # models share theirs: a multilingual one takes 300 MB


class Model:
    """A classifier, which gives probabilities, or a bare encoder, which gives unit-length embeddings. Thread-safe.

    Given `check_texts` from the pool, it tries the faster form for its hardware (int8 or fp16). The full model then
    scores only the close calls again, and the pair is used only if it agrees with the full model on those texts.
    """

    def __init__(self, folder: Path, check_texts: list[str] | None = None) -> None:
        about = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        self.labels: list[str] = about["labels"]
        self.multi_label: bool = about["multi_label"]
        self._always_labelled: bool = about.get("always_labelled", False)
        self._outputs: int = about["outputs"]
        self._tokenizer = _parsed((folder / "tokenizer.json").read_bytes())
        self._full = _open(folder / "fp32.onnx", requested_device())
        self.device = "cuda" if _GPU in self._full.get_providers() else "cpu"
        self._batch_tokens = _BATCH_TOKENS[self.device]
        # One single-threaded run per core: threads that share a batch stall whenever one of them loses its core.
        self._threads = ThreadPoolExecutor(cpu_count() if self.device == "cpu" else 2)
        self.form, self._first, self._close = "fp32", self._full, 0.0
        faster = "fp16" if self.device == "cuda" else "int8"
        if check_texts and len(check_texts) >= _FEWEST_CHECKED and (folder / f"{faster}.onnx").exists():
            self._try(faster, _open(folder / f"{faster}.onnx", self.device), self._tokenize(check_texts))

    def run(self, texts: list[str], *, rough: bool = False) -> Outputs:
        """[texts, labels or dimensions]. `rough` is for ranking posts, not labelling them: close calls are left."""
        outputs = np.empty((len(texts), self._outputs), np.float32)
        for start in range(0, len(texts), _CHUNK):
            posts = self._tokenize(texts[start : start + _CHUNK])
            found = self._score(self._first, posts)
            if self._close and not rough:
                again = np.flatnonzero(self._gaps(found) < self._close)
                found[again] = self._score(self._full, [posts[i] for i in again])
            outputs[start : start + _CHUNK] = found
        if self._always_labelled and not rough:
            lift_top(outputs)
        return outputs

    def _try(self, form: str, session: onnxruntime.InferenceSession, posts: list[list[int]]) -> None:
        full, fast, close = self._score(self._full, posts), self._score(session, posts), 0.0
        if self.labels:
            gaps, true_gaps = self._gaps(fast), self._gaps(full)
            if self._always_labelled:
                lift_top(full)
                lift_top(fast)
            crossed = (decide(full, self.multi_label) != decide(fast, self.multi_label)).any(axis=1)
            close = float(np.abs(gaps - np.where(crossed, -true_gaps, true_gaps)).max())
            combined = np.where(gaps[:, None] < close, full, fast)
            good = (gaps < close).mean() <= _MOST_RESCORED and agreement(full, combined, self.multi_label) >= AGREEMENT
        else:
            good = np.quantile((full * fast).sum(axis=1), 1 - AGREEMENT) >= AGREEMENT
        if good and np.isfinite(fast).all():
            self.form, self._first, self._close = form, session, close

    def _gaps(self, probs: Outputs) -> NDArray[np.float64]:
        """How far, in log odds, each post is from getting other labels."""
        clipped = np.clip(probs.astype(np.float64), 1e-4, 1 - 1e-4)
        scores = np.log(clipped / (1 - clipped) if self.multi_label else clipped)
        top = np.sort(scores, axis=1)[:, -2:]
        lead, nearest = top[:, -1] - top[:, 0], np.abs(scores).min(axis=1)
        if self._always_labelled:  # the top label is given in any case, so only the runner-up can change anything
            return np.asarray(np.where(top[:, 0] < 0, np.minimum(lead, -top[:, 0]), nearest))
        return np.asarray(nearest if self.multi_label else lead)

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids or [0] for encoding in self._tokenizer.encode_batch_fast(texts)]

    def _score(self, session: onnxruntime.InferenceSession, posts: list[list[int]]) -> Outputs:
        outputs = np.empty((len(posts), self._outputs), np.float32)
        lengths = np.array([len(post) for post in posts], dtype=np.int64)
        order = np.argsort(lengths, kind="stable")

        def score(group: NDArray[np.intp]) -> None:
            mask = np.arange(lengths[group].max()) < lengths[group, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = [token for post in group for token in posts[post]]
            outputs[group] = session.run(None, {"ids": ids, "mask": mask.astype(np.int64)})[0]

        groups = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // self._batch_tokens)) + 1)
        try:
            list(self._threads.map(score, groups if posts else []))
        except (RuntimeException, Fail) as error:
            if "allocate memory" not in str(error) or len(groups) == len(posts):
                raise
            self._batch_tokens = max(1, self._batch_tokens // 2)
            return self._score(session, posts)
        return outputs


def agreement(full: Outputs, other: Outputs, multi_label: bool) -> float:
    """The share of posts with the same labels or, if lower, that share among any one label's posts."""
    ours, theirs = decide(full, multi_label), decide(other, multi_label)
    by_label = 1 - (ours != theirs).sum(axis=0) / np.maximum((ours | theirs).sum(axis=0), 1)
    return float(min((ours == theirs).all(axis=1).mean(), by_label.min()))


def _open(file: Path, wanted: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if wanted != "cpu" and _GPU in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(file, options, providers=[_GPU, _CPU])
        if _GPU in session.get_providers():  # without a usable GPU, ONNX Runtime only warns
            session.disable_fallback()
            return session
    if wanted == "cuda":
        raise Invalid(
            "STERLING_DEVICE is cuda, but ONNX Runtime finds no usable GPU: check the driver and onnxruntime-gpu."
        )
    # On a CPU, this fused operator is six times slower than its parts.
    return onnxruntime.InferenceSession(file, options, providers=[_CPU], disabled_optimizers=["SkipLayerNormFusion"])
