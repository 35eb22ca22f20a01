import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import texts

from threadkeep import ShortTermMemory


def add_round(chat, calls, number):
    ids = [f"{number}-{n}" for n in range(calls)]
    chat.add("assistant", "", tool_calls=[{"name": "f", "args": {}, "id": id} for id in ids])
    for id in ids:
        chat.add("tool", "result", tool_call_id=id)


def test_the_last_twenty_of_twenty_five_remain():
    chat = ShortTermMemory(max_size=20)
    for number in range(25):
        chat.add("assistant" if number % 2 else "user", str(number))
    assert texts(chat.get_context()) == [str(number) for number in range(5, 25)]
    assert (texts(chat.get_context(2)), chat.get_context(0)) == (["23", "24"], [])
    chat.clear()
    assert chat.get_context() == []


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="max_size"):
        ShortTermMemory(0)
    with pytest.raises(ValueError, match="'narrator'"):
        ShortTermMemory().add("narrator", "Once upon a time")


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.integers(1, 8), st.none() | st.integers(1, 8))
def test_calls_keep_their_results_and_the_last_question_stays(steps, size, limit):
    chat, question = ShortTermMemory(size), None
    for number, calls in enumerate(steps):
        if calls:
            add_round(chat, calls, number)
        else:
            chat.add("user", question := f"question {number}")
    context = chat.get_context(limit)
    assert [c["id"] for m in context if m.type == "ai" for c in m.tool_calls] == [
        m.tool_call_id for m in context if m.type == "tool"
    ]
    assert question is None or question in texts(chat.get_context())
    assert len(chat) <= max(size, 2 + steps[-1])
