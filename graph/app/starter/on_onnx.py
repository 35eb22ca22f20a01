"""Running a prepared Llama model on ONNX Runtime."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from threadkeep.graph.app.starter.files import PublishedModel
from threadkeep.graph.app.starter.llama import WORD_TABLE, Shape, file_with
from threadkeep.graph.app.starter.preparing import PreparedModel, digest, whole_or_absent
from threadkeep.graph.app.starter.runtime import Chat, Logits
from threadkeep.memory_store.embedding.local import keep_no_words
from threadkeep.memory_store.errors import ModelError

log = logging.getLogger(__name__)

TOKENS_AT_ONCE = 128
"""More would take more memory, and run no faster."""
SPARE_ROOM = 64
"""Tokens by which a cache grows beyond what is needed, so that it is seldom copied."""


class OnOnnx:
    def __init__(self, model: PublishedModel, shape: Shape, prepared: PreparedModel, openings: Sequence[Chat]) -> None:
        """What the model makes of `openings` is kept on disk, so they must hold nothing that a user said."""
        template = model.chat_template()
        assert template, "a model without one is left to PyTorch"
        self._template, self._shape, self._weight_files = template, shape, model.weight_files()
        self._tokenizer = Tokenizer.from_file(str(model.path("tokenizer.json")))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        keep_no_words(self._tokenizer)
        self.end_token = self._tokenizer.token_to_id(model.named_tokens().get("eos_token", ""))
        added = self._tokenizer.get_added_tokens_decoder().values()
        self.special_tokens: Sequence[str] = [token.content for token in added if token.special]
        self._session = _session(prepared)
        self._openings = {
            prepared.folder / f"opening-{digest(tokens)}": tokens
            for tokens in (self._encode(opening, add_generation_prompt=False) for opening in openings)
        }

    def encode(self, chat: Chat) -> list[int]:
        return self._encode(chat, add_generation_prompt=True)

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens)

    def reader(self) -> Callable[[list[int]], Logits]:
        cache = _Cache(self._shape)

        def read(tokens: list[int]) -> Logits:
            cache.make_room(len(tokens))
            if not cache.length:
                self._start_with_opening(tokens, cache)
                tokens = tokens[cache.length :]
            return self._read(tokens, cache)

        return read

    def _encode(self, chat: Chat, *, add_generation_prompt: bool) -> list[int]:
        text = self._template.render(messages=chat, add_generation_prompt=add_generation_prompt)
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _start_with_opening(self, prompt: list[int], cache: "_Cache") -> None:
        """An opening is most of a prompt that reads facts, and loading it is many times quicker than reading it."""
        for file, opening in self._openings.items():
            if len(opening) < len(prompt) and prompt[: len(opening)] == opening:
                try:
                    cache.load(file)
                except (OSError, ValueError, EOFError):
                    self._read(opening, cache)
                    cache.save(file)
                return

    def _read(self, tokens: list[int], cache: "_Cache") -> Logits:
        for start in range(0, len(tokens), TOKENS_AT_ONCE):
            batch = np.array([tokens[start : start + TOKENS_AT_ONCE]])
            cache.length += batch.size
            binding = self._session.io_binding()
            inputs = {
                "vectors": file_with(WORD_TABLE, self._weight_files).read(WORD_TABLE, batch),
                "last_position": np.array([cache.length - 1], np.int32),
                "length": np.array(cache.length, np.int32),
                "cosines": cache.cosines,
                "sines": cache.sines,
            }
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            binding.bind_output("logits")
            for name, array in cache.arrays.items():  # as both input and output, it is added to in place
                value = onnxruntime.OrtValue.ortvalue_from_numpy(array)
                binding.bind_ortvalue_input(f"past.{name}", value)
                binding.bind_ortvalue_output(f"present.{name}", value)
            self._session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy().flatten()


class _Cache:
    """Each layer's keys and values for the tokens read so far."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._room = shape, 0
        self.length = 0
        empty = np.zeros((1, shape.cached_heads, 0, shape.head_width), np.float32)
        self.arrays = dict.fromkeys(shape.cache_names, empty)

    def make_room(self, tokens: int) -> None:
        if self.length + tokens <= self._room:
            return
        added = self.length + tokens + SPARE_ROOM - self._room
        self._room += added
        for name in self.arrays:
            self.arrays[name] = np.pad(self.arrays[name], [(0, 0), (0, 0), (0, added), (0, 0)])
        angles = self._shape.position_angles(self._room)
        self.cosines, self.sines = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def save(self, path: Path) -> None:
        try:
            with whole_or_absent(path) as file:
                for array in self.arrays.values():
                    np.save(file, array[:, :, : self.length])
        except OSError as error:
            log.warning("%s cannot be written, so the starter model will be slower: %s", path, error)

    def load(self, path: Path) -> None:
        with path.open("rb") as file:
            for array in self.arrays.values():
                saved = np.load(file)
                array[:, :, : saved.shape[2]] = saved
        self.length = saved.shape[2]


def _session(prepared: PreparedModel) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised anyway
    # The graph is already in fused operators, so optimising it would only take time.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Idle threads would otherwise spin on the cores that the search and other programs need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.prepack.enable_parallel", "1")  # most of the time that loading takes
    options.enable_cpu_mem_arena = False  # it never gives memory back
    try:
        return onnxruntime.InferenceSession(str(prepared.graph), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no base of their own
        raise ModelError(f"{prepared.folder} cannot be loaded; delete it to have it prepared again. {error}") from error
