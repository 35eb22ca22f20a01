"""The mark that Threadkeep leaves on the replies and tool results that it adds to a thread.

Inside someone else's graph Threadkeep may keep no state. The marks then tell a later turn whose thread it is, and which
stored message each reply answers.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AnyMessage

from threadkeep.memory_store.qdrant.payloads import derived_id

MARK = "threadkeep"
"""The mark's key in a message's `response_metadata`."""
UNNAMED = "unnamed-"
"""How the id of a thread begins if the caller gave it none."""


def mark_of(message: AnyMessage) -> Mapping[str, Any]:
    return message.response_metadata.get(MARK) or {}


def user_tag(user_id: str) -> str:
    """A hash that stands for the user in places that erasure may not reach."""
    return derived_id(user_id)[:18]
