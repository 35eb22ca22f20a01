"""Keep what was forgotten, deleted or erased out of a thread's messages.

The store is the record of what was removed. So removal holds in every thread, also in those that
Threadkeep cannot rewrite: another graph's, or one on a server that the remover never touched.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import BLANK, Message, Note
from threadkeep.memory_store.removal.blanking import blank
from threadkeep.memory_store.removal.deleting import fates
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.nodes.marks import mark_of

MEMORY_TOOLS = ("search_memory", "remember", "forget", "remember_in_space")


@dataclass(frozen=True)
class StoredThread:
    """What the store knows of a thread's recent messages, by message id."""

    messages: Mapping[str | None, Message] = field(default_factory=dict)
    blanked: Mapping[str | None, str] = field(default_factory=dict)
    """What is left of those that had something forgotten."""
    deleted: frozenset[str | None] = frozenset()
    """Those that were deleted: one by one, with their thread, or with their user."""
    abandoned: Mapping[str | None, Note] = field(default_factory=dict)
    """The notes on those that left the store when the thread took another branch."""

    def stands_before(self, message: AnyMessage, position: int) -> bool:
        return message.id in self.messages and self.messages[message.id].position < position


def look_up(
    records: UserRecords, thread_id: str, thread: Sequence[AnyMessage], recent: Sequence[AnyMessage]
) -> StoredThread:
    records = records.whole  # in a thread that agents share, another's message must not be taken for a deleted one
    keys = {m.id: message_key(thread_id, m.id) for m in recent if m.id and m.type in ("human", "ai")}
    answered = {m.id: key for m in recent if (key := mark_of(m).get("answers"))}
    wanted = [*keys.values(), *answered.values()]
    found = records.get(Message, wanted)
    fate = fates(records, [key for key in wanted if key not in found])
    notes = {message_id: fate[key] for message_id, key in keys.items() if key in fate}
    deleted: set[str | None] = {message_id for message_id, note in notes.items() if note.topic == "deleted"}
    # If a reply's message is missing from the store and left no note, its thread or user was deleted. Everything up to
    # that reply then counts as deleted.
    if orphans := [reply_id for reply_id, key in answered.items() if key not in found and key not in fate]:
        ids = [message.id for message in thread]
        deleted.update(ids[: ids.index(orphans[-1]) + 1])
    stored: dict[str | None, Message] = {message_id: found[key] for message_id, key in keys.items() if key in found}
    return StoredThread(
        messages=stored,
        blanked={message_id: message.text for message_id, message in stored.items() if message.blanked},
        deleted=frozenset(deleted),
        abandoned={message_id: note for message_id, note in notes.items() if note.topic == "abandoned"},
    )


def with_older_blanked(stored: StoredThread, records: UserRecords, thread_id: str) -> StoredThread:
    """Adds what was blanked before the window, for a thread that keeps its whole transcript."""
    older = {message.id: message.text for message in records.whole.all(Message, thread_id=thread_id, tags="blanked")}
    return replace(stored, blanked={**older, **stored.blanked})  # type: ignore[dict-item]


def with_unstored_blanked(
    stored: StoredThread, thread: Sequence[AnyMessage], statements: Sequence[str]
) -> StoredThread:
    """Incognito messages and a host's own are not in the store, so they are blanked while the words are at hand."""
    texts = {m.id: text_of(m) for m in thread if m.id not in stored.messages and m.type in ("human", "ai")}
    blanked = {id: new for id, text in texts.items() if (new := blank(text, statements, [])) != text}
    return replace(stored, blanked={**stored.blanked, **blanked})


def without_removed(messages: Sequence[AnyMessage], stored: StoredThread) -> list[AnyMessage]:
    """Tool calls and results have no stored copy to compare, so all up to the last thing forgotten are emptied."""
    turns: list[list[AnyMessage]] = []
    for message in messages:
        if isinstance(message, HumanMessage) or not turns:
            turns.append([])
        if message.id not in stored.deleted:
            turns[-1].append(message)
    # A reply that confirmed forgetting and has no stored copy, as in an incognito run, cannot be blanked in part.
    confirmations = [m for m in messages if mark_of(m).get("forgot") and not getattr(m, "tool_calls", None)]
    blanked = {**{m.id: BLANK for m in confirmations}, **stored.blanked}
    last_blanked = max((i for i, turn in enumerate(turns) if any(m.id in blanked for m in turn)), default=-1)
    current: list[AnyMessage] = []
    for index, turn in enumerate(turns):
        is_over = turn is not turns[-1]
        empty_tools = is_over and index <= last_blanked
        current += [_as_it_stands(m, blanked.get(m.id), empty_tools=empty_tools, is_over=is_over) for m in turn]
    return current


def _as_it_stands(message: AnyMessage, blanked: str | None, *, empty_tools: bool, is_over: bool) -> AnyMessage:
    update: dict[str, Any] = {}
    if isinstance(message, AIMessage) and message.tool_calls and empty_tools:
        update = {"content": "", "tool_calls": [{**call, "args": {}} for call in message.tool_calls]}
    elif isinstance(message, ToolMessage) and empty_tools:
        update = {"content": BLANK, "artifact": None}
    elif isinstance(message, ToolMessage) and is_over and message.name in MEMORY_TOOLS:
        update = {"content": "[not kept]", "artifact": None}
    if blanked is not None:
        update["content"] = blanked
    if all(getattr(message, name) == value for name, value in update.items()):
        return message
    return message.model_copy(update=update | {"additional_kwargs": {}})
