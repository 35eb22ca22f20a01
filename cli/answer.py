"""What one turn gives back, whether it ran in this process or on a server."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Answer:
    thread_id: str
    reply: str | None
    memory_report: dict[str, Any] | None
    approval: dict[str, Any] | None
    """Set if the turn has paused for a risky tool call."""
