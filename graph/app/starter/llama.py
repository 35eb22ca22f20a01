"""A Llama model as an ONNX graph that multiplies in 8-bit integers.

A few of a language model's activations are far larger than the rest, so that plain rounding to 8 bits ruins its
answers. Before each product the activations are therefore rotated, which spreads the large ones over their neighbours.
The weights are rotated the same way in advance, which leaves the product as it was (QuaRot, arXiv 2404.00456).
"""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory_store.inference.onnx_graph import FUSED, OnnxGraph
from threadkeep.memory_store.inference.weights import Weights

WORD_TABLE = "model.embed_tokens.weight"
ROTATED_TOGETHER = 64
LARGEST_ACTIVATION = 127
LARGEST_WEIGHT = 63
"""Seven bits. With eight, the sums overflow on x86 processors that have AVX2 but not VNNI."""

_ROWS_AT_ONCE = 64
"""Few enough to stay in a core's cache."""
_ALIGNMENT = 65_536
"""Of each weight in its file, so that every system can map it."""


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    cached_heads: int
    head_width: int
    epsilon: float
    rope_base: float
    writes_with_word_table: bool

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self | None:
        """From a model's config.json. None if it asks for anything that this graph does not do."""
        if config.get("architectures") != ["LlamaForCausalLM"] or config.get("hidden_act", "silu") != "silu":
            return None
        unsupported = ("attention_bias", "mlp_bias", "rope_scaling", "quantization_config", "auto_map")
        rope = config.get("rope_parameters") or config
        if any(map(config.get, unsupported)) or rope.get("rope_type", "default") != "default":
            return None
        width, heads = config["hidden_size"], config["num_attention_heads"]
        head_width = config.get("head_dim") or width // heads
        if head_width % 16 or any(
            n % ROTATED_TOGETHER for n in (width, heads * head_width, config["intermediate_size"])
        ):
            return None
        return cls(
            layers=config["num_hidden_layers"],
            width=width,
            heads=heads,
            cached_heads=config.get("num_key_value_heads") or heads,
            head_width=head_width,
            epsilon=float(config.get("rms_norm_eps", 1e-6)),
            rope_base=float(rope.get("rope_theta", 10_000)),
            writes_with_word_table=config.get("tie_word_embeddings", False),
        )

    @property
    def cache_names(self) -> list[str]:
        """Each is an input with `past.` before it, and an output with `present.`."""
        return [f"{layer}.{part}" for layer in range(self.layers) for part in ("keys", "values")]

    def position_angles(self, positions: int) -> NDArray[np.float64]:
        frequencies = self.rope_base ** (-np.arange(0, self.head_width, 2) / self.head_width)
        return np.outer(np.arange(positions), frequencies)


def file_with(name: str, files: Sequence[Path]) -> Weights:
    """Opened anew for each weight, so that the ones already read stop taking memory."""
    for weights in map(Weights, files):
        if name in weights:
            return weights
    raise ValueError(f"it has no weight called {name}")


class LlamaWriter:
    """Quantises one weight at a time into `out`, which takes little memory whatever the model's size."""

    def __init__(self, shape: Shape, files: Sequence[Path], out: BinaryIO) -> None:
        self._shape, self._files, self._out = shape, files, out
        self._graph = OnnxGraph()
        self._rotation = _hadamard(ROTATED_TOGETHER)

    def write(self, progress: Callable[[int, int], None]) -> bytes:
        """Returns the graph, which reads the vectors of some tokens and gives the `logits` of the next one."""
        graph, shape = self._graph, self._shape
        state = graph.input("vectors", np.float32, [1, "tokens", shape.width])
        graph.input("last_position", np.int32, [1])
        graph.input("length", np.int32, [])
        graph.input("cosines", np.float32, ["room", shape.head_width // 2])
        graph.input("sines", np.float32, ["room", shape.head_width // 2])
        for layer in range(shape.layers):
            progress(layer, shape.layers + 1)
            state = graph.add("Add", state, self._attention(state, layer))
            state = graph.add("Add", state, self._feed_forward(state, layer))
        progress(shape.layers, shape.layers + 1)
        last = self._normalised(graph.add("Gather", state, self._integers(-1), axis=1), "model.norm")
        logits = self._product(last, WORD_TABLE if shape.writes_with_word_table else "lm_head.weight")
        graph.node("Identity", [logits], [graph.output("logits")])
        return graph.to_bytes()

    def _attention(self, state: str, layer: int) -> str:
        graph, shape, name = self._graph, self._shape, f"model.layers.{layer}"
        state = self._normalised(state, f"{name}.input_layernorm")
        packed = self._product(state, *(f"{name}.self_attn.{part}_proj.weight" for part in "qkv"))
        cache = [f"{layer}.keys", f"{layer}.values"]
        size: list[int | str] = [1, shape.cached_heads, "room", shape.head_width]
        past = [graph.input(f"past.{part}", np.float32, size) for part in cache]
        graph.node(
            "GroupQueryAttention",
            [packed, "", "", *past, "last_position", "length", "cosines", "sines"],
            [f"{name}.attended", *(graph.output(f"present.{part}") for part in cache)],
            domain=FUSED,
            num_heads=shape.heads,
            kv_num_heads=shape.cached_heads,
            do_rotary=1,
        )
        return self._product(f"{name}.attended", f"{name}.self_attn.o_proj.weight")

    def _feed_forward(self, state: str, layer: int) -> str:
        graph, name = self._graph, f"model.layers.{layer}"
        state = self._normalised(state, f"{name}.post_attention_layernorm")
        both = self._product(state, f"{name}.mlp.gate_proj.weight", f"{name}.mlp.up_proj.weight")
        graph.node("Split", [both], [f"{name}.gate", f"{name}.up"], axis=-1)
        gate = graph.add("QuickGelu", f"{name}.gate", domain=FUSED, alpha=1.0)  # with this alpha, it is SiLU
        return self._product(graph.add("Mul", gate, f"{name}.up"), f"{name}.mlp.down_proj.weight")

    def _normalised(self, state: str, name: str) -> str:
        scale = self._graph.constant(file_with(f"{name}.weight", self._files).read(f"{name}.weight"))
        return self._graph.add("SimplifiedLayerNormalization", state, scale, axis=-1, epsilon=self._shape.epsilon)

    def _product(self, state: str, *weight_names: str) -> str:
        """The state times each of these weights, side by side. Each token is rounded on a scale of its own."""
        graph = self._graph
        weights, scales = self._quantised(weight_names)
        groups = graph.add("Reshape", state, self._integers(-1, ROTATED_TOGETHER))
        rotated = graph.add("MatMul", groups, graph.constant(self._rotation))
        state = graph.add("Reshape", rotated, self._integers(1, -1, len(weights)))
        largest = graph.add("ReduceMax", graph.add("Abs", state), axes=[-1])
        largest = graph.add("Max", largest, graph.constant(np.array(1e-20, np.float32)))
        step = graph.constant(np.array(1 / LARGEST_ACTIVATION, np.float32))
        zero = graph.constant(np.array(128, np.uint8))
        rounded = graph.add("QuantizeLinear", graph.add("Div", state, largest), step, zero)
        inputs = (rounded, self._saved(weights), step, graph.constant(scales), zero)
        return graph.add("Mul", graph.add("MatMulIntegerToFloat", *inputs, domain=FUSED), largest)

    def _quantised(self, names: Sequence[str]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """A column of integers for each output, and what to multiply each column by."""
        blocks = []
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            for name in names:
                weights = file_with(name, self._files)
                starts = range(0, weights.shape(name)[0], _ROWS_AT_ONCE)
                blocks += [threads.submit(self._quantised_block, weights, name, start) for start in starts]
        columns, scales = zip(*(block.result() for block in blocks), strict=True)
        return np.concatenate(columns, axis=1), np.concatenate(scales)

    def _quantised_block(self, weights: Weights, name: str, start: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        rows = weights.read(name, slice(start, start + _ROWS_AT_ONCE))
        rotated = (rows.reshape(len(rows), -1, ROTATED_TOGETHER) @ self._rotation).reshape(rows.shape)
        scales = np.maximum(np.abs(rotated, out=rows).max(axis=1), 1e-20) / LARGEST_WEIGHT
        rotated /= scales[:, None]
        return np.ascontiguousarray(np.rint(rotated, out=rotated).astype(np.int8).T), scales

    def _saved(self, weights: NDArray[np.int8]) -> str:
        self._out.write(bytes(-self._out.tell() % _ALIGNMENT))
        name = self._graph.external(weights, Path(self._out.name).name, self._out.tell())
        self._out.write(weights.data)
        return name

    def _integers(self, *values: int) -> str:
        return self._graph.constant(np.array(values, np.int64))


def _hadamard(size: int) -> NDArray[np.float32]:
    """The rotation that mixes `size` numbers evenly. The size is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return (matrix / np.sqrt(size)).astype(np.float32)
