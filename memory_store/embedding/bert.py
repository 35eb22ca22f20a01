"""A BERT sentence encoder on ONNX Runtime, read straight from a sentence-transformers folder.

It gives the vectors that sentence-transformers gives, and needs neither torch nor transformers.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer, pre_tokenizers

from threadkeep.memory_store.embedding.bert_layers import Layers
from threadkeep.memory_store.embedding.model_files import ModelFiles
from threadkeep.memory_store.inference.weights import Weights

BATCH_TOKENS = 512
"""Larger batches fall out of the CPU's cache and run no faster."""

_ARCHITECTURES = (["BertModel"], ["XLMRobertaModel"])
_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
_MEAN, _FIRST = ["pooling_mode_mean_tokens"], ["pooling_mode_cls_token"]


def is_bert(files: ModelFiles) -> bool:
    """Whether the model asks for nothing that `BertEncoder` does not do."""
    config, sentence_config = files.settings("config.json"), files.settings("sentence_bert_config.json")
    return (
        config.get("architectures") in _ARCHITECTURES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and "auto_map" not in config
        and _modules(files) in _MODULES
        and _pooling(files) in (_MEAN, _FIRST)
        and "max_seq_length" in sentence_config
        and not files.settings("config_sentence_transformers.json").get("default_prompt_name")
    )


class BertEncoder:
    """Safe to share between threads."""

    def __init__(self, files: ModelFiles) -> None:
        config, sentence_config = files.settings("config.json"), files.settings("sentence_bert_config.json")
        self.tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(sentence_config["max_seq_length"])
        is_roberta = config["model_type"] == "xlm-roberta"
        if is_roberta:  # transformers puts this in place of what the file says
            self.tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
                [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
            )
        self._lowers_case = sentence_config.get("do_lower_case", False)
        self._takes_mean = _pooling(files) == _MEAN
        self._normalises = "Normalize" in _modules(files)
        self._weights = Weights(files.folder / "model.safetensors")
        first_position = config["pad_token_id"] + 1 if is_roberta else 0
        self._positions = self._weights.read("embeddings.position_embeddings.weight")[first_position:]
        self._positions += self._weights.read("embeddings.token_type_embeddings.weight")[0]
        self._session = Layers(self._weights, config).session(first_token_only=not self._takes_mean)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each text."""
        if self._lowers_case:
            texts = [text.lower() for text in texts]
        tokens = [self.tokenizer.encode(text.strip()).ids for text in texts]
        vectors = np.empty((len(texts), self._positions.shape[1]), np.float32)
        for batch in _batches(tokens):
            vectors[batch] = self._run([tokens[i] for i in batch])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if self._normalises else vectors

    def _run(self, batch: Sequence[list[int]]) -> np.ndarray:
        lengths = np.array([len(ids) for ids in batch], np.int32)
        padded = np.array([ids + [0] * (lengths.max() - len(ids)) for ids in batch])
        inputs = self._weights.read("embeddings.word_embeddings.weight", padded) + self._positions[: lengths.max()]
        (states,) = self._session.run(None, {"inputs": inputs, "lengths": lengths})
        if not self._takes_mean:
            return states[:, 0]
        return np.stack([row[:length].mean(axis=0) for row, length in zip(states, lengths, strict=True)])


def _modules(files: ModelFiles) -> list[str]:
    return [module["type"].rpartition(".")[2] for module in files.settings("modules.json")]


def _pooling(files: ModelFiles) -> list[str]:
    return [key for key, on in files.settings("1_Pooling/config.json").items() if key.startswith("pooling_mode") and on]


def _batches(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Indexes of texts of like length, so that little work goes into padding."""
    order = sorted(range(len(tokens)), key=lambda i: -len(tokens[i]))
    while order:
        size = max(1, BATCH_TOKENS // len(tokens[order[0]]))
        yield order[:size]
        del order[:size]
