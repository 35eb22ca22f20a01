"""What is kept of a turn's report, so that it can be shown again.

It holds ids and none of anyone's words. They are looked up when it is shown, so what was forgotten since is not there.
"""

from collections.abc import Mapping
from typing import Any

from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.nodes.model.deadline import StoppedError
from threadkeep.nodes.model.failures import in_plain_words
from threadkeep.nodes.report import Entry, Report

_REASONS = {"period": "time", "keywords": "words", "overview": "overview", "same subject": "subject"}
"""For each signal that explains a match by itself, the reason that it stands for. The first that is present counts."""


def trace_of(report: Report, failure: BaseException | None = None) -> dict[str, Any]:
    """`failure` is what kept the model from replying."""
    trace = {
        "recalled": [_reference(entry) for entry in report["recalled"]],
        "repeated": [entry["id"] for entry in report["repeated"]],
        "forgotten": len(report["forgotten"]),
        "stopped": isinstance(failure, StoppedError),
        "failure": _sentence(failure),
    }
    return {name: value for name, value in trace.items() if value}


def reason_for(signals: Mapping[str, float]) -> str:
    """The plainest reason why a search found something."""
    if not signals:
        return "time"
    return next((reason for signal, reason in _REASONS.items() if signals.get(signal, 0) > 0), "meaning")


def _reference(entry: Entry) -> list[str]:
    """Its type, its key, why it was recalled and, if it is a space's, that space."""
    key = message_key(entry["thread_id"], entry["id"]) if entry["type"] == "message" else entry["id"]
    why = reason_for(entry["signals"]) if entry["why"] == "relevant" and "signals" in entry else entry["why"]
    return [entry["type"], key, why, *filter(None, [entry.get("space")])]


def _sentence(failure: BaseException | None) -> str | None:
    if failure is None or isinstance(failure, StoppedError):
        return None
    return in_plain_words(failure).partition(": ")[0]  # after a colon, an error may quote the model
