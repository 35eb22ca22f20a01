"""The starter model: small enough to run in process on a laptop's CPU, so that nothing needs configuring.

`ChatHuggingFace` would load it in bfloat16, which is five times slower on a CPU, and ignores a per-call length.
"""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from threadkeep.memory_store.errors import ModelError

log = logging.getLogger(__name__)

STARTER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DOWNLOAD_GB, MEMORY_GB = 3.4, 7.5
BETTER_MODEL = (
    "For a better one set THREADKEEP_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL (Ollama, vLLM, llama.cpp)."
)

_ROLES = {"system": "system", "ai": "assistant"}
_ONE_AT_A_TIME = threading.Lock()


class StarterModel(BaseChatModel):
    model_name: str = STARTER
    max_tokens: int = 256
    temperature: float = 0.0
    profile: ModelProfile | None = {"max_input_tokens": 8192}  # noqa: RUF012 - a Pydantic default

    @property
    def is_downloaded(self) -> bool:
        return _is_downloaded(self.model_name)

    @property
    def notice(self) -> str:
        """What to tell the user before the first reply."""
        download = "" if self.is_downloaded else f" a {DOWNLOAD_GB} GB download and"
        size = f" It takes{download} about {MEMORY_GB:g} GB of memory." if self.model_name == STARTER else ""
        return f"Using {self.model_name}, a slow, English-only starter model.{size} {BETTER_MODEL}"

    def check_room(self) -> None:
        _check_room(self.model_name)

    def load(self) -> None:
        with _ONE_AT_A_TIME:
            _load(self.model_name)

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        raise ModelError(f"The starter model cannot call tools. {BETTER_MODEL}")

    @property
    def _llm_type(self) -> str:
        return "threadkeep-starter"

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **options: Any,
    ) -> ChatResult:
        chunks = []
        with closing(self._stream(messages)) as stream:  # type: ignore[type-var]
            for chunk in stream:
                chunks.append(chunk)
                if run_manager:  # each token shows that the model is alive, and lets the caller stop it
                    run_manager.on_llm_new_token(chunk.text)
        return generate_from_stream(iter(chunks))

    def _stream(self, messages: list[BaseMessage], *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        chat = [{"role": _ROLES.get(message.type, "user"), "content": str(message.text)} for message in messages]
        with _ONE_AT_A_TIME:
            tokenizer, model = _load(self.model_name)
            prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)["input_ids"]
        written: list[int] = []
        shown, cache, unread = "", None, prompt
        while len(written) < self.max_tokens:
            token, cache = _next_token(model, unread, cache, self.temperature)
            if token == tokenizer.eos_token_id:
                break
            written.append(token)
            unread = [token]
            # One character may take several tokens.
            if not (text := tokenizer.decode(written, skip_special_tokens=True)).endswith("\ufffd"):
                yield ChatGenerationChunk(message=AIMessageChunk(content=text[len(shown) :]))
                shown = text
        usage = UsageMetadata(input_tokens=len(prompt), output_tokens=len(written), total_tokens=len(prompt + written))
        ending = {"finish_reason": "stop" if len(written) < self.max_tokens else "length"}
        yield ChatGenerationChunk(message=AIMessageChunk(content="", usage_metadata=usage, response_metadata=ending))


def _next_token(model: Any, unread: list[int], cache: Any, temperature: float) -> tuple[int, Any]:
    """A step at a time, rather than `generate`, so that an abandoned reply holds no lock and runs no further."""
    import torch

    with _ONE_AT_A_TIME, torch.inference_mode():
        output = model(torch.tensor([unread]), cache=cache, use_cache=True, logits_to_keep=1)
    logits = output.logits[0, -1]
    token = torch.multinomial(torch.softmax(logits / temperature, -1), 1) if temperature else logits.argmax()
    return int(token), output.cache


@cache
def _load(name: str) -> tuple[Any, Any]:
    _check_room(name)
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    log.info("loading %s", name)
    offline = _is_downloaded(name)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline)
        return tokenizer, AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, local_files_only=offline)
    except OSError as error:
        raise ModelError(f"The model {name} cannot be loaded: {str(error).splitlines()[0]}") from error


def _is_downloaded(name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    files = ("config.json", "tokenizer.json", "model.safetensors")
    return Path(name).is_dir() or all(isinstance(try_to_load_from_cache(name, file), str) for file in files)


def _check_room(name: str) -> None:
    if name != STARTER:
        return
    from huggingface_hub.constants import HF_HUB_CACHE

    if (free := psutil.virtual_memory().available / 1e9) < MEMORY_GB:
        raise ModelError(
            f"The starter model needs {MEMORY_GB:g} GB of free memory, and there is {free:.1f}. {BETTER_MODEL}"
        )
    disk = next(folder for folder in [Path(HF_HUB_CACHE), *Path(HF_HUB_CACHE).parents] if folder.exists())
    if not _is_downloaded(name) and (free := shutil.disk_usage(disk).free / 1e9) < DOWNLOAD_GB:
        raise ModelError(f"The starter model needs {DOWNLOAD_GB} GB in {disk}, and there is {free:.1f}. {BETTER_MODEL}")
