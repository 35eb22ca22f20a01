"""Pause for a person's word on a document. The request has the shape of a tool approval, so the same clients do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from langgraph.types import interrupt

from threadkeep.memory_store.checks import clean
from threadkeep.nodes.tool_calls.approval import is_for_another, read_rulings

_NO = ("", "no", "n", "reject", "rejected", "stop", "cancel")


@dataclass(frozen=True)
class Verdict:
    word: Literal["approved", "edited", "sent_back", "rejected"]
    text: str = ""
    """The new document if it was edited, and the reason if it was sent back."""


def ask(phase: str, path: str, text: str, key: str) -> Verdict:
    action = {"name": phase, "args": {"path": path}, "description": text, "idempotency_key": key}
    request = {
        "id": key,
        "action_requests": [action | {"risk": "write" if phase == "plan" else "read"}],
        "review_configs": [{"action_name": phase, "allowed_decisions": ["approve", "edit", "reject"]}],
    }
    while True:
        answer = interrupt(request)
        if not is_for_another(answer, request) and (verdict := _verdict(answer)):
            return verdict


def _verdict(answer: Any) -> Verdict | None:
    """None for an edit that has no text, which must not pass for approval of the old one."""
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else answer
    decision = decisions[0] if isinstance(decisions, list) and len(decisions) == 1 else answer
    if isinstance(decision, Mapping) and decision.get("type") == "edit":
        text = decision.get("text")
        return Verdict("edited", clean(text)) if isinstance(text, str) else None
    [ruling] = read_rulings([decision], 1)
    if ruling.event == "approved":
        return Verdict("approved")
    return Verdict("rejected") if ruling.reason.strip().lower() in _NO else Verdict("sent_back", clean(ruling.reason))
