"""ChatGPT's conversations.json: for each conversation, a tree of messages under `mapping`."""

import re
from collections.abc import Mapping
from typing import Any

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer import columns
from threadkeep.memory_store.transfer.readers.branches import branch_to
from threadkeep.memory_store.transfer.rows import AnyRow, Chat, as_text, first_filled, inside, reading, translated

_CITATION = re.compile("\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")
_CUSTOM_INSTRUCTIONS = "user_editable_context"


def read(row: AnyRow) -> Chat | None:
    nodes = row.get("mapping")
    if not isinstance(nodes, Mapping) or any(name in row for name in columns.FACT_TEXT):
        return None
    with reading(row):
        if not all(isinstance(node, Mapping) and ("message" in node or "children" in node) for node in nodes.values()):
            raise InvalidInputError("`mapping` is not a tree of messages, as ChatGPT writes it")
        parents = {node_id: as_text(node.get("parent")) for node_id, node in nodes.items()}
        branch = branch_to(as_text(row.get("current_node")) or _only_leaf(parents), parents) if nodes else []
    messages = [message for node_id in branch if (message := _message(node_id, nodes[node_id].get("message")))]
    about = {"id": first_filled(row, ("conversation_id", "id")), "at": row.get("create_time") or None}
    return Chat(translated(row, about), messages)


def _only_leaf(parents: Mapping[str, str]) -> str:
    leaves = parents.keys() - parents.values()
    if len(leaves) != 1:
        raise InvalidInputError("The conversation has branches, and no `current_node` to say which one stands")
    return leaves.pop()


def _message(node_id: str, message: Any) -> AnyRow | None:
    if message is None or _is_hidden(message):
        return None
    with reading(message):
        role, content = inside(message, "author", "role"), inside(message, "content")
        kind = inside(content, "content_type")
        if kind in ("text", "multimodal_text", None) and isinstance(parts := inside(content, "parts"), list):
            blocks = [_CITATION.sub("", part) if isinstance(part, str) else part for part in parts if part]
        elif kind == "code":
            blocks = [content.get("text") or ""]
        elif kind == _CUSTOM_INSTRUCTIONS or role in ("assistant", *columns.NOT_MEMORY):  # thoughts, search results
            return None
        else:
            raise InvalidInputError(f"A message has content of the unknown type {shown(kind)}")
    at = message.get("create_time") or None
    return translated(message, {"id": message.get("id") or node_id, "role": role, "content": blocks, "at": at})


def _is_hidden(message: Any) -> bool:
    """What ChatGPT does not show either: its context, its reasoning and what it sends to tools."""
    return bool(
        inside(message, "metadata", "is_visually_hidden_from_conversation")
        or inside(message, "recipient") not in (None, "all")
        or inside(message, "channel") == "analysis"
    )
