"""The names under which files keep what a row says, who said it, when, and in which thread."""

from collections.abc import Sequence

from threadkeep.memory_store.records import Role
from threadkeep.memory_store.transfer.rows import AnyRow, spellings

FACT_ONLY = ("fact", "facts", "memory")
"""A row with one of these is a fact, whoever said it."""
FACT_TEXT = (*FACT_ONLY, "text", "content")
MESSAGE_TEXT = ("content", "text", "message", "body", "value", "parts")

OWNER = spellings("user_id")
USER_NAME = spellings("user", "user_name")
THREAD = spellings("thread_id", "conversation_id", "session_id", "chat_id")
TIME = spellings("at", "updated_at", "created_at", "timestamp", "date", "time", "create_time", "sent_at")

ALWAYS_SPEAKER = ("role", "sender", "speaker")
OFTEN_SPEAKER = ("author", "from")
SOMETIMES_SPEAKER = ("type", "who", "user", "name", "actor", *spellings("message_type", "sender_type"))
SPEAKER = ALWAYS_SPEAKER + OFTEN_SPEAKER + SOMETIMES_SPEAKER

ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "agent", "model"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "claude", "gemini", "bard", "bing"), "assistant"),
}
NOT_MEMORY = ("system", "developer", "tool", "function", "function_call", "observation")


def label(value: object) -> str:
    """A speaker as `ROLES` spells it."""
    return value.strip().lower() if isinstance(value, str) else ""


def may_be_message(row: AnyRow) -> bool:
    return not any(name in row for name in FACT_ONLY)


def speaker_column(rows: Sequence[AnyRow]) -> str | None:
    """The column that says who spoke, if these rows are a conversation and not a list of facts."""
    rows = [row for row in rows if may_be_message(row)]
    for name in SPEAKER:
        speakers = {label(row[name]) for row in rows if name in row}
        if name in ALWAYS_SPEAKER:
            is_conversation = bool(speakers)
        elif name in OFTEN_SPEAKER:  # a list of facts may well name its one author
            is_conversation = len(speakers - {""}) > 1 or not speakers.isdisjoint(ROLES)
        else:
            is_conversation = not speakers.isdisjoint(("human", "assistant", "ai", "bot"))
        if is_conversation:
            return name
    return None
