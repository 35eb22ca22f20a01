"""BERT's layers as an ONNX Runtime session."""

from collections.abc import Callable

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper

_FUSED = "com.microsoft"
Array = NDArray[np.float32]


class Layers:
    """BERT's layers, written in ONNX Runtime's fused operators."""

    def __init__(self, read: Callable[[str], Array], config: dict[str, float]) -> None:
        self._read = read
        self._config = config
        self._nodes: list[object] = []
        self._weights: dict[str, Array] = {}

    def session(self) -> onnxruntime.InferenceSession:
        state = self._add(
            "LayerNormalization", "inputs", *self._pair("embeddings.LayerNorm"), epsilon=self._config["layer_norm_eps"]
        )
        for layer in range(int(self._config["num_hidden_layers"])):
            state = self._layer(state, f"encoder.layer.{layer}")
        graph = helper.make_graph(
            self._nodes,
            "bert",
            inputs=[
                helper.make_tensor_value_info(
                    "inputs", TensorProto.FLOAT, ["texts", "tokens", self._config["hidden_size"]]
                ),
                helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
            ],
            outputs=[helper.make_tensor_value_info(state, TensorProto.FLOAT, None)],
            initializer=[_placeholder(name, array) for name, array in self._weights.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin on the cores that the search and a local chat model need next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in self._weights.values()]
        options.add_external_initializers(list(self._weights), values)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def _layer(self, state: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        attended = self._add(
            "Attention",
            state,
            self._constant(np.concatenate([self._read(f"{part}.weight") for part in parts]).T),
            self._constant(np.concatenate([self._read(f"{part}.bias") for part in parts])),
            "lengths",
            num_heads=self._config["num_attention_heads"],
            domain=_FUSED,
        )
        state = self._residual(attended, state, f"{name}.attention.output")
        widened = self._add("BiasGelu", *self._dense(state, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._residual(widened, state, f"{name}.output")

    def _residual(self, value: str, skip: str, name: str) -> str:
        product, bias = self._dense(value, f"{name}.dense")
        inputs = (product, skip, *self._pair(f"{name}.LayerNorm"), bias)
        return self._add("SkipLayerNormalization", *inputs, epsilon=self._config["layer_norm_eps"], domain=_FUSED)

    def _dense(self, value: str, name: str) -> tuple[str, str]:
        """The product and the bias, which the next operator adds."""
        product = self._add("MatMul", value, self._constant(self._read(f"{name}.weight").T))
        return product, self._constant(self._read(f"{name}.bias"))

    def _pair(self, name: str) -> tuple[str, str]:
        return self._constant(self._read(f"{name}.weight")), self._constant(self._read(f"{name}.bias"))

    def _constant(self, array: Array) -> str:
        name = f"weight{len(self._weights)}"
        self._weights[name] = np.ascontiguousarray(array)
        return name

    def _add(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def _placeholder(name: str, array: Array) -> TensorProto:
    """Declares a weight that is handed over in memory, which saves serialising it."""
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=array.shape, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=name)
    return tensor
