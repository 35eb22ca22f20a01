"""BERT's layers as an ONNX Runtime session, written in its fused operators."""

from typing import Any

import numpy as np
import onnxruntime

from threadkeep.memory_store.inference.onnx_graph import FUSED, OnnxGraph
from threadkeep.memory_store.inference.weights import Weights


class Layers:
    """From `inputs`, the embedded tokens of some texts end to end, to the last states of the `wanted` ones.

    `same_text` has a 1 for each pair of tokens that may attend to each other.
    """

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self._read, self._config = weights.read, config
        self._graph = OnnxGraph()
        self._constants: dict[str, np.ndarray] = {}

    def session(self) -> onnxruntime.InferenceSession:
        graph, config = self._graph, self._config
        graph.input("inputs", np.float32, [1, "tokens", config["hidden_size"]])
        graph.input("same_text", np.int32, [1, "tokens", "tokens"])
        graph.input("wanted", np.int64, ["results"])
        scaling = self._scaling("embeddings.LayerNorm")
        state = graph.add("LayerNormalization", "inputs", *scaling, epsilon=config["layer_norm_eps"])
        for number in range(config["num_hidden_layers"]):
            name = f"encoder.layer.{number}"
            attended = self._attention(state, name)
            if number == config["num_hidden_layers"] - 1:
                attended, state = (graph.add("Gather", value, "wanted", axis=1) for value in (attended, state))
            state = self._residual(attended, state, f"{name}.attention.output")
            widened = graph.add("BiasGelu", *self._dense(state, f"{name}.intermediate.dense"), domain=FUSED)
            state = self._residual(widened, state, f"{name}.output")
        graph.output(state)

        options = onnxruntime.SessionOptions()
        # Callers bring their own threads. More of them for one short text cost more CPU than they save time.
        options.intra_op_num_threads = 1
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in self._constants.values()]
        options.add_external_initializers(list(self._constants), values)
        return onnxruntime.InferenceSession(graph.to_bytes(), options, providers=["CPUExecutionProvider"])

    def _attention(self, state: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        weight = self._constant(np.concatenate([self._read(f"{part}.weight") for part in parts]).T)
        bias = self._constant(np.concatenate([self._read(f"{part}.bias") for part in parts]))
        heads = self._config["num_attention_heads"]
        return self._graph.add("Attention", state, weight, bias, "same_text", num_heads=heads, domain=FUSED)

    def _residual(self, value: str, skip: str, name: str) -> str:
        product, bias = self._dense(value, f"{name}.dense")
        inputs = (product, skip, *self._scaling(f"{name}.LayerNorm"), bias)
        return self._graph.add("SkipLayerNormalization", *inputs, epsilon=self._config["layer_norm_eps"], domain=FUSED)

    def _dense(self, value: str, name: str) -> tuple[str, str]:
        """The product and the bias, which the next operator adds."""
        product = self._graph.add("MatMul", value, self._constant(self._read(f"{name}.weight").T))
        return product, self._constant(self._read(f"{name}.bias"))

    def _scaling(self, name: str) -> tuple[str, str]:
        return self._constant(self._read(f"{name}.weight")), self._constant(self._read(f"{name}.bias"))

    def _constant(self, array: np.ndarray) -> str:
        name = self._graph.external(array)
        self._constants[name] = np.ascontiguousarray(array)
        return name
