"""After an edit, a regenerated reply or time travel, memory agrees with the thread as it stands."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from oracle import knowing
from talk import config, last_prompt, say, texts

from threadkeep import Limits, ThreadkeepError, build_graph
from threadkeep.middleware import MemoryMiddleware
from threadkeep.testing import ScriptedModel

pytestmark = pytest.mark.slow

ALICE = {"user_id": "alice"}


@pytest.fixture
def model():
    return ScriptedModel(facts=["I keep", "I row"])


@pytest.fixture(params=["graph", "middleware", "subgraph"])
def door(request, memory):
    def build(model):
        if request.param == "graph":
            return build_graph(model, memory, checkpointer=InMemorySaver())
        if request.param == "middleware":
            return create_agent(model, [], middleware=[MemoryMiddleware(memory)], checkpointer=InMemorySaver())
        host = StateGraph(MessagesState).add_node("agent", build_graph(model, memory))
        return host.add_edge(START, "agent").compile(InMemorySaver())

    return build


def from_user(user):
    return [message.text for message in user.messages() if message.role == "user"]


def test_an_edit_takes_the_facts_that_it_no_longer_states(door, model, alice):
    graph = door(model)
    say(graph, [HumanMessage("I keep bees. I row.", id="m")])
    rowing = alice.query("rowing")[0]
    say(graph, [HumanMessage("I keep geese. I row.", id="m")])
    assert (sorted(texts(alice.facts())), alice.history()) == (["I keep geese", "I row"], [])
    assert rowing in alice.facts()
    assert from_user(alice) == ["I keep geese. I row."]


def test_editing_a_change_away_makes_the_older_fact_current_again(memory, alice):
    graph = build_graph(knowing({"weather": None}, replaces=[("Pisa", "Graz")]), memory, checkpointer=InMemorySaver())
    say(graph, "I live in Pisa.")
    say(graph, [HumanMessage("I live in Graz.", id="m")])
    graph.update_state(config(), {"messages": [HumanMessage("What is the weather in Graz?", id="m")]})
    say(graph, "Thanks")
    assert (texts(alice.facts()), alice.history()) == (["I live in Pisa"], [])


def test_history_sent_again_does_not_bring_back_what_was_forgotten_but_can_be_edited(alice):
    alice.add_messages([HumanMessage("Hello there. I have gout. Bye now.", id="m")], "t")
    alice.forget(alice.store("I have gout"))
    alice.add_messages([HumanMessage("Hello again. I have gout. Bye now.", id="m")], "t")
    assert texts(alice.messages()) == ["Hello there. [forgotten] Bye now."]
    alice.add_messages([HumanMessage("Good morning.", id="m")], "t")
    assert texts(alice.messages()) == ["Good morning."]


def test_time_travel_leaves_a_branch_and_can_come_back_to_it(door, model, alice):
    graph = door(model)
    say(graph, "I row.")
    fork = graph.get_state(config()).config
    say(graph, "I keep bees.")
    say(graph, "Thanks")
    first_branch = graph.get_state(config()).config

    asyncio.run(graph.ainvoke({"messages": "I keep geese."}, fork, context=ALICE))
    assert (texts(alice.facts()), from_user(alice)) == (["I row", "I keep geese"], ["I row.", "I keep geese."])
    assert "bees" not in last_prompt(model)

    out = graph.invoke({"messages": "Back again"}, first_branch, context=ALICE)
    assert from_user(alice) == texts(out["messages"])[::2] == ["I row.", "I keep bees.", "Thanks", "Back again"]
    assert texts(alice.facts()) == ["I row", "I keep bees"]


def test_a_branch_longer_than_the_window_comes_back_whole_but_for_what_was_forgotten(model, memory, alice):
    graph = build_graph(model, memory, checkpointer=InMemorySaver(), limits=Limits(window=2))
    say(graph, "Hello")
    fork = graph.get_state(config()).config
    for text in ("I row.", "I keep bees.", "One", "Two"):
        say(graph, text)
    first_branch = graph.get_state(config()).config
    alice.forget(alice.query("bees")[0].id)
    graph.invoke({"messages": "Elsewhere"}, fork, context=ALICE)
    assert from_user(alice) == ["Hello", "Elsewhere"]
    graph.invoke({"messages": "Back"}, first_branch, context=ALICE)
    assert from_user(alice) == ["Hello", "I row.", "[forgotten]", "One", "Two", "Back"]
    assert texts(alice.facts()) == ["I row"]


def test_a_regenerated_reply_replaces_the_first(door, alice):
    graph = door(ScriptedModel(replies=["At nine.", "At ten."]))
    reply = say(graph, "When does it leave?")["messages"][-1]
    graph.invoke({"messages": [RemoveMessage(reply.id)]}, config(), context=ALICE)
    assert texts(alice.messages()) == ["When does it leave?", "At ten."]


def test_without_a_checkpointer_a_message_sent_again_keeps_only_its_new_reply(memory, alice):
    graph = build_graph(ScriptedModel(replies=["At nine.", "At ten."]), memory)
    for _ in range(2):
        say(graph, [HumanMessage("When does it leave?", id="m")])
    assert texts(alice.messages()) == ["When does it leave?", "At ten."]


def test_what_the_app_added_and_what_a_lost_checkpointer_held_are_not_taken_for_a_branch(door, model, alice):
    alice.add_messages(["Imported"], "t")
    graph = door(model)
    say(graph, "I row.")
    alice.add_messages(["Added by the app"], "t")
    say(graph, "Hello")
    say(door(model), "After a restart")
    assert from_user(alice) == ["Imported", "I row.", "Added by the app", "Hello", "After a restart"]
    assert texts(alice.facts()) == ["I row"]


@pytest.mark.parametrize("kept", [0, 2])
def test_what_a_host_trims_from_the_thread_stays_in_memory(door, model, alice, kept):
    graph = door(model)
    for text in ("Hello", "I row.", "I keep bees."):
        thread = say(graph, text)["messages"]
    graph.update_state(config(), {"messages": [RemoveMessage(message.id) for message in thread[kept:]]})
    say(graph, "Later")
    assert (from_user(alice), len(alice.facts())) == (["Hello", "I row.", "I keep bees.", "Later"], 2)


def blocks(*parts):
    return [{"type": "text", "text": part} for part in parts]


@pytest.mark.parametrize(
    ("message", "stored"),
    [
        (AIMessage("<think>Maybe red.\nOr not.</think>\n\nBlue."), ["Blue."]),
        (AIMessage("Maybe red.\n</think>\nBlue."), ["Blue."]),
        (AIMessage("<think>Cut off in mid"), []),
        (AIMessage([{"type": "thinking", "thinking": "Maybe red."}, *blocks("Blue.")]), ["Blue."]),
        (AIMessage("Wrap it in <think> and </think>."), ["Wrap it in <think> and </think>."]),
        (HumanMessage("<think>mine</think> too"), ["<think>mine</think> too"]),
        (HumanMessage(blocks("I row", "I sail")), ["I row\nI sail"]),
        (AIMessage(blocks("It opens ", "at nine", ".")), ["It opens at nine."]),
    ],
)
def test_a_message_is_stored_as_what_it_says(alice, message, stored):
    alice.add_messages([message], "t")
    assert texts(alice.messages()) == stored


def test_an_unknown_role_is_refused_in_plain_words(model, memory, alice):
    for send in (lambda given: alice.add_messages(given, "t"), lambda given: say(build_graph(model, memory), given)):
        with pytest.raises(ThreadkeepError, match="wizard"):
            send([("user", "Hello"), ("wizard", "Hello")])
    assert alice.messages() == []


def test_restoring_a_wording_keeps_the_pin(alice):
    alice.pin(alice.edit(alice.store("I live in Pisa"), "I live in Bari").id)
    alice.restore(alice.history()[0].id)
    assert [(fact.text, fact.pinned) for fact in alice.facts() + alice.history()] == [
        ("I live in Pisa", True),
        ("I live in Bari", False),
    ]


@pytest.mark.parametrize("how", ["edit", "restore"])
def test_a_text_that_is_already_current_does_not_become_a_second_fact(alice, how):
    pisa = alice.store("I live in Pisa")
    bari = alice.store("I live in Bari", replaces=pisa)
    alice.store("I live in Pisa", pinned=True)
    alice.edit(bari, "I live in Pisa") if how == "edit" else alice.restore(pisa)
    assert [(fact.text, fact.pinned) for fact in alice.facts()] == [("I live in Pisa", True)]
