"""Claude's conversations.json: for each conversation, a list of `chat_messages`."""

from threadkeep.memory_store.transfer.readers.branches import branch_to
from threadkeep.memory_store.transfer.rows import AnyRow, Chat, as_text, inside, objects_in, reading, translated


def read(row: AnyRow) -> Chat | None:
    if "chat_messages" not in row:
        return None
    with reading(row):
        messages = _current_branch(objects_in(row, "chat_messages"), as_text(row.get("current_leaf_message_uuid")))
    about = {"id": row.get("uuid"), "at": row.get("created_at"), "user_id": inside(row, "account", "uuid")}
    return Chat(translated(row, about), [_message(message) for message in messages])


def _current_branch(messages: list[AnyRow], leaf: str) -> list[AnyRow]:
    """Older exports link no message to its parent. Where none is named as current, the last one is."""
    by_id = {as_text(message.get("uuid")): message for message in messages if message.get("uuid")}
    parents = {uuid: as_text(message.get("parent_message_uuid")) for uuid, message in by_id.items()}
    if not any(parent in parents for parent in parents.values()):
        return messages
    return [by_id[uuid] for uuid in branch_to(leaf or list(by_id)[-1], parents)]


def _message(row: AnyRow) -> AnyRow:
    """`text` runs the answer together with reasoning and tool calls, so the blocks under `content` come first."""
    cells = {"id": row.get("uuid"), "role": row.get("sender"), "at": row.get("created_at")}
    if "content" in row or "text" in row:
        cells["content"] = row.get("content") or row.get("text")
    return translated(row, cells)
