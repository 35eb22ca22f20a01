"""A reply is stored before it is embedded. Nobody waits for that to get it, and nothing is lost or comes back."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.memory import InMemorySaver
from qdrant_client import QdrantClient
from talk import config, eventually, files_holding, say, texts

from threadkeep import Memory, build_graph
from threadkeep.memory_store.qdrant.collection import Collection
from threadkeep.testing import ScriptedModel

pytestmark = pytest.mark.slow

QUESTION, REPLY = "Which animal should I draw?", "Try a quokka on a bicycle."


@pytest.fixture
def go_on(embeddings, monkeypatch):
    """The embedder holds the reply back until this is set."""
    event, embed = threading.Event(), embeddings.embed_documents

    def held_back(given):
        assert REPLY not in given or event.wait(60)
        return embed(given)

    monkeypatch.setattr(embeddings, "embed_documents", held_back)
    yield event
    event.set()


def graph_on(memory, **options):
    return build_graph(ScriptedModel(replies=[REPLY]), memory, checkpointer=InMemorySaver(), **options)


def test_the_reply_is_streamed_before_it_is_embedded_and_the_turn_ends_after(memory, alice, go_on):
    updates = graph_on(memory).stream({"messages": QUESTION}, config(), context={"user_id": "alice"})
    assert texts(next(update["llm"] for update in updates if "llm" in update)["messages"]) == [REPLY]
    assert texts(alice.messages()) == [QUESTION, REPLY]
    go_on.set()
    assert list(updates)[-1]["dedupe_store"]["memory_report"]["failed"] == []
    assert nearest_to_the_reply(memory) == REPLY


def test_in_the_background_only_that_users_search_waits_for_it(memory, alice, go_on):
    memory.user("bob").add_messages(["I saw a quokka"], "t")
    assert say(graph_on(memory, background=True), QUESTION)["messages"][-1].text == REPLY
    with ThreadPoolExecutor() as pool:
        hers = pool.submit(alice.search_messages, "quokka", 1)
        assert texts(memory.user("bob").search_messages("quokka")) == ["I saw a quokka"]
        assert not wait([hers], 0.2).done
        go_on.set()
    assert texts(hers.result()) == [REPLY]
    assert (memory.flush(), alice.messages()[-1].extraction) == ([], "skipped")


@pytest.mark.parametrize("removal", ["erase", "delete_message"])
def test_what_is_removed_meanwhile_stays_removed(memory, alice, folder, go_on, removal):
    reply = say(graph_on(memory, background=True), QUESTION)["messages"][-1]
    with ThreadPoolExecutor() as pool:
        pool.submit(alice.erase) if removal == "erase" else pool.submit(alice.delete_message, "t", reply.id)
        eventually(lambda: REPLY not in texts(alice.messages()))
        go_on.set()
    assert texts(alice.search_messages("quokka animal")) == ([] if removal == "erase" else [QUESTION])
    memory.close()
    assert files_holding(folder, "quokka") == []


LONG_REPLY = "Sketch the outline first, and shade it in later. " * 30 + "You own a quokka named Fig."


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
@pytest.mark.parametrize("meanwhile", ["nothing", "forget", "erase"])
def test_on_a_qdrant_server_a_long_reply_is_indexed_whole_unless_another_worker_removes_it(
    embeddings, monkeypatch, meanwhile
):
    client, upsert = QdrantClient(":memory:"), Collection.upsert
    with Memory.open(client, embeddings=embeddings) as memory:
        alice = memory.user("alice")
        fact = alice.store("I own a quokka named Fig")
        actions = [{"nothing": alice.facts, "forget": lambda: alice.forget(fact), "erase": alice.erase}[meanwhile]]

        def after_the_other_worker(self, points, **options):
            if actions and threading.current_thread().name == "threadkeep-indexing":
                actions.pop()()
            upsert(self, points, **options)

        monkeypatch.setattr(Collection, "upsert", after_the_other_worker)
        say(build_graph(ScriptedModel(replies=[LONG_REPLY]), memory, checkpointer=InMemorySaver()), QUESTION)
        assert not actions
        found = [message.excerpt for message in alice.search_messages("quokka") if message.role == "assistant"]
        assert any("quokka" in excerpt for excerpt in found) == (meanwhile == "nothing")
        assert any("quokka" in text for text in texts(alice.messages())) == (meanwhile == "nothing")
        payloads = [point.payload["metadata"] for point in client.scroll("long_term_memory", limit=99)[0]]
        assert any(one["record"] == "passage" for one in payloads) == (meanwhile != "erase")


class KilledByTheReply(DeterministicFakeEmbedding):
    def embed_documents(self, texts):
        if REPLY in texts:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().embed_documents(texts)


def take_a_turn_and_die(folder):
    say(graph_on(Memory.open(folder, embeddings=KilledByTheReply(size=8))), QUESTION)


def test_a_reply_outlives_a_kill_before_it_is_embedded(folder):
    process = multiprocessing.get_context("fork").Process(target=take_a_turn_and_die, args=[folder])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    with Memory.open(folder, embeddings=DeterministicFakeEmbedding(size=8)) as memory:
        assert texts(memory.user("alice").messages()) == [QUESTION, REPLY]
        assert nearest_to_the_reply(memory) == QUESTION
        memory.flush()
        assert nearest_to_the_reply(memory) == REPLY


def nearest_to_the_reply(memory):
    """By vector alone, and without waiting for anything."""
    return memory.vector_store.similarity_search(REPLY, 1)[0].page_content
