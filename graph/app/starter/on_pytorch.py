"""Running any chat model that transformers knows, unquantised.

`ChatHuggingFace` would load it in bfloat16, which is five times slower on a CPU, and ignores a per-call length.
"""

from collections.abc import Callable
from importlib.util import find_spec

from threadkeep._installed import install_command
from threadkeep.graph.app.starter.files import PublishedModel
from threadkeep.graph.app.starter.runtime import Chat, Logits
from threadkeep.memory_store.errors import ModelError


def require_pytorch(model: PublishedModel) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelError(f"The model {model.name} runs only on PyTorch: {install_command('torch')}.")


class OnPyTorch:
    def __init__(self, model: PublishedModel) -> None:
        require_pytorch(model)
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        name, offline = model.folder if model.is_local else model.name, model.is_downloaded
        self._tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, local_files_only=offline)
        self.end_token, self.special_tokens = self._tokenizer.eos_token_id, self._tokenizer.all_special_tokens

    def encode(self, chat: Chat) -> list[int]:
        return self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)["input_ids"]

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)

    def reader(self) -> Callable[[list[int]], Logits]:
        import torch

        cache = None

        def read(tokens: list[int]) -> Logits:
            nonlocal cache
            with torch.inference_mode():
                output = self._model(torch.tensor([tokens]), cache=cache, use_cache=True, logits_to_keep=1)
            cache = output.cache
            return output.logits[0, -1].numpy()

        return read
