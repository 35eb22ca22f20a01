"""Deleting a message or a thread takes what rests on it alone, wherever it is kept, and nothing else."""

import json
import sqlite3
from datetime import UTC, datetime

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from oracle import knowing
from talk import calling, config, last_prompt, say, texts

from threadkeep import Limits, Memory, ThreadkeepError, build_graph, guard_tool, memory_tools
from threadkeep.middleware import MemoryMiddleware
from threadkeep.testing import ScriptedModel

pytestmark = pytest.mark.slow

ALICE = {"user_id": "alice"}


@pytest.fixture
def model():
    return ScriptedModel(facts=["I keep bees", "I row"])


def said(text, id):
    return [HumanMessage(text, id=id)]


def saved_text(saver, thread="t"):
    return repr([(saved.checkpoint["channel_values"], saved.pending_writes) for saved in saver.list(config(thread))])


def day(number):
    return datetime(2025, 3, number, tzinfo=UTC)


def test_threads_are_listed_newest_first(memory, alice):
    alice.add_messages([("assistant", "Welcome"), ("user", "My printer\n is jammed")], "old", at=day(1))
    alice.add_messages([("user", "word " * 100)], "long", at=day(2))
    alice.add_messages([("user", "Still jammed")], "old", at=day(3))
    memory.user("bob").add_messages([("user", "Hello")], "his")
    old, long = alice.threads()
    assert (old.id, old.title, old.at, old.messages) == ("old", "My printer is jammed", day(3), 3)
    assert (long.id, len(long.title), long.title[-1]) == ("long", 80, "…")


def test_deleting_a_thread_takes_only_what_rests_on_it_alone(model, memory, alice):
    saver = InMemorySaver()
    graph = build_graph(model, memory, checkpointer=saver, limits=Limits(window=2))
    alice.store("I sail")
    for text in ["I keep bees.", "I row.", *["Hello"] * 6]:
        say(graph, text, "gone", now=day(1))
    say(graph, "I row.", "kept", now=day(2))
    say(graph, "I keep bees.", "his", "bob")
    assert [note["topic"] for note in alice.export()["notes"]] == ["summary"]

    removed = alice.delete_thread("gone")
    assert (texts(removed.facts), removed.messages) == (["I keep bees"], 16)
    rows, _ = alice.facts()
    assert (rows.text, rows.mentions, rows.thread_id, rows.at) == ("I row", 1, "kept", day(2))
    assert "gone" not in json.dumps(alice.export())
    assert (saved_text(saver, "gone"), "I row" in saved_text(saver, "kept")) == ("[]", True)
    assert texts(memory.user("bob").facts()) == ["I keep bees"]


def test_a_pin_and_the_apps_own_word_hold_a_fact(model, memory, alice):
    alice.store("I row")
    say(build_graph(model, memory), "I row. I keep bees.")
    alice.pin(alice.query("bees")[0].id)
    assert alice.delete_thread("t").facts == ()
    assert [(fact.text, fact.sources, fact.message_id) for fact in alice.facts()] == [
        ("I row", (), None),
        ("I keep bees", (), None),
    ]


@pytest.mark.parametrize(
    ("deleted", "current", "past"), [("Graz", "Bari", ["Pisa"]), ("Bari", "Graz", ["Pisa"]), ("Pisa", "Bari", ["Graz"])]
)
def test_the_history_closes_over_a_deleted_change(memory, alice, deleted, current, past):
    graph = build_graph(knowing(replaces=[("Pisa", "Graz"), ("Graz", "Bari")]), memory)
    for town in ("Pisa", "Graz", "Bari"):
        say(graph, f"I live in {town}.", town)
    alice.delete_thread(deleted)
    [fact], history = alice.facts(), alice.history()
    assert (fact.text, texts(history)) == (f"I live in {current}", [f"I live in {town}" for town in past])
    assert history[0].replaced_by == fact.id


def test_nobody_can_delete_anothers_thread_or_message(model, memory, alice):
    saver = InMemorySaver()
    say(build_graph(model, memory, checkpointer=saver), said("I row.", "m"))
    bob = memory.user("bob")
    for delete in (lambda: bob.delete_thread("t"), lambda: bob.delete_message("t", "m")):
        with pytest.raises(ThreadkeepError, match="has no"):
            delete()
    bob.add_messages(said("Imported", "m"), "t")
    bob.delete_message("t", "m")
    assert ("I row" in saved_text(saver), len(alice.messages()), len(alice.facts())) == (True, 2, 1)


@pytest.mark.parametrize("door", ["graph", "graph, every step saved", "middleware"])
@pytest.mark.parametrize("kind", ["in memory", "SQLite"])
def test_a_deleted_message_leaves_every_checkpoint_and_the_thread_goes_on(model, memory, alice, door, kind):
    in_sqlite = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    saver = InMemorySaver() if kind == "in memory" else in_sqlite
    agent = create_agent(model, [], middleware=[MemoryMiddleware(memory)], checkpointer=saver)
    graph = agent if door == "middleware" else build_graph(model, memory, checkpointer=saver)
    for text in ("I row.", "I keep bees.", "Hello"):
        graph.invoke({"messages": text}, config(), context=ALICE, durability="sync" if "step" in door else None)
    checkpoints = len(list(saver.list(config())))

    assert texts(alice.delete_message("t", alice.messages()[2].id).facts) == ["I keep bees"]
    assert ("bees" in saved_text(saver), len(list(saver.list(config())))) == (False, checkpoints)
    thread = ["I row.", "Noted.", "Noted.", "Hello", "Noted.", "Again", "Noted."]
    assert texts(say(graph, "Again")["messages"]) == texts(alice.messages()) == thread
    assert len({message.position for message in alice.messages()}) == len(thread)
    assert texts(alice.facts()) == ["I row"]


def test_a_thread_out_of_reach_drops_a_deleted_message_on_its_next_turn(model, memory, folder, embeddings):
    graph = build_graph(model, memory, checkpointer=InMemorySaver())
    say(graph, "I row.")
    say(graph, said("I keep bees.", "m"))
    with Memory.open(folder, embeddings=embeddings) as elsewhere:
        elsewhere.user("alice").delete_message("t", "m")
    assert texts(say(graph, "Hello")["messages"]) == ["I row.", "Noted.", "Noted.", "Hello", "Noted."]
    assert "bees" not in last_prompt(model)


def test_an_incognito_thread_can_be_deleted(model, memory, alice):
    saver = InMemorySaver()
    say(build_graph(model, memory, checkpointer=saver), "I row.", incognito=True)
    assert (alice.delete_thread("t").messages, saved_text(saver)) == (0, "[]")


def test_a_thread_deleted_by_its_own_tool_does_not_come_back(memory, alice):
    def leave() -> str:
        """Delete this conversation."""
        return str(alice.delete_thread("t").messages)

    saver, tools = InMemorySaver(), [guard_tool(leave, "write", approval=False)]
    model = ScriptedModel(replies=[calling("leave"), "Done."], facts=["I row"])
    say(build_graph(model, memory, checkpointer=saver, tools=tools), "I row.")
    assert (saved_text(saver), alice.messages(), alice.facts()) == ("[]", [], [])


def test_a_paused_thread_survives_the_deletion_of_an_earlier_message(memory, alice):
    def book() -> str:
        """Book it."""
        return "Booked."

    model = ScriptedModel(replies=["Hi", calling("book"), "Done."])
    graph = build_graph(model, memory, checkpointer=InMemorySaver(), tools=[book])
    say(graph, said("Hello", "m"))
    say(graph, "Book it")
    alice.delete_message("t", "m")
    assert texts(graph.invoke(Command(resume="yes"), config(), context=ALICE)["messages"])[-2:] == ["Booked.", "Done."]


@pytest.mark.parametrize(
    ("message", "fact", "is_stored"),
    [
        ("I'm allergic to latex.", "I'm allergic to latex", True),
        ("Remember that I keep hens, and suggest a coop.", "The user keeps hens", True),
        ("I'm not allergic to latex.", "I'm allergic to latex", False),
        ("My uncle has gout.", "I have gout", False),
        ("If I had a boat I would sail.", "I have a boat", False),
    ],
)
def test_the_remember_tool_stores_only_what_was_said_and_it_goes_with_the_message(
    memory, alice, message, fact, is_stored
):
    model = ScriptedModel(replies=[calling("remember", fact=fact), "Done."])
    say(build_graph(model, memory, tools=memory_tools(memory), extract=lambda *_: []), said(message, "m"))
    assert texts(alice.facts()) == ([fact] if is_stored else [])
    alice.delete_message("t", "m")
    assert alice.facts() == []
