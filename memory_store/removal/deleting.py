"""Deleting messages and threads, with the facts that rest on them alone.

A thread may live on in a checkpointer that Threadkeep cannot reach. So each message that goes leaves a note, with
none of its words, from which the thread's next turn learns what became of it.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from threadkeep.memory_store.audit import AUDIT, without_words
from threadkeep.memory_store.errors import NotFoundError, StoreError
from threadkeep.memory_store.facts import withdraw
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import Forgotten, Message, Note
from threadkeep.memory_store.removal.checkpointers import Checkpointer
from threadkeep.memory_store.summaries import drop_summary
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

Fate = Literal["deleted", "abandoned"]
"""A deleted message is gone for good. An abandoned one is on a branch that the thread has left, and may come back."""


def delete_message(
    records: UserRecords, checkpointers: Iterable[Checkpointer], thread_id: str, message_id: str
) -> Forgotten:
    with records.lock:
        key = message_key(thread_id, message_id)
        stored = list(records.get(Message, [key]).values())
        removed = remove(records, stored, "deleted")
        note = fates(records, [key]).get(key)
        if was_abandoned := note is not None and note.topic == "abandoned":
            records.put_unindexed([replace(note, topic="deleted")])
    found = _in_each(checkpointers, lambda saved: saved.delete_message(records.user_id, thread_id, message_id))
    if not (stored or was_abandoned or found):
        raise NotFoundError(f"{records.title} has no message {message_id!r} in thread {thread_id!r}.")
    return removed


def delete_thread(records: UserRecords, checkpointers: Iterable[Checkpointer], thread_id: str) -> Forgotten:
    """The audit log keeps that tools were called, but not with what.

    The messages leave no notes: a thread whose messages are missing without one is emptied, as an erased user's is.
    """
    with records.lock:
        stored, notes = records.all(Message, thread_id=thread_id), records.all(Note, thread_id=thread_id)
        facts = withdraw(records, dict.fromkeys((message.key for message in stored), ""), thread_id=thread_id)
        if stored or notes:
            records.mark_for_scrub()
            records.put_unindexed([without_words(note) for note in notes if note.topic == AUDIT])
            records.remove([*(note for note in notes if note.topic != AUDIT), *stored])
    found = _in_each(checkpointers, lambda saved: saved.delete_thread(records.user_id, thread_id))
    if not (stored or facts or found):
        raise NotFoundError(f"{records.title} has no thread {thread_id!r}.")
    log.info("%s: deleted a thread of %d messages, and %d facts", records, len(stored), len(facts))
    return Forgotten(tuple(facts), len(stored))


def remove(records: UserRecords, messages: Sequence[Message], fate: Fate) -> Forgotten:
    """The messages go last, so that after a crash the same call can finish the job."""
    if not messages:
        return Forgotten()
    with records.lock:
        records.mark_for_scrub()
        facts = withdraw(records, dict.fromkeys((message.key for message in messages), ""))
        for message in messages:
            drop_summary(records, message.thread_id, message.position)
        records.put_unindexed([_note(message, fate) for message in messages])
        records.remove(messages)
    log.info("%s: %s %d messages, and removed %d facts", records, fate, len(messages), len(facts))
    return Forgotten(tuple(facts), len(messages))


def fates(records: UserRecords, message_keys: Iterable[str]) -> dict[str, Note]:
    """By message key, the notes on those that were removed one by one. A note's topic is the message's `Fate`."""
    notes = records.get(Note, map(_note_key, message_keys))
    return {key.removeprefix(_note_key("")): note for key, note in notes.items()}


def _note(message: Message, fate: Fate) -> Note:
    data = {"blanked": True} if message.blanked else {}
    return Note(key=_note_key(message.key), topic=fate, thread_id=message.thread_id, at=message.at, data=data)


def _note_key(key: str) -> str:
    return f"removed:{key}"


def _in_each(checkpointers: Iterable[Checkpointer], delete: Callable[[Checkpointer], bool]) -> bool:
    """Tries them all, even if one fails."""
    found, failure = False, None
    for checkpointer in checkpointers:
        try:
            found |= delete(checkpointer)
        except Exception as error:  # noqa: BLE001 - a checkpointer can raise anything
            failure = error
    if failure:
        raise StoreError(f"It is out of the memory, but a checkpointer failed ({failure}); try again.") from failure
    return found
