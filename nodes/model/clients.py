"""What can be told about a chat model without calling it.

Clients are recognised by their fields, so that no provider's package has to be installed.
"""

from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from langchain_core.runnables import RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.runnables.retry import RunnableRetry

Api = Literal["chat_completions", "responses", "anthropic", "gemini", "ollama", "other"]
ModelKey = tuple[str, str]
"""An endpoint, and the name of a model there."""

_NAME_FIELDS = ("deployment_name", "model_name", "model", "model_id")
_ADDRESS_FIELDS = ("anthropic_api_url", "base_url", "api_base", "endpoint_url", "endpoint")


def configured(llm: Any, config: RunnableConfig | None = None) -> Any:
    """The model that a configurable one stands for in this run. Any other model is returned as it is."""
    config = merge_configs(ensure_config(), config)
    if isinstance(llm, DynamicRunnable):
        chosen = llm.prepare(config)[0]
        return chosen.with_config(llm.config) if llm.config else chosen
    # What init_chat_model returns has no public class, and no public way to its model.
    if type(llm).__name__ == "_ConfigurableModel":
        return llm._model(config)
    return llm


def client_of(llm: Any) -> Any:
    """The chat model inside any wrappers. Of a model with fallbacks, the one that is tried first."""
    return _layers(llm)[-1]


def model_key(llm: Any) -> ModelKey | None:
    """What tells this model from others, with no secret in it. None if the model has no name."""
    client = client_of(llm)
    if not (name := _first_text(client, _NAME_FIELDS)):
        return None
    url = urlsplit(address_of(client) or "")
    place = url.netloc.rpartition("@")[2] + url.path.rpartition("@")[2].rstrip("/")
    return place or type(client).__name__, name


def profile_of(llm: Any) -> Mapping[str, Any]:
    return getattr(client_of(llm), "profile", None) or {}


def window_of(llm: Any) -> int | None:
    """How many tokens the model can read, if its client says."""
    client = client_of(llm)
    return getattr(client, "num_ctx", None) or profile_of(client).get("max_input_tokens")


def retries_by_itself(llm: Any) -> bool:
    layers = _layers(llm)
    return any(isinstance(layer, RunnableRetry) for layer in layers) or getattr(layers[-1], "max_retries", 0) != 0


def fields_of(client: Any) -> Mapping[str, Any]:
    return getattr(type(client), "model_fields", {})


def api_of(client: Any) -> Api:
    fields = fields_of(client)
    if "openai_api_base" in fields and "extra_body" in fields:
        return "responses" if getattr(client, "use_responses_api", None) else "chat_completions"
    if "anthropic_api_url" in fields:
        return "anthropic"
    if "google_api_key" in fields:
        return "gemini"
    if "num_predict" in fields and "format" in fields:
        return "ollama"
    return "other"


def address_of(client: Any) -> str | None:
    """The endpoint's URL. The SDK inside the client is asked first, since it may have read one from the environment."""
    if api_of(client) == "ollama":
        sdk = getattr(getattr(client, "_client", None), "_client", None)
    else:
        sdk = getattr(client, "root_client", None)
    url = getattr(sdk, "base_url", None)
    return str(url) if url else _first_text(client, ("openai_api_base", *_ADDRESS_FIELDS))


def is_compatible_server(client: Any) -> bool:
    """Whether an OpenAI client is pointed at someone else's server, such as Ollama or vLLM."""
    if api_of(client) not in ("chat_completions", "responses") or getattr(client, "azure_endpoint", None):
        return False
    host = urlsplit(address_of(client) or "").hostname
    return host is not None and not f".{host}".endswith(".api.openai.com")


def _layers(llm: Any, config: RunnableConfig | None = None) -> list[Any]:
    """The model, what it wraps, and so on down to the client."""
    if isinstance(llm, RunnableBindingBase):
        return [llm, *_layers(llm.bound, merge_configs(llm.config, config))]
    if isinstance(llm, RunnableWithFallbacks):
        return [llm, *_layers(llm.runnable, config)]
    try:
        chosen = configured(llm, config)
    except TypeError:  # it has no default, and the run has named no model
        return [llm, None]
    return [llm] if chosen is llm else [llm, *_layers(chosen, config)]


def _first_text(client: Any, names: tuple[str, ...]) -> str | None:
    values = (getattr(client, name, None) for name in names)
    return next((value for value in values if value and isinstance(value, str)), None)
