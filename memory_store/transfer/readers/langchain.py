"""A LangChain message, in each of the ways that it is saved."""

from collections.abc import Mapping
from typing import Any

from threadkeep.memory_store.transfer import columns
from threadkeep.memory_store.transfer.rows import AnyRow, inside, translated


def read_message(item: Any) -> AnyRow | None:
    """The message with a `role` and `content`, or None if it is not LangChain's."""
    match item:
        case {"lc": 1, "id": [*_, str(class_name)], "kwargs": Mapping() as fields}:  # dumpd, and LangChain.js
            return _message(item, class_name, fields)
        case {"type": str(kind), "data": {"content": _} as fields}:  # messages_to_dict
            return _message(item, kind, fields)
        case {"type": str(kind), "content": _, "additional_kwargs": _}:  # model_dump
            return _message(item, kind, item)
        case [str(role), content] if role in (*columns.ROLES, "system"):  # ("user", "Hello")
            return {"role": role, "content": content}
    return None


def _message(source: AnyRow, kind: str, fields: AnyRow) -> AnyRow:
    """`kind` is a type such as "ai" or a class such as "AIMessageChunk"."""
    role = fields.get("role") or kind.removesuffix("Chunk").removesuffix("Message")
    calls = fields.get("tool_calls") or inside(fields, "additional_kwargs", "tool_calls")
    return translated(source, {**source, "id": None, **fields, "role": role, "tool_calls": calls})
