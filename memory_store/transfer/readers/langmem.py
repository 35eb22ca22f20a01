"""LangMem's memories: items of a LangGraph store, each with a `namespace`, a `key` and a `value`."""

from collections.abc import Mapping
from typing import Any

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer import columns
from threadkeep.memory_store.transfer.rows import AnyRow, as_text, reading, translated

_TEXT_KEYS = ("content", "memory", "text", "fact", "data")
_TRIPLE = ("subject", "predicate", "object")


def read(row: AnyRow, user_id: str) -> AnyRow | None:
    """The item as a row of facts. Which label of a namespace is the user is up to the app, so any may be."""
    if not isinstance(row.get("namespace"), list | tuple) or "value" not in row:
        return None
    with reading(row):
        labels = [as_text(label) for label in row["namespace"]]
        text, rest = _text_and_rest(row["value"])
    times = {name: row[name] for name in columns.TIME if name in row}
    metadata = {**rest, "namespace": labels, "key": row.get("key")}
    owner = user_id if user_id in labels else "/".join(labels)
    return translated(row, {"fact": text, "user_id": owner, "metadata": metadata, **times})


def _text_and_rest(value: Any) -> tuple[Any, dict[str, Any]]:
    """The memory manager wraps a memory as `{"kind": ..., "content": {...}}`; the memory tool leaves out the kind."""
    if not isinstance(value, Mapping):
        return value, {}
    if all(isinstance(value.get(name), str) for name in _TRIPLE):
        return " ".join(value[name] for name in _TRIPLE), dict(value)
    for key in _TEXT_KEYS:
        if key in value:
            text, rest = _text_and_rest(value[key])
            return text, {name: other for name, other in value.items() if name != key} | rest
    if value:
        advice = "give each item a sentence under `content`"
        raise InvalidInputError(f"The item has a schema of its own, with {shown(list(value))}; {advice}")
    return None, {}
