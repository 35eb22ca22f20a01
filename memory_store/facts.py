"""Writing a user's facts: learning, editing and restoring them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import get_args

from qdrant_client import models

from threadkeep.memory_store.checks import MAX_FACT_CHARS, checked_text
from threadkeep.memory_store.errors import InvalidInputError, NotFoundError
from threadkeep.memory_store.fact_changes import learn, new_id, successor, superseded
from threadkeep.memory_store.qdrant.filters import of_user
from threadkeep.memory_store.qdrant.payloads import from_payload
from threadkeep.memory_store.records import Candidate, Decision, Fact, Kind, Learned, Message
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

# A fact in the same words has the same vector, so it is among the very nearest.
_TWINS = 16


def checked_fact(records: UserRecords, text: str) -> str:
    if not (text := checked_text(text, "fact", MAX_FACT_CHARS).strip()):
        raise InvalidInputError("A fact cannot be empty.")
    return records.masked(text)


def to_fact(records: UserRecords, candidate: Candidate, at: datetime) -> Fact:
    if candidate.kind not in get_args(Kind):
        raise InvalidInputError(f"{candidate.kind!r} is not a kind of fact; use one of {', '.join(get_args(Kind))}.")
    return Fact(
        id=new_id(),
        text=checked_fact(records, candidate.text),
        quote=records.masked(checked_text(candidate.quote[:MAX_FACT_CHARS], "quote", MAX_FACT_CHARS)),
        kind=candidate.kind,
        confidence=candidate.confidence,
        happened_at=candidate.happened_at,
        at=at,
        last_said_at=at,
    )


def write(records: UserRecords, said: Fact, decision: Decision) -> Learned:
    """A fact and those it replaces go in one write, so a crash leaves exactly one version current."""
    with records.lock:
        named = records.get(Fact, filter(None, [decision.repeats, *decision.replaces]))
        learned = learn(said, decision, _nearest(records, said.text) | named)
        records.add([*learned.stored, *learned.repeated, *learned.replaced])
    ids = ([fact.id for fact in facts] for facts in (learned.stored, learned.repeated, learned.replaced))
    log.info("user %r: stored %s, repeated %s, replaced %s", records.user_id, *ids)
    log.debug("fact: %r", said.text)
    return learned


def learn_from(records: UserRecords, message: Message, decisions: Sequence[Decision]) -> Learned:
    """Carry out the decisions and mark the message done, unless it changed while the model was reading it."""
    with records.lock:
        current = records.get(Message, [message.key]).get(message.key)
        if current is None or current.text != message.text or current.extraction == "done":
            return Learned()
        steps = [
            write(records, _heard_in(records, message, d.candidate), d) for d in decisions if not d.candidate.rejected
        ]
        learned = Learned(
            stored=tuple(fact for step in steps for fact in step.stored),
            repeated=tuple(fact for step in steps for fact in step.repeated),
            replaced=tuple(fact for step in steps for fact in step.replaced),
        )
        if steps and not records.get(Message, [message.key]):  # another worker erased the user meanwhile
            records.remove([*learned.stored, *learned.repeated, *learned.replaced])
            return Learned()
        records.amend(replace(current, extraction="done", error=None, retry_at=None))
        return learned


def require(records: UserRecords, fact_id: str) -> Fact:
    if fact := records.get(Fact, [fact_id]).get(fact_id):
        return fact
    raise NotFoundError(f"User {records.user_id!r} has no fact {fact_id!r}.")


def edit(records: UserRecords, fact_id: str, text: str, kind: Kind, at: datetime) -> Fact:
    """The fact keeps its id; its old wording joins the history."""
    text = checked_fact(records, text)
    with records.lock:
        old = require(records, fact_id)
        if old.replaced_at:
            raise InvalidInputError(f"Fact {fact_id!r} was replaced; restore it before editing it.")
        if text == old.text:
            return old
        new = replace(old, text=text, quote=text, confidence=1.0, at=at, last_said_at=at, happened_at=None)
        new = replace(new, kind=old.kind if kind == "other" else kind, message_id=None, thread_id=None, sources=())
        records.put([new, superseded(replace(old, id=new_id(), pinned=False), new, at)])
        return new


def restore(records: UserRecords, fact_id: str, at: datetime, *, keep_both: bool) -> Fact:
    with records.lock:
        old = require(records, fact_id)
        if not old.replaced_at:
            return old
        replacement = None if keep_both else successor(records.all(Fact), old)
        back = replace(old, replaced_at=None, replaced_by=None, last_said_at=at)
        records.add([back, superseded(replacement, back, at)] if replacement else [back])
        return back


def _heard_in(records: UserRecords, message: Message, candidate: Candidate) -> Fact:
    fact = to_fact(records, candidate, message.at)
    return replace(
        fact, message_id=message.id, thread_id=message.thread_id, sources=(message.key,), metadata=message.metadata
    )


def _nearest(records: UserRecords, text: str) -> dict[str, Fact]:
    [vector] = records.collection.embedder.embed_documents([text])
    where = (of_user(records.user_id, record="fact", status=status) for status in ("current", "replaced"))
    requests = (models.QueryRequest(query=vector, filter=one, limit=_TWINS, with_payload=True) for one in where)
    facts = (
        from_payload(Fact, point.payload or {}) for points in records.collection.query(*requests) for point in points
    )
    return {fact.id: fact for fact in facts}
