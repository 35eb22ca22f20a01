"""ShareGPT: for each conversation, a list of turns with `from` and `value` under `conversations`."""

from threadkeep.memory_store.transfer.readers import chats
from threadkeep.memory_store.transfer.rows import AnyRow, Chat


def read(row: AnyRow) -> Chat | None:
    """Other files have a list of whole conversations under the same name."""
    turns = row.get("conversations", row.get("conversation"))
    chat = chats.read_list(turns) if isinstance(turns, list) else None
    return chat and Chat(row, chat.messages)
