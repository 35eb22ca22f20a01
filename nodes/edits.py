"""Bring the store into line with a thread whose past has changed: by an edit, a regenerated reply or time travel."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from langchain_core.messages import AnyMessage

from threadkeep.memory_store.messages import append, is_edit, messages_between, to_records
from threadkeep.memory_store.records import BLANK, Message, Note
from threadkeep.memory_store.removal.deleting import remove
from threadkeep.nodes.marks import mark_of
from threadkeep.nodes.prompt.removed import StoredThread, look_up
from threadkeep.nodes.run import Run
from threadkeep.nodes.tool_calls.remarks import BETWEEN_REMARKS


class Branches(Protocol):
    """What a checkpointer knows of a thread's past."""

    def left_behind(self, message_ids: Collection[str], *, shares_a_message: bool) -> Collection[str]:
        """Of these messages, which the thread lacks, those that are on a branch that it has left."""

    def leading_to(self, message_id: str) -> list[AnyMessage]:
        """The whole branch that ends with this message's turn, with what has since been trimmed from it."""


def follow(run: Run, recent: Sequence[AnyMessage], stored: StoredThread, branches: Branches | None) -> None:
    if branches and (returned := [message.id for message in recent if message.id and message.id in stored.abandoned]):
        recent = list({message.id: message for message in [*branches.leading_to(returned[-1]), *recent]}.values())
        stored = look_up(run.records, run.thread_id, recent, recent)
    remove(run.records, _left_behind(run, recent, stored, branches), "abandoned")
    changed, ours = [], {message.id for message in recent if mark_of(message)}
    for message in to_records(recent, run.thread_id, run.request.now, extract=True):
        old = stored.messages.get(message.id)
        if old and old.text != message.text and _is_edited(old, run.records.masked(message.text), message.id in ours):
            changed.append(message)
        elif note := stored.abandoned.get(message.id):
            changed.append(_as_it_was(message, note))
    if changed:
        append(run.records, changed, even_unindexed=True)


def _is_edited(old: Message, text: str, is_our_reply: bool) -> bool:
    """A reply of ours is stored with the remarks that came before it, so the thread may have only its end."""
    if is_our_reply and (old.blanked or old.text.endswith(BETWEEN_REMARKS + text)):
        return False
    return is_edit(old, text)


def _as_it_was(message: Message, note: Note) -> Message:
    """The checkpoint has a message as it was first said. If part of it was forgotten since, none of it comes back."""
    message = replace(message, at=note.at)
    return replace(message, text=BLANK, blanked=True, extraction="skipped") if note.data.get("blanked") else message


def _left_behind(
    run: Run, recent: Sequence[AnyMessage], stored: StoredThread, branches: Branches | None
) -> list[Message]:
    """The stored messages that come after the last one that the thread has, if it has abandoned their branch.

    Being missing is not enough: the app may have added them, or the thread may have been trimmed or lost.
    """
    last_shared = next((stored.messages[m.id] for m in reversed(recent) if m.id in stored.messages), None)
    if not last_shared and not branches:
        return []
    start = last_shared.position + 1 if last_shared else 0
    later = messages_between(run.records, run.thread_id, start, run.records.next_position(run.thread_id))
    later = [message for message in later if message.id not in stored.messages]
    is_asked_again = last_shared and last_shared.role == "user" and last_shared.id == recent[-1].id
    if is_asked_again and [message.role for message in later] == ["assistant"]:
        return later  # the reply that is about to be made again
    if not later or not branches:
        return []
    left = branches.left_behind([m.id for m in later], shares_a_message=bool(last_shared or stored.abandoned))
    return [message for message in later if message.id in left]
