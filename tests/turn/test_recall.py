"""What the recall step offers to the prompt."""

from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages

from threadkeep import Memory
from threadkeep.memory_store.embedding.embedder import LocalEmbeddings
from threadkeep.nodes.recall import recall
from threadkeep.nodes.turn import Recalled, Turn

NOW = datetime(2025, 6, 11, 12, tzinfo=UTC)
FACTS = [
    "I love science fiction and cyberpunk",
    "Works as a nurse",
    "Likes pizza",
    "My sister is called Anna",
    "Anna was born on 3 May",
    "Tom's birthday is on 9 October",
    "Drives a Skoda",
]
PRINTER = [HumanMessage("My printer keeps jamming"), AIMessage("Open the rear tray and clean the rollers.")]
THREADS = {
    "sums": [HumanMessage("What is 17 × 32?"), AIMessage("17 × 32 is 544.")],
    "printer": PRINTER,
    "trip": [HumanMessage("Plan a weekend in Porto for me"), AIMessage("Start at the Ribeira and cross the bridge.")],
}


@pytest.fixture(scope="module")
def known(tmp_path_factory, embeddings):
    """A user with a past, shared by the tests that only read."""
    with Memory.open(tmp_path_factory.mktemp("recall"), embeddings=embeddings) as memory:
        user = memory.user("alice")
        for text in FACTS:
            user.store(text, kind="other")
        berlin = user.store("Lives in Berlin", at=NOW - timedelta(days=400))
        user.store("Lives in Lisbon", at=NOW - timedelta(days=30), replaces=berlin)
        for days, (thread_id, messages) in zip((9, 5, 1), THREADS.items(), strict=True):
            user.add_messages(messages, thread_id, at=NOW - timedelta(days=days))
        yield user


def ask(user, text, *, earlier=(), thread_id="now", mode="full"):
    window = [*convert_to_messages(earlier), HumanMessage(text, id="asked")]
    return recall(Turn(user_id=user.user_id, thread_id=thread_id, now=NOW, text=text, window=window, mode=mode), user)


def texts(records):
    return [record.text for record in records]


@pytest.mark.slow
def test_essentials_come_whatever_the_question(alice):
    alice.store("Allergic to peanuts")
    alice.store("Answer in French", kind="instruction")
    alice.store("Is called Alice", pinned=True)
    alice.import_from({"facts": [{"text": f"Took snack number {n} on a hike", "kind": "event"} for n in range(200)]})
    for text in ("Suggest a snack for my hike", "hello", " "):
        recalled = ask(alice, text)
        assert texts(recalled.essential) == ["Is called Alice", "Allergic to peanuts", "Answer in French"]
        assert not set(texts(recalled.essential)) & set(texts(recalled.facts))


@pytest.mark.slow
def test_only_relevant_facts_come(known):
    found = texts(ask(known, "What do I like to read?").facts)
    assert found[0] == "I love science fiction and cyberpunk"
    assert "Drives a Skoda" not in found


@pytest.mark.parametrize(
    "text", ["What do you know about me?", "Who am I?", "Что ты обо мне знаешь?", "你知道我什么？"]
)
def test_a_question_about_the_user_brings_all_current_facts(known, text):
    assert set(texts(ask(known, text).facts)) == {*FACTS, "Lives in Lisbon"}


@pytest.mark.parametrize(
    "text", ["what is 17 × 23?", "hello", "Thanks!", "Tell me more", "Thanks, I will", "Explain photosynthesis"]
)
def test_nothing_comes_when_nothing_is_relevant(known, text):
    assert ask(known, text) == Recalled(essential=[], facts=[], messages=[])


@pytest.mark.parametrize(
    "text", ["Where did I live before?", "Где я жил раньше?", "我以前住在哪里？", "Daha önce nerede yaşıyordum?"]
)
def test_a_replaced_fact_comes_for_a_question_about_the_past(known, text):
    assert "Lives in Berlin" in texts(ask(known, text).facts)


@pytest.mark.parametrize("text", ["Where do I live?", "Где я живу?", "Nerede yaşıyorum?", "Where do I live today?"])
def test_and_for_no_other(known, text):
    found = texts(ask(known, text).facts)
    assert "Lives in Lisbon" in found
    assert "Lives in Berlin" not in found


def test_a_past_talk_comes_with_its_answer_and_date(known):
    found = ask(known, "What did we discuss last time about the printer?").messages
    assert texts(found) == texts(PRINTER)
    assert found[0].at == NOW - timedelta(days=5)


@pytest.mark.parametrize(
    "text",
    [
        "What did we talk about last time?",
        "О чём мы говорили в прошлый раз?",
        "我们上次聊了什么？",
        "What did I say yesterday?",
        "What have we talked about?",
    ],
)
def test_a_time_with_no_topic_brings_that_thread(known, text):
    assert texts(ask(known, text).messages) == texts(THREADS["trip"])


def test_last_time_is_not_this_thread(known):
    assert texts(ask(known, "What did we talk about last time?", thread_id="trip").messages) == texts(PRINTER)


def test_a_follow_up_is_searched_with_its_context(known):
    earlier = [("user", "What is my sister's name?"), ("assistant", "Anna.")]
    found = texts(ask(known, "and her birthday?", earlier=earlier).facts)
    assert "Anna was born on 3 May" in found[:2]
    assert not ask(known, "Explain photosynthesis", earlier=earlier).facts


@pytest.mark.slow
def test_what_is_in_the_window_is_not_recalled(alice):
    said = [HumanMessage("My printer jams. " * 100, id="1"), HumanMessage("The printer is new", id="2")]
    alice.add_messages([*said, HumanMessage("Why does my printer jam?", id="asked")], "now")
    assert texts(ask(alice, "Why does my printer jam?", earlier=said[:1]).messages) == ["The printer is new"]


def test_modes(known):
    text = "Can I drive my Skoda to Porto for the weekend?"
    assert ask(known, text).messages
    assert ask(known, text, mode="profile").facts
    assert not ask(known, text, mode="profile").messages
    assert ask(known, text, mode="off") == Recalled()


@pytest.mark.slow
def test_a_fact_in_the_questions_words_does_not_hide_one_in_other_words(alice):
    for text in ("I work at Siemens", "I started a new job at Bosch", "I like tea", "I play chess"):
        alice.store(text)
    assert texts(alice.relevant_facts("Where do I work?")) == ["I work at Siemens", "I started a new job at Bosch"]


@pytest.mark.parametrize("lines", [8, 60])
def test_a_question_at_the_end_of_a_long_text_finds_its_fact(alice, lines):
    for text in ("I am insured with Helvetia", "I play chess"):
        alice.store(text)
    pasted = " ".join(
        f"Clause {n}: the tenant shall keep the stairs and the yard clean at all times." for n in range(lines)
    )
    assert texts(alice.relevant_facts(f"{pasted}\n\nWho am I insured with?")) == ["I am insured with Helvetia"]


def test_a_turn_embeds_its_message_once(folder, embeddings: LocalEmbeddings):
    seen = []

    class Watched(Embeddings):
        def embed_documents(self, texts):
            seen.extend(texts)
            return embeddings.embed_documents(texts)

        def embed_query(self, text):
            return self.embed_documents([text])[0]

    with Memory.open(folder, embeddings=Watched()) as memory:
        memory.user("alice").add_messages([HumanMessage("Where is my bike?", id="asked")], "now")
        ask(memory.user("alice"), "Where is my bike?")
    assert seen.count("Where is my bike?") == 1
