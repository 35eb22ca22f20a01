"""Questions that need more than their best match: lists, totals, histories and requests. The talk is model-written."""

from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from talk import last_prompt, say, texts

from threadkeep import Limits, Memory, build_graph
from threadkeep.testing import ScriptedModel

NOW = datetime(2025, 6, 13, 20, tzinfo=UTC)  # a Friday
TASKS = [
    "I need to renew my passport.",
    "Remind me to descale the kettle.",
    "oh and i still have to return the library books",
    "Мне нужно оплатить страховку.",
]
FINISHED, FINISHING = "I have to repaint the fence.", "I finally repainted the fence this morning."
PLANS = ["I have a dentist appointment on 20 June at nine.", "The school concert is scheduled for 25 June."]
PETROL = ["I paid $41.20 for petrol.", "Filled up on petrol again, $38.", "Petrol cost me $17.50 today."]
OLD_PETROL, CINEMA = "I spent $55 on petrol.", "I spent $24 on cinema tickets."
SWIMS = ["I swam 30 lengths today.", "Did 42 lengths at the pool.", "Only 18 lengths this time."]
SHED = [
    "I am starting to build a garden shed.",
    "The base will be concrete, three metres by two.",
    "The shed has its walls now.",
    "I chose felt for the roof, since tiles were too heavy.",
]
DIET, FILMS = "I never eat shellfish.", "I really love silent films."
BROTHER = ["My brother is called Osric.", "Osric collects old maps."]
OLD_TASTE, NEW_TASTE = "I love listening to reggae.", "I don't like listening to reggae anymore."
CHATTER = [
    "Why do cats purr?",
    "Explain how tides work.",
    "The neighbours are noisy tonight.",
    "My locker is number 88.",
]
FRUIT = ("apples", "pears", "plums", "figs", "limes", "dates", "melons", "grapes", "cherries", "peaches")
CLOTHES = ("shirts", "coats", "hats", "trousers", "shoes")
THREADS = [
    (40, [OLD_TASTE]),
    (30, SHED[:2]),
    (21, [OLD_PETROL]),
    (20, [DIET]),
    (19, [FILMS]),
    (18, BROTHER[:1]),
    (15, BROTHER[1:]),
    (12, SHED[2:]),
    (9, [FINISHED]),
    (8, [NEW_TASTE]),
    *((7 - day, [text]) for day, text in enumerate(TASKS)),
    *((3 - day, [text]) for some in (PETROL, SWIMS) for day, text in enumerate(some)),
    *((2, [text]) for text in (*PLANS, CINEMA, *CHATTER)),
    (1, [FINISHING]),
    (1, TASKS[:1]),
]


def tell(user, threads):
    for number, (days, said) in enumerate(threads):
        messages = [message for text in said for message in (HumanMessage(text), AIMessage("I see."))]
        user.add_messages(messages, f"thread {number}", at=NOW - timedelta(days=days), extract=False)


@pytest.fixture(scope="module")
def past(tmp_path_factory, embeddings):
    with Memory.open(tmp_path_factory.mktemp("sets"), embeddings=embeddings) as memory:
        tell(memory.user("alice"), THREADS)
        tell(memory.user("bob"), [(1, ["I need to sell the canoe.", "I paid $99 for petrol."])])
        yield memory


def prompt_for(memory, question, user="alice", **options):
    model = ScriptedModel()
    out = say(build_graph(model, memory, **options), question, user=user, now=NOW, incognito=True)
    assert out["memory_report"]["failed"] == []
    return last_prompt(model)


def line_of(text, prompt):
    [line] = [line for line in prompt.splitlines() if text in line]
    return line


def assert_in_order(said, prompt):
    places = [prompt.index(text) for text in said]
    assert places == sorted(places)


@pytest.mark.parametrize("question", ["What is still on my list?", "what do i have to do", "Что мне осталось сделать?"])
def test_a_list_brings_every_task_once_and_marks_the_finished_one(past, question):
    prompt = prompt_for(past, question)
    for task in TASKS:
        assert "outdated" not in line_of(task, prompt)
    assert "outdated since 12 June 2025" in line_of(FINISHED, prompt)
    assert_in_order([FINISHED, *TASKS[1:], FINISHING], prompt)
    assert "canoe" not in prompt
    assert DIET not in prompt
    assert "may be incomplete" not in prompt


def test_a_calendar_brings_the_plans(past):
    prompt = prompt_for(past, "What have I got coming up?")
    assert all(plan in prompt for plan in PLANS)
    assert FILMS not in prompt


def test_a_total_brings_the_figures_of_its_subject_and_period(past):
    prompt = prompt_for(past, "How much did I spend on petrol this week?")
    assert_in_order(PETROL, prompt)
    assert not any(other in prompt for other in (OLD_PETROL, "$99", *SWIMS))


def test_a_total_of_all_spending_brings_every_payment(past):
    prompt = prompt_for(past, "What is my total spending?")
    assert all(payment in prompt for payment in (*PETROL, OLD_PETROL, CINEMA))


def test_a_total_need_not_be_money(past):
    prompt = prompt_for(past, "How many lengths have I done altogether?")
    assert_in_order(SWIMS, prompt)
    assert CINEMA not in prompt


def test_a_history_brings_the_details_that_do_not_name_its_subject(past):
    prompt = prompt_for(past, "How has my shed come along?")
    assert_in_order(SHED, prompt)
    assert CINEMA not in prompt


def test_a_narrow_question_stays_narrow(past):
    found = texts(past.user("alice").relevant_messages("What is the number of my locker?", now=NOW))
    assert found[0] == CHATTER[-1]
    assert len(found) <= 4


@pytest.mark.parametrize(
    ("request_", "needed", "needless"),
    [
        ("Suggest something for dinner tonight.", [DIET], FILMS),
        ("What should I watch this evening?", [FILMS], DIET),
        ("I need a gift for my brother, any ideas?", BROTHER, CINEMA),
    ],
)
def test_a_request_brings_what_it_calls_for(past, request_, needed, needless):
    prompt = prompt_for(past, request_)
    assert all(text in prompt for text in needed)
    assert needless not in prompt


def test_a_taste_that_changed_is_marked_and_the_change_is_not(past):
    prompt = prompt_for(past, "Recommend me some music.")
    assert "outdated since 5 June 2025" in line_of(OLD_TASTE, prompt)
    assert "outdated" not in line_of("like listening to reggae anymore", prompt)


@pytest.mark.parametrize(
    "question", ["How many bones does a giraffe have?", "How do I reverse a list in Python?", "List the planets."]
)
def test_a_question_that_anyone_might_ask_brings_no_past(past, question):
    assert "<past_messages>" not in prompt_for(past, question)


@pytest.mark.slow
@pytest.mark.parametrize("courtesy", ["Have a great day", "Good evening!", "Salut, ça va ?", "안녕하세요"])
def test_a_courtesy_brings_no_past_however_often_it_was_said(alice, courtesy):
    alice.add_messages([("user", f"{courtesy} I love a good long walk."), ("ai", courtesy)], "before")
    assert alice.relevant_messages(courtesy) == []


@pytest.mark.parametrize("question", ["Thanks! Locker number?", "Hi, my locker?", "Locker number"])
def test_a_greeting_or_few_words_do_not_make_a_question_small_talk(past, question):
    assert CHATTER[-1] in texts(past.user("alice").relevant_messages(question, now=NOW))


def test_a_set_that_does_not_fit_says_so_and_keeps_its_newest(memory, alice):
    tasks = [f"I need to label crate {colour} {fruit}." for colour in ("red", "blue", "green") for fruit in FRUIT]
    tell(alice, [(len(tasks) - day, [task]) for day, task in enumerate(tasks)])
    whole = prompt_for(memory, "What is on my to-do list?")
    assert all(task in whole for task in tasks)
    assert "may be incomplete" not in whole
    cut = prompt_for(memory, "What is on my to-do list?", limits=Limits(max_prompt_tokens=700))
    kept = [task for task in tasks if task in cut]
    assert len(kept) >= 5
    assert kept == tasks[-len(kept) :] != tasks
    assert "may be incomplete" in cut


@pytest.mark.slow
def test_a_set_that_does_not_fit_does_not_crowd_out_the_best_match(memory, alice):
    answer = "We split the wedding tasks so that Ilse took the flowers and Bram the music."
    alice.add_messages([("user", answer)], "wedding", NOW - timedelta(days=60))
    chores = [f"I need to {verb} the {fruit}." for verb in ("buy", "wash", "peel", "freeze") for fruit in FRUIT]
    alice.add_messages([("user", chore) for chore in chores], "chores", NOW - timedelta(days=1))

    prompt = prompt_for(memory, "How did we split my wedding tasks?", limits=Limits(max_prompt_tokens=700))

    assert answer in prompt
    assert 0 < sum(chore in prompt for chore in chores) < len(chores)


def test_a_payment_that_is_also_a_fact_is_shown_once(memory):
    graph = build_graph(ScriptedModel(facts=["$"]), memory)
    for day, text in enumerate(PETROL):
        say(graph, text, f"day {day}", now=NOW - timedelta(days=3 - day))
    assert memory.user("alice").facts(now=NOW)
    prompt = prompt_for(memory, "How much did I spend on petrol this week?")
    assert [prompt.count(figure) for figure in ("$41.20", "$38", "$17.50")] == [1, 1, 1]


@pytest.mark.slow
def test_a_message_whose_fact_was_replaced_is_marked(memory, alice):
    graph = build_graph(ScriptedModel(facts=["Ghent"]), memory)
    say(graph, "I live in Ghent.", now=NOW - timedelta(days=9))
    assert "outdated" not in prompt_for(memory, "Where do I live?")
    alice.store("I live in Turku.", replaces=alice.facts()[0].id, at=NOW - timedelta(days=2))
    assert "outdated since 11 June 2025" in line_of("Ghent", prompt_for(memory, "Where do I live?"))


def test_a_request_brings_at_most_ten_of_many_preferences(alice):
    others = [
        f"I dislike {thing} on {where}." for thing in ("stripes", "zips", "logos", "fringes") for where in CLOTHES
    ]
    alice.import_from(
        {"facts": [{"text": text, "kind": "preference"} for text in [*others, "I cannot digest lactose."]]}
    )
    found = texts(alice.relevant_facts("Where could we go for dessert?"))
    assert "I cannot digest lactose." in found
    assert len(alice.relevant_facts("What should I wear to a wedding?")) == 10
