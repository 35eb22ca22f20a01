"""Recall: choose the facts and past messages that bear on this turn. It calls no chat model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from langchain_core.messages import HumanMessage

from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.removal.blanking import BLANK
from threadkeep.memory_store.search import relevance, timeline
from threadkeep.memory_store.search.question import Question, read_question
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.nodes.turn import Recalled, Turn

MAX_FACTS = 10
MAX_PROFILE_FACTS = 50
"""For "What do you know about me?"."""
MAX_MESSAGES = 20
FOLLOW_UP_TURNS = 3
"""How far back a chain of follow-ups is traced to the message that named their subject."""
SHORT_REPLY_CHARS = 200
"""A reply this short is likely to name what "her" or "it" then refers to."""


def recall(turn: Turn, memory: LongTermMemory, /) -> Recalled:
    if turn.mode == "off":
        return Recalled()
    records = records_of(memory)
    essential = sorted(records.all(Fact, tags="essential", status="current"), key=_urgency)
    if not turn.text.strip():
        return Recalled(essential=essential)
    question = _in_context(turn)
    facts = _facts(records, question, besides=essential)
    messages = _messages(records, question, turn) if turn.mode == "full" else []
    return Recalled(essential=essential, facts=facts, messages=[m for m in messages if m.text.strip(". ") != BLANK])


def _urgency(fact: Fact) -> tuple[bool, bool, float]:
    return not fact.pinned, fact.kind != "safety", -fact.last_said_at.timestamp()


def _in_context(turn: Turn) -> Question:
    """A follow-up takes on the topic of the turns before it."""
    question = latest = read_question(turn.text, turn.now)
    starts = [i for i, message in enumerate(turn.window) if isinstance(message, HumanMessage)]
    for start, end in list(pairwise(starts))[::-1][:FOLLOW_UP_TURNS]:
        if not latest.is_follow_up or not (asked := str(turn.window[start].text)).strip():
            break
        latest = read_question(asked, turn.now)
        question = question.after(latest)
        reply = turn.window[end - 1]
        if reply.type == "ai" and len(reply.text) <= SHORT_REPLY_CHARS:
            question = question.after(replace(read_question(str(reply.text)), texts=()))
    return question


def _facts(records: UserRecords, question: Question, besides: Sequence[Fact]) -> list[Fact]:
    if question.is_about_the_user:
        everything = records.all(Fact, status="current")
        found, limit = sorted(everything, key=lambda f: (f.mentions, f.last_said_at), reverse=True), MAX_PROFILE_FACTS
    else:
        found, limit = relevance.facts(records, question, MAX_FACTS + min(len(besides), MAX_FACTS)), MAX_FACTS
    known = {fact.id for fact in besides}
    return [fact for fact in found if fact.id not in known][:limit]


def _messages(records: UserRecords, question: Question, turn: Turn) -> list[Message]:
    in_window = {message_key(turn.thread_id, message.id) for message in turn.window if message.id}
    if found := relevance.messages(records, question, MAX_MESSAGES, in_window):
        return found
    # No word list knows every way to say "talk", so what looked like a topic may have been none.
    if question.period and (question.only_names_a_time or question.has("talk")):
        return timeline.during(records, question.period, MAX_MESSAGES, in_window)
    asks_what_was_said = not question.topic and question.has("talk") and question.has("past")
    if question.has("last_time") or (asks_what_was_said and len(turn.window) == 1):
        return timeline.previous_thread(records, MAX_MESSAGES, turn.now, turn.thread_id)
    return []
