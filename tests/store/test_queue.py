"""Which pending messages come next, and how the worker shares itself out."""

import random
import threading
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from qdrant_stand_in import QdrantStandIn
from talk import eventually, texts

from threadkeep import Memory
from threadkeep.memory_store import pending
from threadkeep.memory_store.long_term import records_of
from threadkeep.memory_store.worker import Worker

START = datetime(2025, 1, 1, microsecond=123_457, tzinfo=UTC)


@pytest.fixture(params=["folder", "server"])
def store(request, folder):
    with QdrantStandIn() as server:
        location = folder if request.param == "folder" else server.url
        with Memory.open(location, api_key=server.key, embeddings=DeterministicFakeEmbedding(size=4)) as memory:
            yield memory


@pytest.mark.slow
def test_a_limited_look_finds_the_oldest_that_are_due_and_reads_no_more(store, monkeypatch):
    alice, dice = store.user("alice"), random.Random(0)
    records = records_of(alice)
    assert (pending.due(records, 3), pending.seconds_until_due(records)) == ([], None)
    store.user("bob").add_messages(["Not hers"], "t", START - timedelta(days=1), extract=True)
    said = {day: [f"day {day}, line {line}" for line in range(dice.choice([1, 2, 9]))] for day in range(8)}
    for day in dice.sample(sorted(said), len(said)):
        alice.add_messages(said[day], f"thread {9 - day}", START + timedelta(days=day), extract=True)
    in_order = [text for day in sorted(said) for text in said[day]]
    waiting, retried = in_order[1::4], in_order[2::4]
    for message in alice.messages():
        if message.text in waiting + retried:
            hours = 1 if message.text in waiting else -1
            records.amend(replace(message, retry_at=datetime.now(UTC) + timedelta(hours=hours)))
    expected = [text for text in in_order if text not in waiting]
    assert (texts(pending.due(records)), pending.seconds_until_due(records)) == (expected, 0)

    read, from_payload = [], pending.from_payload
    monkeypatch.setattr(pending, "from_payload", lambda *args: read.append(1) or from_payload(*args))
    for limit in range(1, len(expected) + 2):
        read.clear()
        assert texts(pending.due(records, limit)) == expected[:limit]
        assert 0 < len(read) <= 2 * limit

    for message in pending.due(records):
        records.amend(replace(message, extraction="done"))
    assert pending.due(records, 3) == []
    assert pending.seconds_until_due(records) == pytest.approx(3600, abs=300)


def test_a_user_woken_while_being_served_is_served_again_but_never_twice_at_once():
    began, go_on, visits = threading.Event(), threading.Event(), Counter()

    def serve(user_id):
        visits[user_id] += 1
        if user_id == "alice":
            began.set()
            go_on.wait(30)

    worker = Worker(serve, lambda: ["alice"])
    assert began.wait(30)
    worker.wake("later", after=3600)
    worker.wake("sooner", after=3600)
    for user_id in ("alice", "alice", "sooner"):
        worker.wake(user_id)
    eventually(lambda: visits["sooner"])
    assert visits["alice"] == 1
    go_on.set()
    eventually(lambda: visits["alice"] == 2)
    worker.stop()
    assert visits == {"alice": 2, "sooner": 1}
