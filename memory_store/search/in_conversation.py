"""What to recall for a message, read together with the conversation that it is part of."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from langchain_core.messages import AnyMessage, HumanMessage

from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import BLANK, Fact, Message
from threadkeep.memory_store.search import relevance, timeline
from threadkeep.memory_store.search.question import Question, read_question
from threadkeep.memory_store.user_records import UserRecords

MAX_FACTS = 10
MAX_PROFILE_FACTS = 50
"""For "What do you know about me?"."""
MAX_MESSAGES = 20
FOLLOW_UP_TURNS = 3
"""How far back a chain of follow-ups is traced to the message that named their subject."""
SHORT_REPLY_CHARS = 200
"""A reply this short is likely to name what "her" or "it" then refers to."""


def essential_facts(records: UserRecords) -> list[Fact]:
    essential = records.all(Fact, tags="essential", status="current")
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


def facts_for(records: UserRecords, question: Question, besides: Sequence[Fact]) -> list[Fact]:
    if question.is_about_the_user:
        everything = records.all(Fact, status="current")
        found, limit = sorted(everything, key=lambda f: (f.mentions, f.last_said_at), reverse=True), MAX_PROFILE_FACTS
    else:
        found, limit = relevance.facts(records, question, MAX_FACTS + min(len(besides), MAX_FACTS)), MAX_FACTS
    known = {fact.id for fact in besides}
    return [fact for fact in found if fact.id not in known][:limit]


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
