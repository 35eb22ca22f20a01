"""From THREADKEEP_MODEL to a client."""

import sys

import pytest

from threadkeep.graph.app.models import chat_model, explain_model_error, window_warning
from threadkeep.graph.app.settings import Settings
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.nodes.model.clients import model_key

pytest_plugins = ["providers"]

NAMES = {"anthropic": "anthropic:claude-opus-4-7", "gemini": "google_genai:gemini-2.5-pro", "ollama": "ollama:qwen3:8b"}


@pytest.fixture(autouse=True)
def keys(providers, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    monkeypatch.setenv("GOOGLE_API_KEY", "key")


@pytest.mark.parametrize(("api", "name"), NAMES.items())
def test_a_provider_is_named_before_the_model(providers, api, name):
    assert chat_model(Settings.from_env(model=name)).invoke("Hello").text == "OK"
    assert [(sent.api, sent.model) for sent in providers.sent] == [(api, name.partition(":")[2])]


@pytest.mark.parametrize("name", ["llama3:8b", "anthropic:claude-opus-4-7", "openai:gpt-4o", "gpt-5.3-codex"])
def test_with_a_base_url_the_whole_name_goes_to_that_server(providers, name):
    chat_model(Settings.from_env(model=name, base_url=f"{providers.url}/v1")).invoke("Hello")
    assert [(sent.api, sent.model) for sent in providers.sent] == [("chat", name)]


@pytest.mark.parametrize(
    ("name", "model", "responses"),
    [
        ("gpt-5.5-pro", "gpt-5.5-pro", True),
        ("openai:gpt-6-astra", "gpt-6-astra", None),
        ("ft:gpt-4.1:acme::1", "ft:gpt-4.1:acme::1", None),
    ],
)
def test_for_openai_itself_the_client_chooses_the_api(name, model, responses):
    llm = chat_model(Settings.from_env(model=name, api_key="key"))  # built, and never called
    assert (model_key(llm), llm.use_responses_api) == (("api.openai.com/v1", model), responses)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("groq:llama", "pip install langchain-groq"),
        ("llama3:8b", "set OPENAI_BASE_URL"),
        ("anthropic:", "provider:model"),
        ("gpt-4o", "OPENAI_API_KEY"),
        ("google_genai:gemini-2.5-pro", "GOOGLE_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_built_says_what_to_do(monkeypatch, name, advice):
    monkeypatch.setitem(sys.modules, "langchain_groq", None)
    monkeypatch.delenv("GOOGLE_API_KEY")
    with pytest.raises(InvalidInputError, match=advice):
        chat_model(Settings.from_env(model=name))


@pytest.mark.parametrize(
    ("api", "status", "advice"),
    [
        ("chat", 401, "check OPENAI_API_KEY"),
        ("anthropic", 401, "check ANTHROPIC_API_KEY"),
        ("anthropic", 400, "answered 400: No."),
        ("gemini", 403, "check GOOGLE_API_KEY"),
        ("ollama", 404, "check THREADKEEP_MODEL and OLLAMA_HOST"),
    ],
)
def test_an_error_names_its_own_providers_setting(providers, api, status, advice):
    providers.refuse = lambda _: (status, "No")
    with pytest.raises(Exception, match="No") as raised:
        providers.model(api, "plain").invoke("Hello")
    assert advice in explain_model_error(raised.value)
    assert explain_model_error(OSError(28, "No space")) is None


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("window", "budget", "warns"), [(4096, None, True), (4096, 2500, False), (32768, None, False), (None, None, False)]
)
def test_ollamas_window_is_compared_with_the_budget(providers, native, window, budget, warns):
    if window:
        providers.loaded = [{"name": "other", "context_length": 1}, {"name": "qwen3:latest", "context_length": window}]
    named = {"model": "ollama:qwen3"} if native else {"model": "qwen3", "base_url": f"{providers.url}/v1"}
    settings = Settings.from_env(**named, max_prompt_tokens=budget)
    assert ("4,096 tokens" in (window_warning(settings, chat_model(settings)) or "")) == warns
