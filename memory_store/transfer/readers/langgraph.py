"""A LangGraph thread or its state, as the SDK's `threads.get`, `get_state` and `get_history` return them."""

from collections.abc import Mapping, Sequence
from typing import Any

from threadkeep.memory_store.transfer.owners import owner_of
from threadkeep.memory_store.transfer.readers import chats
from threadkeep.memory_store.transfer.rows import AnyRow, Chat, inside, translated

_THREAD_ID_PATHS = (
    ("thread_id",),
    ("checkpoint", "thread_id"),
    ("config", "configurable", "thread_id"),
    ("metadata", "thread_id"),
)


def read(row: AnyRow) -> Chat | None:
    messages = inside(row, "values", "messages")
    if messages is None and not ("values" in row and not row["values"] and _thread_id(row)):
        return None
    owner = owner_of(row) or inside(row, "config", "configurable", "user_id") or inside(row, "values", "user_id")
    about = {"id": _thread_id(row), "at": row.get("created_at"), "user_id": owner}
    return Chat(translated(row, about), chats.messages_in(messages or [], row))


def newest_states(values: Sequence[Any]) -> list[Any]:
    """Of a thread's history only the newest state: the others hold messages that were since edited or dropped."""
    newest: dict[str, AnyRow] = {}
    for state in filter(_is_dated_state, values):
        known = newest.setdefault(_thread_id(state), state)
        if state["created_at"] > known["created_at"]:
            newest[_thread_id(state)] = state
    return [value for value in values if not _is_dated_state(value) or newest[_thread_id(value)] is value]


def _is_dated_state(value: Any) -> bool:
    is_state = isinstance(value, Mapping) and "values" in value and "next" in value
    return is_state and isinstance(_thread_id(value), str) and isinstance(value.get("created_at"), str)


def _thread_id(row: AnyRow) -> Any:
    return next(filter(None, (inside(row, *path) for path in _THREAD_ID_PATHS)), None)
