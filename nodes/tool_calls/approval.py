"""Pause for a person's word on risky calls. Request and answer have the shapes of LangChain's own approval step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.types import interrupt

from threadkeep.memory_store.audit import CallLog
from threadkeep.nodes.limits import Limits
from threadkeep.nodes.model.deadline import Deadline
from threadkeep.nodes.tool_calls.plan import Call

_YES = ("approve", "approved", "accept", "yes", "y")


@dataclass(frozen=True)
class Verdict:
    event: str
    """One of approved, rejected and expired."""
    reason: str = ""


def seek_approval(calls: Sequence[tuple[Call, CallLog]], now: datetime, limits: Limits) -> dict[str, Verdict]:
    """Raises LangGraph's interrupt the first time. On the resume, returns a verdict for each call's id."""
    if not calls:
        return {}
    wait = timedelta(seconds=limits.approval_timeout)
    was_asked = calls[0][1].find("asked")  # if an answer comes without that, the user has been erased since
    asked = [log.record("asked", run_clock=now.isoformat()) for _, log in calls][0]  # noqa: RUF015 - logs them all
    answer = interrupt(
        {
            "action_requests": [_request(call, log, limits) for call, log in calls],
            "review_configs": [
                {"action_name": call.name, "allowed_decisions": ["approve", "reject"]} for call, _ in calls
            ],
            "expires_at": (asked.at + wait).isoformat(),
        }
    )
    # Either clock can expire it: a run's own may be set for a replay, but cannot turn time back.
    is_late = datetime.now(UTC) > asked.at + wait or now > datetime.fromisoformat(asked.data["run_clock"]) + wait
    verdicts = [Verdict("expired")] * len(calls) if is_late or not was_asked else read_verdicts(answer, len(calls))
    for (_, log), verdict in zip(calls, verdicts, strict=True):
        log.record(verdict.event, verdict.reason)
    return {call.id: verdict for (call, _), verdict in zip(calls, verdicts, strict=True)}


def read_verdicts(answer: Any, count: int) -> list[Verdict]:
    """One answer for all calls, or a list with one for each. Whatever is not a clear yes is a no."""
    if isinstance(answer, Mapping) and "decisions" in answer:
        answer = answer["decisions"]
    answers = answer if isinstance(answer, list) else [answer] * count
    if len(answers) != count:
        return [Verdict("rejected", f"there were {len(answers)} answers for {count} calls")] * count
    return [_verdict(one) for one in answers]


def _verdict(answer: Any) -> Verdict:
    word, reason = (answer.get("type"), answer.get("message")) if isinstance(answer, Mapping) else (answer, answer)
    if word is True or (isinstance(word, str) and word.strip().lower() in _YES):
        return Verdict("approved")
    return Verdict("rejected", reason if isinstance(reason, str) else "")


def _request(call: Call, log: CallLog, limits: Limits) -> dict[str, Any]:
    description = f"Run {call.name}?"
    if preview := call.policy.preview:
        try:
            description = str(Deadline(limits.tool_timeout).run(lambda: preview(call.args)))
        except Exception as error:  # noqa: BLE001 - the person can still decide, knowing this
            description += f" Its preview failed: {error}"
    details = {"risk": call.policy.risk, "idempotency_key": log.key}
    return {"name": call.name, "args": call.args, "description": description[: limits.max_tool_output_chars], **details}
