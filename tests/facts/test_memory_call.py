import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

from threadkeep.memory_store.errors import ModelError
from threadkeep.nodes.model.memory_call import ItemPrompt, ask, read_json

PROMPT = ItemPrompt("test", "Label each line.", [], {"type": "string"})
ANSWER = '{"1": "a", "2": "b"}'


def asked(llm):
    return ask(llm, PROMPT, "1. x\n2. y", 2, 50)


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f'<think>Maybe {{"1": "z"}} or {{this</think>{ANSWER}',
        f'Maybe {{"1": "z"}}</think>{ANSWER}',
        f"Here are lines [1] and {{2}}, not []: {ANSWER} Hope that helps {{:",
        '["a", "b"]',
        '[{"1": "a"}, {"2": "b"}]',
        f'{{"labels": {ANSWER}}}',
        '{"2": "b", "1": "a", "3": "c"}',
    ],
)
def test_the_answer_is_found_however_it_is_wrapped(reply):
    assert asked(FakeListChatModel(responses=[reply])) == ["a", "b"]


@pytest.mark.parametrize(
    "reply", ["", "{}", "[]", "null", "No facts.", '{"1": "a"}', '{"facts": []}', f"<think>{ANSWER}", '["' * 5000]
)
def test_no_answer_is_an_error(reply):
    with pytest.raises(ModelError):
        asked(FakeListChatModel(responses=[reply]))


@given(st.dictionaries(st.text(), st.lists(st.text(), max_size=2), min_size=1, max_size=3), st.data())
def test_json_is_read_whole_or_not_at_all(value, data):
    text = json.dumps(value)
    assert read_json(f"Sure:\n{text}") == value
    with pytest.raises(ModelError):
        read_json(text[: data.draw(st.integers(0, len(text) - 1))])


def endpoint(name, respond):
    """A ChatOpenAI whose server is `respond(body)`, which gives an error's text or a choice, and the bodies sent."""
    bodies = []

    def handle(request):
        bodies.append(json.loads(request.content))
        if isinstance(answer := respond(bodies[-1]), tuple):
            return httpx.Response(answer[0], json={"error": {"message": answer[1]}})
        return httpx.Response(200, json={"id": "1", "model": name, "choices": [answer]})

    client = httpx.Client(transport=httpx.MockTransport(handle))
    return ChatOpenAI(model=name, base_url="http://mock/v1", api_key="k", max_retries=0, http_client=client), bodies


def choice(text=ANSWER, finish_reason="stop"):
    return {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}


def test_a_call_has_a_schema_a_cap_and_no_randomness():
    llm, bodies = endpoint("capable", lambda _: choice(f"```{ANSWER}```"))
    assert asked(llm.with_config(tags=["mine"])) == ["a", "b"]
    [body] = bodies
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["1", "2"]
    assert (body["temperature"], body["max_tokens"]) == (0, 50)
    assert llm.temperature is None


@pytest.mark.parametrize("refused", ["response_format", "temperature"])
def test_what_an_endpoint_refuses_is_sent_only_once(refused):
    llm, bodies = endpoint(refused, lambda body: (400, f"unsupported: {refused}") if refused in body else choice())
    assert asked(llm) == asked(llm) == ["a", "b"]
    assert [refused in body for body in bodies] == [True, False, False]


def test_a_model_that_thinks_is_given_room():
    llm, bodies = endpoint("thinker", lambda b: choice() if b["max_tokens"] > 50 else choice("<think>Hm", "length"))
    assert asked(llm) == asked(llm) == ["a", "b"]
    assert len(bodies) == 3


@pytest.mark.parametrize("status", [401, 429, 500])
def test_other_errors_reach_the_caller_at_once(status):
    llm, bodies = endpoint("down", lambda _: (status, "no"))
    with pytest.raises(Exception, match=str(status)):
        asked(llm)
    assert len(bodies) == 1
