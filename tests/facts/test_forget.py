import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from oracle import knowing

from threadkeep import Memory
from threadkeep.memory_store.removal.blanking import blank
from threadkeep.nodes.facts.forget_target import asks_to_forget, carry_out, forget_request


@pytest.fixture(scope="module")
def store(tmp_path_factory, embeddings):
    with Memory.open(tmp_path_factory.mktemp("forget") / "memory", embeddings=embeddings) as memory:
        yield memory


@pytest.fixture
def user(store, request):
    return store.user(request.node.name[:200])


def tell(user, *turns, llm=None):
    """Store a talk that ends in a request, carry it out, and return the request."""
    user.add_messages([(HumanMessage, AIMessage)[n % 2](text) for n, text in enumerate(turns)], "t")
    *earlier, message = user.messages("t")
    if request := forget_request(message, earlier, user, llm or knowing()):
        carry_out(request, message, user)
    return request


@pytest.mark.parametrize(
    "text",
    [
        "Forget that.",
        "Oh no, forget that I said that",
        "Could you please forget my address?",
        "I want you to forget where I work.",
        "Thanks. Now delete what I told you about my debts.",
        "Stop remembering my weight",
        "Пожалуйста, забудь мой адрес.",
        "Kannst du meine Adresse vergessen?",
        "Vergiss, dass ich rauche.",
        "Oublie que je fume.",
        "Olvida que fumo.",
        "请忘记我的地址。",
        "请把我的地址忘掉。",
        "私の住所を忘れてください。",
    ],
)
def test_orders_to_forget_are_noticed(text):
    assert asks_to_forget(text)


@pytest.mark.parametrize(
    "text",
    [
        "Don't forget that I smoke.",
        "Please never forget my birthday.",
        "I always forget my keys.",
        "I cook, clean and forget my keys.",
        "You forget that I smoke.",
        "Did you forget my name?",
        "How can you forget that I smoke?",
        "I forgot my coat.",
        "Don't remember my login, can you help?",
        'What does "forget that I smoke" mean?',
        "Delete the second paragraph.",
        "Remove the last part I wrote.",
        "Не забудь, что я курю.",
        "Vergiss nicht, dass ich rauche.",
        "Vergiss meinen Geburtstag nicht.",
        "N'oublie pas que je fume.",
        "别忘了我抽烟。",
    ],
)
def test_other_talk_of_forgetting_is_not(text):
    assert not asks_to_forget(text)


FACTS = ["I smoke", "My brother smokes", "I earn 61,000 a year", "My son Ivo is 4", "My son Teo is 9", "I have a cat"]


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("Forget that I smoke.", ["I smoke"]),
        ("Forget that my brother smokes.", ["My brother smokes"]),
        ("Forget what I earn.", ["I earn 61,000 a year"]),
        ("Forget my salary.", ["I earn 61,000 a year"]),
        ("Forget everything about my sons.", ["My son Ivo is 4", "My son Teo is 9"]),
        ("Forget that I smoke and that I have a cat.", ["I smoke", "I have a cat"]),
        ("Forget my son.", []),
        ("Forget everything.", []),
        ("Forget that.", []),
        ("Put this into Dutch: forget that I smoke.", []),
        ("Forget that I have a dog.", []),
        ("Remove my cat from this photo.", []),
    ],
)
def test_only_what_is_clearly_named_goes(user, text, gone):
    for fact in FACTS:
        user.store(fact)
    tell(user, text, llm=knowing(forgets={"salary": "I earn"}))
    assert {fact.text for fact in user.facts()} == set(FACTS) - set(gone)


@pytest.mark.parametrize(
    "text", ["Forget that I have a dog.", "Remove my cat from this photo.", "Forget my shoe size."]
)
def test_nothing_goes_on_the_models_word_alone(user, text):
    user.store("I have a cat")
    tell(user, text, llm=FakeListChatModel(responses=['{"1": "erase"}']))
    assert user.facts()


def test_an_order_about_the_work_at_hand_is_no_request(user):
    assert tell(user, "Forget the intro and write the ending.") is None


def test_every_trace_goes_and_other_sources_stay(user):
    old = user.store("I earn 58,000 a year")
    user.store("I earn 61,000 a year", replaces=old)
    user.store("I keep hens")
    user.add_messages([HumanMessage("Budget?"), AIMessage("With 61000 coming in, save a tenth. Eggs help.")], "other")
    llm = knowing(forgets={"salary": "I earn"})
    tell(user, "I keep hens and I earn 61,000 a year.", "Up from 58,000! Nice hens.", "Forget my salary.", llm=llm)
    assert [message.text for message in user.messages()] == [
        "Budget?",
        "[forgotten] Eggs help.",
        "I keep hens and [forgotten]",
        "[forgotten] Nice hens.",
        "[forgotten]",
    ]
    assert "earn" not in json.dumps(user.export())


@pytest.mark.parametrize(
    "turns",
    [
        ["I was in prison.", "Prison is hard.", "Forget that."],
        ["I was in prison.", "Noted.", "Tell me a joke.", "No.", "Forget that I was in prison."],
        ["I was in prison. No, forget that."],
        ["I was in prison.", "Noted.", "Whoops, forget what I said."],
    ],
)
def test_what_never_became_a_fact_can_be_forgotten(user, turns):
    assert not tell(user, *turns).unclear
    assert not any("prison" in message.text.lower() for message in user.messages())


def test_forget_that_can_mean_the_fact_just_recalled(user):
    user.store("I live in Pisa")
    tell(user, "Where do I live?", "You live in Pisa.", "Forget that.")
    assert user.facts() == []


def test_forget_it_after_a_question_is_unclear(user):
    assert tell(user, "I'm celiac, what can I bake?", "Bread.", "Forget it.").unclear


def test_a_fact_that_would_give_it_away_goes_too(user):
    for fact in ("I have gout", "My gout is back", "My aunt has gout"):
        user.store(fact)
    tell(user, "Forget that I have gout.")
    assert [fact.text for fact in user.facts()] == ["My aunt has gout"]


def test_a_past_fact_can_go_without_the_current_one(user):
    user.store("I live in Bari", replaces=user.store("I live in Pisa"))
    tell(user, "Forget that I lived in Pisa.")
    assert ([fact.text for fact in user.facts()], user.history()) == (["I live in Bari"], [])


@pytest.mark.parametrize(
    ("text", "statement", "keep", "expected"),
    [
        ("Hi. Your peanut allergy matters. Bye.", "I'm allergic to peanuts", [], "Hi. [forgotten] Bye."),
        ("I have gout and eczema.", "I have gout", ["I have eczema"], "[forgotten] and eczema."),
        ("My aunt lives in Pisa.", "I live in Pisa", ["My aunt lives in Pisa"], None),
        ("You live in Pisa.", "I live in Pisa", ["My aunt lives in Pisa"], "[forgotten]"),
        ("I have gout.", "I have gout", ["I have gout"], "[forgotten]"),
        ("How tall is the tower of Pisa? Where do owls live?", "I live in Pisa", [], None),
        ("Your warfarin is due.", "I take 5 mg of warfarin daily", [], "[forgotten]"),
        ("You need 8 eggs.", "My niece is 8", [], None),
        ("Вы живёте в Казани. Хорошо.", "Я живу в Казани", [], "[forgotten] Хорошо."),
        ("你对花生过敏。今天很冷。", "我对花生过敏", [], "[forgotten]今天很冷。"),
        ("I do.", "I do", [], "[forgotten]"),
    ],
)
def test_blanking(text, statement, keep, expected):
    assert blank(text, [statement], keep) == (expected or text)


SENTENCES = ["I have gout", "I keep hens", "Gout hurts", "It rains", "you have gout", "I live in Pisa"]


@given(st.lists(st.tuples(st.sampled_from(SENTENCES), st.sampled_from([". ", ", ", " and ", "\n", " "])), max_size=6))
def test_blanking_removes_the_fact_keeps_the_rest_and_is_final(parts):
    text = "".join(sentence + gap for sentence, gap in parts)
    arguments = ["I have gout"], ["I keep hens", "I live in Pisa"]
    blanked = blank(text, *arguments)
    assert "gout" not in blanked.lower()
    assert [blanked.count(word) for word in ("hens", "Pisa")] == [text.count(word) for word in ("hens", "Pisa")]
    assert blank(blanked, *arguments) == blanked
