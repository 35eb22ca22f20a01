"""Writing what was said to a user's records."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from threadkeep.memory_store.checks import MAX_ID_CHARS, MAX_MESSAGE_CHARS, checked_text
from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

BATCH = 128


def to_records(
    messages: Iterable[BaseMessage],
    thread_id: str,
    at: datetime,
    *,
    extract: bool,
    metadata: Mapping[str, Any] | None = None,
) -> list[Message]:
    """The words of users and assistants, checked but not yet placed in their thread. The rest is not memory."""
    records = {}
    for message in messages:
        text = checked_text(str(message.text), "message", MAX_MESSAGE_CHARS)
        if text.strip() and isinstance(message, HumanMessage | AIMessage):
            from_user = isinstance(message, HumanMessage)
            message_id = checked_text(message.id or str(uuid4()), "message id", MAX_MESSAGE_CHARS)
            records[message_id] = Message(
                key=message_key(thread_id, message_id),
                id=message_id,
                text=text,
                role="user" if from_user else "assistant",
                name=message.name and checked_text(message.name, "speaker's name", MAX_ID_CHARS),
                thread_id=thread_id,
                position=0,
                at=at,
                metadata=metadata or {},
                extraction="pending" if extract and from_user else "skipped",
            )
    return list(records.values())


def append(records: UserRecords, messages: Sequence[Message], *, even_unindexed: bool = False) -> list[Message]:
    """Add messages to the end of their threads, and return them as stored. An id seen before is an edit.

    With `even_unindexed`, a failing embedder does not lose them: they wait for `index_stragglers`.
    """
    stored: list[Message] = []
    for start in range(0, len(messages), BATCH):
        stored += _append_batch(records, messages[start : start + BATCH], even_unindexed)
    log.info("added %d messages for user %r", len(stored), records.user_id)
    log.debug("messages: %r", [message.text for message in stored])
    return stored


def keep_stats(records: UserRecords, message: Message, stats: Mapping[str, Any]) -> None:
    with records.lock:
        if current := records.get(Message, [message.key]).get(message.key):
            records.amend(replace(current, stats=stats))


def index_stragglers(records: UserRecords) -> None:
    with records.lock:
        records.put(records.all(Message, tags="unindexed"))


def _append_batch(records: UserRecords, batch: Sequence[Message], even_unindexed: bool) -> list[Message]:
    with records.lock:
        known = records.get(Message, (message.key for message in batch))
        lengths = {thread: records.count(Message, thread_id=thread) for thread in {m.thread_id for m in batch}}
        new, edited = [], []
        for message in batch:
            message = replace(message, text=records.masked(message.text))
            if (old := known.get(message.key)) is None:
                known[message.key] = replace(message, position=lengths[message.thread_id])
                lengths[message.thread_id] += 1
                new.append(known[message.key])
            elif old.text != message.text and not old.blanked:  # what was forgotten stays forgotten
                known[message.key] = replace(message, position=old.position)
                edited.append(known[message.key])
        try:
            records.add(new)
            records.put(edited)
        except StoreError:
            if not even_unindexed:
                raise
            records.put_unindexed([replace(message, extraction="pending") for message in new + edited])
            log.warning("kept %d messages of user %r without vectors for now", len(new + edited), records.user_id)
        return [known[message.key] for message in batch]


def messages_between(records: UserRecords, thread_id: str, start: int, end: int) -> list[Message]:
    """The thread's messages from one position up to another."""
    positions = range(max(0, start), end)
    found = records.all(Message, thread_id=thread_id, position=positions) if positions else []
    return sorted(found, key=lambda message: message.position)
