"""Deleting one message from the server's own copies of it: the thread's checkpoints, and its runs."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import convert_to_messages
from starlette.types import Scope

from threadkeep.graph.history import remove_messages
from threadkeep.graph.savers import Saver
from threadkeep.graph.thread_lock import ThreadLock
from threadkeep.graph.threads import latest
from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.server.backends import backend
from threadkeep.server.threads import belongs_to, own_api, wait_for_runs


@dataclass
class DeletedMessage:
    """What tells a message apart in a stored run. Most clients send messages without ids, so its id is not enough."""

    id: str
    texts: set[str] = field(default_factory=set)
    """Its words, in each version that is stored."""
    other_texts: set[str] = field(default_factory=set)
    """The words of the thread's other messages."""
    run_id: str | None = None
    """The run that brought it into the thread."""

    def removed_from(self, values: Any, run_id: str | None) -> Any:
        """A run's input or output, or a thread's values, without this message."""
        if not isinstance(values, Mapping) or "messages" not in values:
            return values
        given = values["messages"] if isinstance(values["messages"], list) else [values["messages"]]
        others = [message for message in given if not self._matches(message, run_id)]
        return values if len(others) == len(given) else {**values, "messages": others}

    def _matches(self, message: Any, run_id: str | None) -> bool:
        if message_id := message.get("id") if isinstance(message, Mapping) else getattr(message, "id", None):
            return message_id == self.id
        try:
            text = clean(convert_to_messages([message])[0].text)
        except (ValueError, TypeError, NotImplementedError):  # the input of a run that was refused
            return False
        if run_id == self.run_id:  # if it asked to forget, it was blanked before it was saved, and `texts` lacks it
            return text in self.texts or text not in self.other_texts
        return text in self.texts and text not in self.other_texts


async def delete_server_message(scope: Scope, memory: LongTermMemory, thread_id: str, message_id: str) -> bool:
    """Delete a message from the user's thread on the server, and say whether there was one."""
    if (saver := backend().checkpointer()) is None:
        return False  # the thread drops it on its next turn
    async with own_api(scope) as api:
        if not await belongs_to(api, scope, memory.user_id, thread_id):
            return False
        await wait_for_runs(api, thread_id)
    message = await asyncio.to_thread(_look_up, saver, memory, thread_id, message_id)
    if not message.texts:
        return False
    await backend().edit_runs(thread_id, message.removed_from)
    # Last, as a second try after a failure needs the checkpoints to find the message in the runs.
    await asyncio.to_thread(_remove_from_checkpoints, saver, thread_id, message_id)
    return True


def _remove_from_checkpoints(saver: Saver, thread_id: str, message_id: str) -> None:
    lock = ThreadLock(saver, thread_id)  # a turn that began just now must not see the thread half rewritten
    lock.take()
    try:
        remove_messages(saver, thread_id, [message_id])
    finally:
        lock.release()


def _look_up(saver: Saver, memory: LongTermMemory, thread_id: str, message_id: str) -> DeletedMessage:
    deleted = DeletedMessage(message_id, {said.text for said in memory.messages(thread_id) if said.id == message_id})
    for saved in saver.list(latest(thread_id)):  # newest first
        for message in saved.checkpoint["channel_values"].get("messages", []):
            if message.id == message_id:
                deleted.texts.add(str(message.text))
                deleted.run_id = str(saved.metadata.get("run_id"))
            else:
                deleted.other_texts.add(str(message.text))
    return deleted
