"""Call the chat model, with a timeout and bounded retries, whatever the model."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs

from threadkeep.memory_store.errors import ModelError
from threadkeep.nodes.limits import Limits
from threadkeep.nodes.model.deadline import Deadline

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5
_LENGTH_FIELDS = ("max_tokens", "max_new_tokens", "max_output_tokens", "num_predict")


def call_model(
    llm: Runnable[Any, AIMessage],
    messages: Sequence[BaseMessage],
    limits: Limits,
    config: RunnableConfig,
    stop: threading.Event,
) -> AIMessage:
    # A client that retries by itself has done so before we hear of the error.
    retries = 0 if getattr(llm, "max_retries", 0) != 0 else limits.model_retries
    attempt = 0
    while True:
        deadline = Deadline(limits.model_timeout, stop)
        watched = merge_configs(ensure_config(), config, {"callbacks": [deadline]})
        try:
            return deadline.run(lambda: llm.invoke(list(messages), watched))  # noqa: B023 - called at once
        except TimeoutError as error:
            raise ModelError(f"The model was silent for {limits.model_timeout:g} seconds.") from error
        except Exception as error:
            # Once words have gone out, a second try would say them twice.
            if attempt >= retries or deadline.has_streamed or not _is_passing(error):
                raise
            log.warning("the model failed with %s; trying again", type(error).__name__)
        stop.wait(FIRST_RETRY_SECONDS * 2**attempt)
        attempt += 1


def with_settings(
    llm: BaseChatModel, temperature: float | None, max_tokens: int | None, tools: Sequence[Any] = ()
) -> Any:
    """The model with one run's settings: as fields where it has them, else as call arguments."""
    fields = getattr(type(llm), "model_fields", {})
    length = next((name for name in _LENGTH_FIELDS if name in fields), "max_tokens")
    settings: dict[str, Any] = {
        name: value for name, value in {"temperature": temperature, length: max_tokens}.items() if value is not None
    }
    if max_tokens and getattr(llm, "openai_api_base", None) and "extra_body" in fields:
        # ChatOpenAI sends max_completion_tokens, which compatible servers such as Ollama ignore.
        settings["extra_body"] = {**(getattr(llm, "extra_body", None) or {}), "max_tokens": settings.pop(length)}
    arguments = {name: settings.pop(name) for name in list(settings) if name not in fields}
    tuned = llm.model_copy(update=settings) if settings else llm
    bound = tuned.bind_tools(tools) if tools else tuned
    return bound.bind(**arguments) if arguments else bound


def _is_passing(error: Exception) -> bool:
    status = getattr(error, "status_code", None)
    if isinstance(status, int):
        return status in (408, 429) or status >= 500
    return getattr(error, "is_retryable", False) or isinstance(error, ConnectionError)
