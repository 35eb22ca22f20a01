"""The part of a thread that the model may see: recent, whole, and with nothing that was forgotten or erased.

The store is the record of what was removed. So removal holds in every thread, also in those that
Threadkeep cannot rewrite: another graph's, or one on a server that the remover never touched.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.removal.blanking import BLANK, blank
from threadkeep.memory_store.short_term import ShortTermMemory, in_groups, last_user_message
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.nodes.prompt.tokens import CountTokens, count_messages

MARK = "threadkeep"
"""In a reply's `response_metadata`: whose turn it was, and the key of the stored message that it answers."""
MEMORY_TOOLS = ("search_memory", "remember", "forget")


@dataclass(frozen=True)
class Copies:
    """What the store knows of a thread's recent messages."""

    stored: Mapping[str | None, Message] = field(default_factory=dict)
    """By message id."""
    blanked: Mapping[str | None, str] = field(default_factory=dict)
    """By message id, what is left of those that had something forgotten."""
    erased: frozenset[str | None] = frozenset()
    """The ids of messages from before their user was erased."""


def look_up(thread: Sequence[AnyMessage], records: UserRecords, thread_id: str, size: int) -> Copies:
    recent = recent_messages(thread, size)
    keys = {message.id: message_key(thread_id, message.id) for message in recent if message.id}
    found = records.get(Message, [*keys.values(), *filter(None, (mark_of(m).get("answers") for m in recent))])
    # A reply to a message that the store no longer has: the user was erased, and all up to here with them.
    orphans = [m.id for m in recent if (key := mark_of(m).get("answers")) and key not in found]
    ids = [message.id for message in thread]
    erased = ids[: ids.index(orphans[-1]) + 1] if orphans else []
    stored: dict[str | None, Message] = {id: found[key] for id, key in keys.items() if key in found}
    return Copies(stored, {id: copy.text for id, copy in stored.items() if copy.blanked}, frozenset(erased))


def blanked_in(records: UserRecords, thread_id: str) -> dict[str | None, str]:
    return {message.id: message.text for message in records.all(Message, thread_id=thread_id, tags="blanked")}


def with_unstored_blanked(copies: Copies, thread: Sequence[AnyMessage], statements: Sequence[str]) -> Copies:
    """Incognito messages and a host's own are not in the store, so they are blanked while the words are at hand."""
    texts = {m.id: str(m.text) for m in thread if m.id not in copies.stored and m.type in ("human", "ai")}
    blanked = {id: new for id, text in texts.items() if (new := blank(text, statements, [])) != text}
    return replace(copies, blanked={**copies.blanked, **blanked})


def without_removed(messages: Sequence[AnyMessage], copies: Copies) -> list[AnyMessage]:
    """Tool calls and results have no stored copy, so all up to the last thing forgotten are blanked whole."""
    turns: list[list[AnyMessage]] = []
    for message in messages:
        if isinstance(message, HumanMessage) or not turns:
            turns.append([])
        if message.id not in copies.erased:
            turns[-1].append(message)
    # A reply that confirmed forgetting and has no stored copy, as in an incognito run, cannot be blanked in part.
    blanked = {m.id: BLANK for m in messages if mark_of(m).get("forgot") and not getattr(m, "tool_calls", None)} | dict(
        copies.blanked
    )
    last_touched = max((i for i, turn in enumerate(turns) if any(m.id in blanked for m in turn)), default=-1)
    current: list[AnyMessage] = []
    for index, turn in enumerate(turns):
        is_over = turn is not turns[-1]
        current += [_current(m, blanked.get(m.id), is_over and index <= last_touched, is_over) for m in turn]
    return current


def recent_messages(thread: Sequence[AnyMessage], size: int) -> list[AnyMessage]:
    memory = ShortTermMemory(size)
    memory.extend(message for message in thread if not isinstance(message, SystemMessage))
    return memory.get_context()


def within(messages: Sequence[AnyMessage], budget: int, count: CountTokens) -> list[AnyMessage]:
    """Less the old messages that could not fit even in an otherwise empty prompt. Tool output can always be cut."""
    question = last_user_message(messages)
    kept: list[AnyMessage] = []
    in_this_turn = question is not None
    for group in reversed(in_groups(messages)):
        budget -= count_messages([message for message in group if not isinstance(message, ToolMessage)], count)
        if budget < 0 and not in_this_turn:
            break
        kept = group + kept
        in_this_turn = in_this_turn and group[0] is not question
    return kept


def sendable(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """What every provider will accept. Some refuse a history that opens with the assistant."""
    question = last_user_message(messages)
    whole = [cleaned(m) for group in in_groups(messages) if group[0] is question or _is_whole(group) for m in group]
    first_question = next((i for i, message in enumerate(whole) if isinstance(message, HumanMessage)), 0)
    opens_with_our_reply = first_question and mark_of(whole[first_question - 1])
    return whole[first_question:] if opens_with_our_reply else whole


def cleaned(message: AnyMessage) -> AnyMessage:
    content = _cleaned(message.content)
    return message if content == message.content else message.model_copy(update={"content": content})


def mark_of(message: AnyMessage) -> Mapping[str, Any]:
    return message.response_metadata.get(MARK) or {}


def _current(message: AnyMessage, blanked: str | None, touched: bool, is_over: bool) -> AnyMessage:
    update: dict[str, Any] = {}
    if blanked is not None:
        update["content"] = blanked
    elif isinstance(message, ToolMessage) and (touched or (is_over and message.name in MEMORY_TOOLS)):
        update = {"content": BLANK if touched else "[not kept]", "artifact": None}
    elif isinstance(message, AIMessage) and message.tool_calls and touched:
        update["content"] = ""
    if isinstance(message, AIMessage) and message.tool_calls and touched:
        update["tool_calls"] = [{**call, "args": {}} for call in message.tool_calls]
    if all(getattr(message, name) == value for name, value in update.items()):
        return message
    return message.model_copy(update=update | {"additional_kwargs": {}})


def _is_whole(group: Sequence[AnyMessage]) -> bool:
    """Not empty, not a call that was never answered, not a result whose call is gone."""
    first = group[0]
    calls = [call["id"] for call in [*getattr(first, "tool_calls", []), *getattr(first, "invalid_tool_calls", [])]]
    results = [message.tool_call_id for message in group if isinstance(message, ToolMessage)]
    has_content = first.content.strip() if isinstance(first.content, str) else first.content
    return sorted(map(str, calls)) == sorted(results) and bool(calls or has_content)


def _cleaned(content: Any) -> Any:
    if isinstance(content, list):
        return [_cleaned(part) for part in content]
    if isinstance(content, dict):
        return {key: _cleaned(value) for key, value in content.items()}
    return clean(content) if isinstance(content, str) else content
