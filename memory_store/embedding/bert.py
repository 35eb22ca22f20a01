"""A BERT sentence encoder on ONNX Runtime, read straight from a sentence-transformers folder.

It gives the vectors that sentence-transformers gives, but never imports torch or transformers,
which is most of what a one-question process would otherwise wait for.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open
from tokenizers import Tokenizer

FILES = ("config.json", "sentence_bert_config.json", "tokenizer.json", "model.safetensors")
BATCH_TOKENS = 512
"""Larger batches fall out of the CPU's cache and run no faster."""

_FUSED = "com.microsoft"
Array = NDArray[np.float32]


class BertEncoder:
    """Mean-pooled vectors of a BERT model. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(
            json.loads((folder / "sentence_bert_config.json").read_bytes())["max_seq_length"]
        )
        self._file = safe_open(folder / "model.safetensors", framework="numpy")
        # The word table is four fifths of the model, so its rows are read from the mapped file as needed.
        self._words = self._file.get_slice("embeddings.word_embeddings.weight")
        self._positions = self._file.get_tensor("embeddings.position_embeddings.weight")
        self._segment = self._file.get_tensor("embeddings.token_type_embeddings.weight")[0]
        self._session = _Graph(self._file, config).session()

    def encode(self, texts: Sequence[str]) -> Array:
        """One row for each text."""
        tokens = [self.tokenizer.encode(text.strip()).ids for text in texts]
        vectors = np.empty((len(texts), len(self._segment)), np.float32)
        for batch in _batches(tokens):
            vectors[batch] = self._run([tokens[i] for i in batch])
        return vectors

    def _run(self, batch: Sequence[Sequence[int]]) -> Array:
        lengths = np.array([len(ids) for ids in batch], np.int32)
        inputs = np.zeros((len(batch), lengths.max(), len(self._segment)), np.float32)
        for row, ids in zip(inputs, batch, strict=True):
            row[: len(ids)] = [self._words[token] for token in ids]
        inputs += self._positions[: lengths.max()] + self._segment
        (states,) = self._session.run(None, {"inputs": inputs, "lengths": lengths})
        return np.stack([row[:length].mean(axis=0) for row, length in zip(states, lengths, strict=True)])


def _batches(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Indexes of texts of like length, so that little work goes into padding."""
    order = sorted(range(len(tokens)), key=lambda i: -len(tokens[i]))
    while order:
        size = max(1, BATCH_TOKENS // len(tokens[order[0]]))
        yield order[:size]
        del order[:size]


class _Graph:
    """BERT's layers, written in ONNX Runtime's fused operators."""

    def __init__(self, file: safe_open, config: dict[str, float]) -> None:
        self._read = file.get_tensor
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
