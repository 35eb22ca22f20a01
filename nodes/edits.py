"""Bring the store into line with a thread whose past has changed: by an edit, a regenerated reply or time travel."""

from collections.abc import Callable, Collection, Sequence

from langchain_core.messages import AnyMessage

from threadkeep.memory_store.messages import append, is_edit, messages_between, to_records
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.removal.deleting import remove
from threadkeep.nodes.prompt.removed import StoredThread
from threadkeep.nodes.run import Run

OnOtherBranches = Callable[[Collection[str], bool], Collection[str]]
"""Of these message ids, which the thread lacks, those that it once held on a branch that it has left.

The flag says whether the thread still shares any message with the store.
"""


def follow(
    run: Run, recent: Sequence[AnyMessage], stored: StoredThread, on_other_branches: OnOtherBranches | None
) -> None:
    remove(run.records, _left_behind(run, recent, stored, on_other_branches), "abandoned")
    changed = []
    for message in to_records(recent, run.thread_id, run.request.now, extract=True):
        old = stored.messages.get(message.id)
        was_edited = old and old.text != message.text and is_edit(old, run.records.masked(message.text))
        if was_edited or message.id in stored.abandoned:
            changed.append(message)
    if changed:
        append(run.records, changed, even_unindexed=True)


def _left_behind(
    run: Run, recent: Sequence[AnyMessage], stored: StoredThread, on_other_branches: OnOtherBranches | None
) -> list[Message]:
    """The stored messages that come after the last one that the thread has, if the thread has turned away from them.

    That they are missing proves nothing: the app may have added them, or the thread may have been trimmed or lost.
    """
    last_shared = next((stored.messages[m.id] for m in reversed(recent) if m.id in stored.messages), None)
    if not last_shared and not on_other_branches:
        return []
    start = last_shared.position + 1 if last_shared else 0
    later = messages_between(run.records, run.thread_id, start, run.records.next_position(run.thread_id))
    later = [message for message in later if message.id not in stored.messages]
    is_asked_again = last_shared and last_shared.role == "user" and last_shared.id == recent[-1].id
    if is_asked_again and [message.role for message in later] == ["assistant"]:
        return later  # the reply that is about to be made again
    if not later or not on_other_branches:
        return []
    left = on_other_branches([message.id for message in later], last_shared is not None)
    return [message for message in later if message.id in left]
