"""Memory calls through each provider's real client."""

import json

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from threadkeep import Limits, build_graph
from threadkeep.memory_store.errors import ModelError
from threadkeep.nodes.model.chat_call import with_settings
from threadkeep.nodes.model.clients import model_key
from threadkeep.nodes.model.memory_call import ask_json, ask_text, object_of
from threadkeep.testing import ScriptedModel

pytest_plugins = ["providers"]

APIS = ["chat", "responses", "anthropic", "gemini", "ollama"]
FACT = object_of({"kind": {"type": "string", "enum": ["plan", "taste"]}, "until": {"type": ["string", "null"]}})
SCHEMA = object_of({"facts": {"type": "array", "items": FACT}})
ANSWER = {"facts": [{"kind": "taste", "until": None}]}
MESSAGES = [SystemMessage("List the facts."), HumanMessage("I like tea.")]


@pytest.fixture(autouse=True)
def answering(providers):
    providers.answer = lambda _: json.dumps(ANSWER)


def asked(llm, max_tokens=50):
    return ask_json(llm, MESSAGES, name="facts", schema=SCHEMA, max_tokens=max_tokens)


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_each_provider_is_sent_the_schema_and_a_fenced_answer_is_read(providers, api):
    providers.answer = lambda _: f"```json\n{json.dumps(ANSWER)}\n```"
    llm = providers.model(api, "plain", temperature=0.5)
    assert asked(llm) == ANSWER
    [sent] = providers.sent
    assert (sent.api, sent.temperature, sent.cap, llm.temperature) == (api, 0, 50, 0.5)
    fact = sent.schema["properties"]["facts"]["items"]["properties"]
    assert (fact["kind"]["enum"], fact["until"]["type"]) == (["plan", "taste"], ["string", "null"])


def test_a_compatible_server_gets_exactly_this_request(providers):
    asked(providers.model("chat", "smollm2", extra_body={"top_k": 1}))
    assert providers.sent[0].body == {
        "messages": [{"content": "List the facts.", "role": "system"}, {"content": "I like tea.", "role": "user"}],
        "model": "smollm2",
        "stream": False,
        "temperature": 0,
        "top_k": 1,
        "response_format": {"type": "json_schema", "json_schema": {"name": "facts", "strict": True, "schema": SCHEMA}},
        "max_tokens": 50,
    }


@pytest.mark.parametrize(
    ("api", "name", "options"),
    [
        ("anthropic", "claude-opus-4-7", {}),
        ("anthropic", "claude-fable-5", {}),
        ("anthropic", "claude-sonnet-4-6", {"thinking": {"type": "enabled", "budget_tokens": 9000}}),
        ("responses", "gpt-5.5-pro", {}),
        ("chat", "gpt-6-astra", {}),
        ("gemini", "gemini-2.5-pro", {}),
    ],
)
def test_a_known_reasoning_model_answers_at_the_first_try(providers, api, name, options):
    providers.thinking = 2000
    assert asked(providers.model(api, name, **options)) == ANSWER
    [sent] = providers.sent
    assert sent.schema


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_reasoning_model_is_adapted_to_once(providers, api):
    providers.thinking = 2000
    assert asked(providers.model(api, "reasoner")) == ANSWER
    providers.sent.clear()
    assert asked(providers.model(api, "reasoner")) == ANSWER
    [sent] = providers.sent
    assert sent.schema
    providers.thinking = 0
    asked(providers.model(api, "plain"))
    assert (providers.sent[-1].temperature, providers.sent[-1].cap) == (0, 50)


def test_a_model_without_structured_output_must_call_a_tool(providers):
    llm = providers.model("anthropic", "older", profile={"structured_output": False, "tool_calling": True})
    assert asked(llm) == ANSWER
    [sent] = providers.sent
    assert (sent.schema, sent.body["tools"][0]["input_schema"]) == (None, SCHEMA)


def test_anthropic_is_asked_to_cache_the_opening(providers):
    asked(providers.model("anthropic", "plain", top_p=0.9))
    cached = {"type": "text", "text": "List the facts.", "cache_control": {"type": "ephemeral"}}
    assert providers.sent[-1].body["system"] == [cached]
    assert MESSAGES[0].content == "List the facts."


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("message", "sent_again"),
    [("json_schema is not supported", False), ("Bad request", True), ("Schema is too complex", True)],
)
def test_schemas_stay_off_only_if_the_error_says_that_they_are_not_supported(providers, api, message, sent_again):
    providers.refuse = lambda _: (400, message) if len(providers.sent) == 1 else None
    llm = providers.model(api, "plain")
    assert asked(llm) == asked(llm) == ANSWER
    assert [bool(sent.schema) for sent in providers.sent] == [True, False, sent_again]


def test_a_request_that_is_always_refused_fails_soon_and_teaches_nothing(providers):
    providers.refuse = lambda _: (400, "Unsupported: temperature, response_format")
    with pytest.raises(Exception, match="Unsupported"):
        asked(providers.model("chat", "plain"))
    assert len(providers.sent) == 3
    providers.refuse = lambda _: None
    asked(providers.model("chat", "plain"))
    assert (providers.sent[-1].temperature, providers.sent[-1].schema) == (0, SCHEMA)


def test_a_server_that_wants_a_temperature_above_zero_still_gets_a_runs_own(providers):
    providers.refuse = lambda sent: (422, "`temperature` must be strictly positive") if sent.temperature == 0 else None
    llm = providers.model("chat", "plain")
    assert asked(llm) == asked(llm) == ANSWER
    with_settings(llm, 0.5, None).invoke("Hello")
    assert [sent.temperature for sent in providers.sent] == [0, None, None, 0.5]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_call_adapts_the_same_when_the_client_streams(providers, api):
    providers.thinking, providers.answer = 2000, lambda _: f"```json\n{json.dumps(ANSWER)}\n```"
    assert asked(providers.model(api, "reasoner", streaming=True)) == ANSWER
    assert all(sent.body["stream"] and sent.schema for sent in providers.sent)


def test_json_that_was_cut_off_is_asked_for_again_with_more_room():
    cut = AIMessage('{"facts": [{"kind"', response_metadata={"finish_reason": "length"})
    assert asked(GenericFakeChatModel(messages=iter([cut, json.dumps(ANSWER)]))) == ANSWER
    with pytest.raises(ModelError, match="cut off"):
        asked(GenericFakeChatModel(messages=iter([cut, cut, json.dumps(ANSWER)])))


def test_a_model_that_never_stops_thinking_is_an_error(providers):
    providers.thinking = 10**6
    with pytest.raises(ModelError):
        asked(providers.model("responses", "plain"))
    assert len(providers.sent) <= 4


def test_room_to_think_stays_within_a_known_window(providers):
    providers.thinking = 400
    assert ask_text(providers.model("ollama", "qwen3", num_ctx=2048), MESSAGES, name="summary", max_tokens=300)
    assert 2000 < providers.sent[-1].cap < 2048


def test_a_server_that_refuses_the_room_to_think_is_sent_no_cap(providers):
    providers.thinking = 400
    too_large = 400, "'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 4096 tokens."
    providers.refuse = lambda sent: too_large if (sent.cap or 0) > 4096 else None
    assert asked(providers.model("chat", "qwen3")) == ANSWER
    assert [(sent.cap, bool(sent.schema)) for sent in providers.sent] == [(50, True), (8050, True), (None, True)]


WRAPPERS = {
    "bind": lambda llm: llm.bind(temperature=0.9, max_tokens=5),
    "tools": lambda llm: llm.bind_tools([{"name": "look", "description": "Look.", "parameters": object_of({})}]),
    "retry": lambda llm: llm.with_retry(),
    "fallbacks": lambda llm: llm.with_fallbacks([ScriptedModel()]).with_config(tags=["mine"]),
    "fields": lambda llm: llm.configurable_fields(temperature=ConfigurableField("warmth")),
}


@pytest.mark.parametrize("api", ["chat", "anthropic"])
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_model_is_tuned_like_a_bare_one(providers, api, wrap):
    llm = providers.model(api, "plain")
    assert asked(llm) == asked(wrap(llm)) == ANSWER
    assert providers.sent[0].body == providers.sent[1].body
    assert model_key(wrap(llm)) == model_key(llm)


def test_a_fallback_is_tuned_for_its_own_provider(providers):
    providers.refuse = lambda sent: (500, "down") if sent.api == "chat" else None
    llm = providers.model("chat", "plain").with_fallbacks([providers.model("anthropic", "claude-opus-4-7")])
    assert asked(llm) == ANSWER
    assert [(sent.temperature, bool(sent.schema)) for sent in providers.sent] == [(0, True), (None, True)]


def test_a_configurable_model_is_the_one_that_the_run_names(providers):
    llm = init_chat_model(base_url=providers.url, api_key="key")
    assert model_key(llm) is None
    config = {"configurable": {"model": "anthropic:claude-opus-4-7"}}
    answer, key = RunnableLambda(lambda _: (asked(llm), model_key(llm))).invoke(None, config)
    assert (answer, key[1]) == (ANSWER, "claude-opus-4-7")
    assert providers.sent[0].schema


def test_callbacks_see_the_call_and_it_is_not_streamed(providers):
    seen = []

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, *_, tags, name, **__):
            seen.append((name, "nostream" in tags))

    RunnableLambda(lambda _: asked(providers.model("gemini", "plain"))).invoke(None, {"callbacks": [Listener()]})
    assert seen == [("facts", True)]


def test_a_key_tells_models_apart_and_holds_no_secret(providers):
    keys = [model_key(providers.model(api, name)) for api in ("chat", "anthropic") for name in ("a", "b")]
    assert len(set(keys)) == 4
    llm = providers.model("anthropic", "a", base_url=providers.url.replace("//", "//me:secret@") + "?key=secret")
    assert model_key(llm) == (f"127.0.0.1:{providers.server_port}", "a")
    assert model_key(ScriptedModel()) is None


@pytest.mark.slow
def test_a_thinking_model_keeps_the_summary_of_a_long_thread(providers, memory):
    providers.thinking, providers.answer = 400, lambda _: "They read a book."
    llm = ScriptedModel()
    graph = build_graph(
        llm, memory, memory_llm=providers.model("chat", "qwen3"), checkpointer=InMemorySaver(), limits=Limits(window=2)
    )
    for chapter in range(9):
        run = graph.invoke(
            {"messages": f"What is in chapter {chapter}?"},
            {"configurable": {"thread_id": "t"}},
            context={"user_id": "kim"},
        )
        assert "summary" not in [failure["step"] for failure in run["memory_report"]["failed"]]
    assert any("They read a book." in message.text for message in llm.prompts[-1])
