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
from threadkeep.memory_store.search import relevance, timeline
from threadkeep.memory_store.search.question import Question, read_question
from threadkeep.memory_store.user_records import UserRecords

MAX_FACTS = 10
MAX_PROFILE_FACTS = 50
"""For "What do you know about me?"."""
LEADING_FACTS = 3
"""How many of the best matches bring along what else is known of their subject."""
MAX_SPACE_ESSENTIALS = 20
"""How many pinned facts, safety facts and instructions a run's spaces put into every prompt, in all."""
MAX_MESSAGES = 20
FOLLOW_UP_TURNS = 3
"""How far back a chain of follow-ups is traced to the message that named their subject."""
SHORT_REPLY_CHARS = 200
"""A reply this short is likely to name what "her" or "it" then refers to."""

OVERVIEW, SAME_SUBJECT = "overview", "same subject"
"""The signals of facts that no search has matched."""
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
    found = relevance.facts(records, question, MAX_FACTS + min(len(besides), MAX_FACTS), now)
    matches = [fact for fact in found if fact.id not in known][:MAX_FACTS]
    known |= {fact.id for fact in matches}
    more = [fact for fact in _about_the_same(records, found, now) if fact.id not in known][:MAX_FACTS]
    return [*matches[:LEADING_FACTS], *more, *matches[LEADING_FACTS:]]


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
    found = relevance.messages(records, question, MAX_MESSAGES, in_window)
    if not found:  # it may ask about a time and not a topic, in words that look like a topic
        asks_what_was_said = not question.topic and question.has("talk") and question.has("asks_past")
        if question.period and (question.only_names_a_time or question.has("talk")):
            found = timeline.during(records, question.period, MAX_MESSAGES, in_window)
        elif question.has("last_time") or (asks_what_was_said and len(window) <= 1):
            found = timeline.previous_thread(records, MAX_MESSAGES, now, thread_id)
    return [message for message in found if message.text.strip(". ") != BLANK]
