"""ONNX graphs for BERT and its kin, written straight from the weights with ONNX Runtime's fused operators.

Tracing and then optimising a model takes most of a minute and can leave attention unfused; this takes under a second.
Every graph takes `ids` and `mask`, [posts, tokens], and gives `output`, [posts, classes or hidden].
"""

from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from sterling_trainer.batches import Batch
from sterling_trainer.networks import PARTS, QKV, WORDS, Bert, embedding_depths, first_position

FORMS = ("fp32", "fp16", "int8")
_WEIGHTS_FILE = "weights.bin"
_MICROSOFT = {"MultiHeadAttention", "BiasGelu", "MatMulIntegerToFloat"}


class _Store:
    """One file of weights that all forms share."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.tensors: dict[str, TensorProto] = {}

    def add(self, name: str, value: Tensor) -> TensorProto:
        if name not in self.tensors:
            array = value.contiguous().numpy()
            self.file.write(bytes(-self.file.tell() % 4096))  # aligned, so that it can be memory-mapped
            place = {"location": _WEIGHTS_FILE, "offset": self.file.tell(), "length": array.nbytes}
            self.file.write(array.data)
            self.tensors[name] = TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[onnx.StringStringEntryProto(key=key, value=str(v)) for key, v in place.items()],
            )
        return self.tensors[name]


class _Graph:
    def __init__(self, network: Bert, peaks: dict[str, Tensor], store: _Store, form: str) -> None:
        self.config, self.weights = network.config, network.stored
        self.peaks, self.store, self.form = peaks, store, form
        self.dtype = TensorProto.FLOAT16 if form == "fp16" else TensorProto.FLOAT
        self.eps = float(self.config.get("layer_norm_eps", 1e-12))
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name, domain = f"{kind}{len(self.nodes)}", "com.microsoft" if kind in _MICROSOFT else ""
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        self.tensors.append(numpy_helper.from_array(np.asarray(value, dtype), f"constant{len(self.tensors)}"))
        return self.tensors[-1].name

    def stored(self, name: str, value: Tensor) -> str:
        self.tensors.append(self.store.add(name, value))
        return name

    def weight(self, name: str, value: Tensor | None = None) -> str:
        """Stored as float16; ONNX Runtime does the cast once, when it loads the graph."""
        return self.op(
            "Cast", self.stored(name, (self.weights[name] if value is None else value).half()), to=self.dtype
        )

    def linears(self, x: str, *names: str, after_gelu: bool = False) -> list[str]:
        """x times each named matrix. The biases are left to the next operator."""
        matrices = {f"{name}.weight": self.weights[f"{name}.weight"].float().T for name in names}
        if self.form != "int8":
            return [self.op("MatMul", x, self.weight(name, matrix)) for name, matrix in matrices.items()]
        # Each token gets its own scale. That halves the error of ONNX Runtime's one scale per batch, and a post's
        # score does not depend on which posts it is scored with.
        last = self.constant([-1])
        if after_gelu:  # never below -0.17, so most of the 256 levels can go to positive values
            floor, zero = self.constant(1, np.float32), 37
        else:
            # A few channels are far louder than the rest. Moving most of that into the weights lowers the error.
            peak, largest = self.peaks[names[0]], torch.cat([*matrices.values()], 1).abs().amax(1)
            loudness = (peak.clamp(min=float(peak.median()) / 2 + 1e-4) ** 2 / largest.clamp(min=1e-5)) ** (1 / 3)
            x = self.op("Mul", x, self.constant((1 / loudness).numpy(), np.float32))
            matrices = {name: matrix * loudness[:, None] for name, matrix in matrices.items()}
            floor, zero = self.op("Neg", self.op("ReduceMin", x, last)), 128
        reach = self.op("Max", self.op("ReduceMax", x, last), floor)
        step, origin = self.constant(1 / (255 - zero), np.float32), self.constant(zero, np.uint8)
        steps = self.op("Mul", self.op("Reshape", reach, last), step)
        origins = self.op("Expand", origin, self.op("Shape", steps))
        rows = self.op("QuantizeLinear", self.op("Flatten", x, axis=2), steps, origins, axis=0)
        small = self.op("Reshape", rows, self.op("Shape", x))
        results = []
        for name, matrix in matrices.items():
            scale = matrix.abs().amax(0).clamp(min=1e-8) / 127
            levels = self.stored(f"{name}.int8", (matrix / scale).round().to(torch.int8))
            product = self.op("MatMulIntegerToFloat", small, levels, step, self.stored(f"{name}.scale", scale), origin)
            results.append(self.op("Mul", product, reach))
        return results

    def add_norm(self, x: str, residual: str, dense: str, norm: str, after_gelu: bool = False) -> str:
        update = self.op("Add", *self.linears(x, dense, after_gelu=after_gelu), self.weight(f"{dense}.bias"))
        return self.norm(self.op("Add", update, residual), norm)

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, shift, epsilon=self.eps)

    def embeddings(self) -> str:
        # Cast after the look-up, so that only the rows in use are ever read from a large vocabulary.
        words = self.op("Cast", self.op("Gather", self.stored(WORDS, self.weights[WORDS].half()), "ids"), to=self.dtype)
        first = self.constant([first_position(self.config)])
        last = self.op("Add", first, self.op("Shape", "ids", start=1))
        positions = self.op("Slice", self.weight("embeddings.position_embeddings.weight"), first, last)
        segment = self.op("Gather", self.weight("embeddings.token_type_embeddings.weight"), self.constant(0))
        return self.norm(self.op("Add", words, self.op("Add", positions, segment)), "embeddings.LayerNorm")

    def padding(self) -> str:
        """The mask, as the form's attention takes it: each post's length, or what to add to the scores."""
        if self.form != "int8":
            return self.op("Cast", self.op("ReduceSum", "mask", self.constant([1]), keepdims=0), to=TensorProto.INT32)
        none, all_but = self.constant(0, np.float32), self.constant(-1e9, np.float32)
        keys = self.op("Where", self.op("Cast", "mask", to=TensorProto.BOOL), none, all_but)
        square = self.op("Concat", self.op("Shape", "mask", start=1), self.constant([1]), axis=0)
        return self.op("Expand", self.op("Unsqueeze", keys, self.constant([1, 2])), square)

    def attention(self, x: str, padding: str, prefix: str) -> str:
        q, k, v = self.linears(x, *(prefix + name for name in QKV))
        biases, heads = [f"{prefix}{name}.bias" for name in QKV], self.config["num_attention_heads"]
        if self.form != "int8":
            bias = self.weight(f"{prefix}qkv.bias", torch.cat([self.weights[name] for name in biases]))
            return self.op("MultiHeadAttention", q, k, v, bias, padding, num_heads=heads)
        # On a CPU, ONNX's own operator takes half the time. The keys' bias cancels in the softmax.
        q, v = self.op("Add", q, self.weight(biases[0])), self.op("Add", v, self.weight(biases[2]))
        return self.op("Attention", q, k, v, padding, q_num_heads=heads, kv_num_heads=heads)

    def layer(self, x: str, padding: str, prefix: str) -> str:
        names = {part: prefix + name for part, name in PARTS.items()}
        x = self.add_norm(self.attention(x, padding, prefix), x, names["mix"], names["mix_norm"])
        inner = self.op("BiasGelu", *self.linears(x, names["up"]), self.weight(names["up"] + ".bias"))
        return self.add_norm(inner, x, names["down"], names["down_norm"], after_gelu=True)

    def total(self, x: str) -> str:
        """The sum of each post's states, in float32. It is always normalised next, so it serves as their mean."""
        mask = self.op("Unsqueeze", self.op("Cast", "mask", to=TensorProto.FLOAT), self.constant([1]))
        sums = self.op("MatMul", mask, self.op("Cast", x, to=TensorProto.FLOAT))
        return self.op("Squeeze", sums, self.constant([1]))

    def output(self, states: list[str]) -> str:
        """Probabilities for a classifier, unit-length embeddings for a bare encoder."""
        if not (task := self.config.get("sterling")):
            parts = (self.op("LpNormalization", self.total(states[depth])) for depth in embedding_depths(self.config))
            return self.op("LpNormalization", self.op("Concat", *parts, axis=1))
        ones = self.constant(np.ones(self.config["hidden_size"]), np.float32)
        head = (self.constant(self.weights[f"head.{kind}"].numpy(), np.float32) for kind in ("weight", "bias"))
        logits = self.op(
            "Gemm", self.op("LayerNormalization", self.total(states[-1]), ones, epsilon=1e-12), *head, transB=1
        )
        return self.op("Sigmoid" if task["multi_label"] else "Softmax", logits)

    def model(self) -> onnx.ModelProto:
        padding, states = self.padding(), [self.embeddings()]
        for n in range(self.config["num_hidden_layers"]):
            states.append(self.layer(states[-1], padding, f"encoder.layer.{n}."))
        self.nodes.append(helper.make_node("Identity", [self.output(states)], ["output"]))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["posts", "tokens"]) for name in ("ids", "mask")
        ]
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, ["posts", None])
        graph = helper.make_graph(self.nodes, "sterling", inputs, [output], self.tensors)
        opsets = [helper.make_opsetid("", 23 if self.form == "int8" else 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


@torch.no_grad()
def _peaks(network: Bert, batch: Batch) -> dict[str, Tensor]:
    """For each matrix, by its name in a checkpoint: the largest size of each channel of its input."""
    peaks: dict[str, Tensor] = {}

    def note(name: str, _: object, inputs: tuple[Tensor, ...]) -> None:
        peaks[name] = inputs[0][batch.owners >= 0].abs().amax(0).cpu()

    for n, layer in enumerate(network.layers):
        for own, name in {"qkv": QKV[0], "mix": PARTS["mix"], "up": PARTS["up"]}.items():
            layer.get_submodule(own).register_forward_pre_hook(partial(note, f"encoder.layer.{n}.{name}"))
    network.states(batch)
    return peaks


def write(network: Bert, typical: Batch, out: Path) -> None:
    """Write <form>.onnx for every form, and their weights."""
    peaks = _peaks(network, typical)
    with (out / _WEIGHTS_FILE).open("wb") as file:
        store = _Store(file)
        for form in FORMS:
            (out / f"{form}.onnx").write_bytes(_Graph(network, peaks, store, form).model().SerializeToString())
