"""What to recall for a message, read together with the conversation that it is part of."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from langchain_core.messages import AnyMessage, HumanMessage

from threadkeep.memory_store.checks import wording
from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import BLANK, Fact, Message
from threadkeep.memory_store.search import advice, agenda, history, needs, relevance, timeline, totals
from threadkeep.memory_store.search.changes import marked_if_outdated
from threadkeep.memory_store.search.hits import with_speakers
from threadkeep.memory_store.search.needs import Need
from threadkeep.memory_store.search.queries import vector_of
from threadkeep.memory_store.search.question import Question, read_question
from threadkeep.memory_store.search.reasons import (
    CALLED_FOR,
    GATHERED,
    MAX_GATHERED,
    OVERVIEW,
    SAME_SUBJECT,
    because,
    each_once,
)
from threadkeep.memory_store.search.requests import Request
from threadkeep.memory_store.search.statements import R, Source
from threadkeep.memory_store.user_records import UserRecords

MAX_FACTS = 10
MAX_PROFILE_FACTS = 50
"""For "What do you know about me?"."""
LEADING_FACTS = 3
"""How many of the best matches bring along what else is known of their subject."""
MAX_SPACE_ESSENTIALS = 20
"""How many pinned facts, safety facts and instructions a run's spaces put into every prompt, in all."""
MAX_MESSAGES = 20
MATCHES_BESIDE_A_SET = 6
MAX_TASTES = 20
MAX_OF_HISTORY = 40
FOLLOW_UP_TURNS = 3
"""How far back a chain of follow-ups is traced to the message that named their subject."""
SHORT_REPLY_CHARS = 200
"""A reply this short is likely to name what "her" or "it" then refers to."""

_KINDS_IN_ORDER = ("profile", "safety", "other", "preference", "event", "instruction")


def essential_facts(records: UserRecords, now: datetime) -> list[Fact]:
    essential = records.all(Fact, tags="essential", status="current", unexpired_at=now)
    return sorted(essential, key=lambda fact: (not fact.pinned, fact.kind != "safety", -fact.last_said_at.timestamp()))


def question_in(text: str, window: Sequence[AnyMessage], now: datetime) -> Question:
    """The text as a question. A follow-up takes on the topic of the turns before it."""
    question = latest = read_question(text, now)
    starts = [i for i, message in enumerate(window) if isinstance(message, HumanMessage)]
    for start, end in list(pairwise(starts))[::-1][:FOLLOW_UP_TURNS]:
        if not latest.is_follow_up or not (asked := text_of(window[start])).strip():
            break
        latest = read_question(asked, now)
        question = question.after(latest)
        reply = window[end - 1]
        if reply.type == "ai" and len(answer := text_of(reply)) <= SHORT_REPLY_CHARS:
            question = question.after(replace(read_question(answer), texts=()))
    return question


def facts_for(records: UserRecords, question: Question, besides: Sequence[Fact], now: datetime) -> list[Fact]:
    known = {fact.id for fact in besides}
    if question.is_about_the_user:
        return _overview([f for f in records.all(Fact, status="current", unexpired_at=now) if f.id not in known])
    if not needs.may_need_anything(question):
        return []
    source, vector = Source(records, Fact, now), vector_of(records, question)
    need = needs.need_of(question, vector, records.collection.embedder)
    if need == "advice":
        found = _facts_for_request(source, question, vector)
    else:
        found = relevance.facts(records, question, _most_facts(need) + min(len(besides), MAX_FACTS), now)
    gathered = [fact for fact in _gathered(source, need, question, vector) if fact.id not in known]
    known |= {fact.id for fact in gathered}
    matches = [fact for fact in found if fact.id not in known][: _most_facts(need)]
    known |= {fact.id for fact in matches}
    more = [fact for fact in _about_the_same(records, found, now) if fact.id not in known][:MAX_FACTS]
    chosen = [*matches[:LEADING_FACTS], *gathered, *more, *matches[LEADING_FACTS:]]
    return because(GATHERED, chosen) if need == "history" else chosen


def _most_facts(need: Need) -> int:
    return MAX_OF_HISTORY if need == "history" else MAX_FACTS


def _facts_for_request(source: Source[Fact], question: Question, vector: list[float]) -> list[Fact]:
    people = because(SAME_SUBJECT, advice.about_people(source, question))
    fitting = advice.facts(source, question, Request(source.records.collection.embedder, vector))
    return each_once([*fitting[:LEADING_FACTS], *people, *fitting])


def _gathered(source: Source[R], need: Need, question: Question, vector: list[float]) -> list[R]:
    """The set that the question asks for, if any."""
    if need in ("tasks", "plans"):
        found = agenda.gather(source, agenda.TASKS if need == "tasks" else agenda.PLANS, question)
    elif need in ("total", "amount"):
        found = totals.gather(source, question, vector, is_total=need == "total")
    else:
        return []
    return because(GATHERED, found)[:MAX_GATHERED]


def space_facts_for(spaces: UserRecords, question: Question, now: datetime) -> list[Fact]:
    """The facts of these spaces for a prompt, most needed first. Within a space, a repeated wording appears once."""
    essential = essential_facts(spaces, now)[:MAX_SPACE_ESSENTIALS]
    matches = relevance.facts(spaces, question, MAX_FACTS, now)
    pinned = [fact for fact in essential if fact.pinned]
    chosen: dict[tuple[str | None, str], Fact] = {}
    for fact in [*pinned, *matches[:LEADING_FACTS], *essential, *matches[LEADING_FACTS:]]:
        chosen.setdefault((fact.space, wording(fact.text)), fact)
    return list(chosen.values())


def _about_the_same(records: UserRecords, found: Sequence[Fact], now: datetime) -> list[Fact]:
    """What else is known of the people and things in the best matches, newest first: "my boss" finds her name."""
    if not (names := {fact.about for fact in found[:LEADING_FACTS] if fact.about}):
        return []
    theirs = records.all(Fact, status="current", unexpired_at=now, about=sorted(names))
    return [replace(fact, signals={SAME_SUBJECT: 1.0}) for fact in reversed(theirs)]


def _overview(facts: Sequence[Fact]) -> list[Fact]:
    """The facts that were said most often and most lately. The user's own come first, by kind; then each person's."""
    chosen = sorted(facts, key=lambda fact: (fact.mentions, fact.last_said_at), reverse=True)[:MAX_PROFILE_FACTS]
    chosen.sort(key=lambda f: (f.about or f.speaker or "", _KINDS_IN_ORDER.index(f.kind), f.happened_at or f.at))
    return [replace(fact, signals={OVERVIEW: 1.0}) for fact in chosen]


def messages_for(
    records: UserRecords, question: Question, window: Sequence[AnyMessage], thread_id: str, now: datetime
) -> list[Message]:
    in_window = {message_key(thread_id, message.id) for message in window if message.id}
    question = with_speakers(records, question)
    if needs.is_small_talk(question, vector_of(records, question), records.collection.embedder):
        return []
    found = _on_topic(Source(records, Message, now, in_window), question)
    # It may ask about a time and not a topic, in words that look like a topic.
    if not found:
        asks_what_was_said = not question.topic and question.has("talk") and question.is_in_past_tense
        if question.period and (question.only_names_a_time or question.has("talk")):
            found = timeline.during(records, question.period, MAX_MESSAGES, in_window)
        elif question.has("last_time") or (asks_what_was_said and len(window) <= 1):
            found = timeline.previous_thread(records, MAX_MESSAGES, now, thread_id)
    return marked_if_outdated(records, [message for message in found if message.text.strip(". ") != BLANK], now)


def _on_topic(source: Source[Message], question: Question) -> list[Message]:
    if not needs.may_need_anything(question):
        return []
    records, embedder = source.records, source.records.collection.embedder
    vector = vector_of(records, question)
    need, is_general = needs.need_of(question, vector, embedder), needs.is_general(question, vector, embedder)
    asked = question.without("asks_advice") if need == "advice" else question
    limit = MAX_OF_HISTORY if need == "history" else MAX_MESSAGES
    matches = relevance.messages(records, asked, limit, set(source.hidden), is_general=is_general)
    if need == "history":
        talks = history.talks_about(source, question, matches)
        return because(GATHERED, [*matches[:MATCHES_BESIDE_A_SET], *talks, *matches])[:MAX_GATHERED]
    if need == "advice":
        tastes = advice.messages(source, question, Request(embedder, vector))[:MAX_TASTES]
        wider = because(CALLED_FOR, [*advice.about_people(source, question), *tastes])
    else:
        wider = _gathered(source, need, question, vector)
    if not wider:
        return matches
    if need in ("total", "amount"):
        matches = [message for message in matches if not totals.is_out_of_period(message, question)]
    # The budget cuts from the end. The best matches lead, in case the question only looked as if it asked for a set.
    of_the_set = {message.key: message for message in wider}
    leading = [of_the_set.get(message.key, message) for message in matches[:MATCHES_BESIDE_A_SET]]
    return each_once([*leading, *wider, *(matches if need in ("amount", "advice") else [])])
