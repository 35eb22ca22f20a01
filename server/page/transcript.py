"""A conversation as the page shows it, turn by turn.

The words come from the memory, where what was forgotten is blanked. The server's thread adds its recent tool calls.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage

from threadkeep.memory_store.audit import AUDIT
from threadkeep.memory_store.messages import messages_between
from threadkeep.memory_store.qdrant.payloads import derived_id, message_key
from threadkeep.memory_store.records import Message, Note
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.nodes.prompt.removed import look_up, without_removed
from threadkeep.nodes.tool_calls.plan import wants_tools
from threadkeep.nodes.tool_calls.remarks import BETWEEN_REMARKS
from threadkeep.server.page.live_thread import LiveThread
from threadkeep.server.page.reports import Reports, Stats
from threadkeep.server.page.steps import CallId, Step, bare_call, steps_of, text_step


@dataclass
class _Exchange:
    question: Message | None
    replies: list[Message] = field(default_factory=list)


def transcript(
    records: UserRecords, thread_id: str, live: LiveThread, member_of: Sequence[str], *, around: str | None, span: int
) -> dict[str, Any]:
    """Up to `span` messages on each side of the one with the id `around`, or else the last `span`."""
    end = records.next_position(thread_id)
    found = records.get(Message, [message_key(thread_id, around)]) if around else {}
    middle = next((message.position for message in found.values()), end)
    exchanges = _exchanges(messages_between(records, thread_id, middle - span, min(end, middle + span)))
    reports = Reports(records, [exchange.question for exchange in exchanges if exchange.question], member_of)
    steps = _steps_by_question(records, thread_id, live.messages)
    return {
        "turns": [_turn(exchange, steps, reports) for exchange in exchanges],
        "has_earlier": middle - span > 0,
        "has_later": middle + span < end,
        "can_go_on": live.can_go_on,
        "approval": live.approval,
        "run_id": live.run_id,
        "was_stopped": live.was_stopped,
    }


def _exchanges(messages: Sequence[Message]) -> list[_Exchange]:
    """A reply whose question was deleted stands alone, and is not taken for an answer to the one before."""
    exchanges: list[_Exchange] = []
    last_position = None
    for message in messages:
        if message.role == "user":
            exchanges.append(_Exchange(message))
        elif last_position == message.position - 1:
            exchanges[-1].replies.append(message)
        else:
            exchanges.append(_Exchange(None, [message]))
        last_position = message.position
    return exchanges


def _turn(exchange: _Exchange, steps_by_question: dict[str | None, list[Step]], reports: Reports) -> dict[str, Any]:
    question, replies = exchange.question, exchange.replies
    stats = Stats.of(question) if question else Stats()
    steps = steps_by_question.get(question.id, []) if question else []
    texts = [reply.text for reply in replies]
    if replies:
        steps, texts[0] = _split_at_remarks(steps, texts[0])
        # The thread holds only its last messages. Of earlier calls, the stats have the names.
        trimmed = stats.tools[: max(0, len(stats.tools) - sum(step["type"] != "text" for step in steps))]
        steps = [*(bare_call(f"earlier:{n}", call.name, call.outcome) for n, call in enumerate(trimmed)), *steps]
    return {
        "id": (question or replies[0]).id,
        "question": question and _said(question),
        "steps": steps,
        "replies": [_said(reply) | {"shown": text_step("", text)} for reply, text in zip(replies, texts, strict=True)],
        "report": question and reports.on(question),
        "failure": stats.trace and stats.trace.failure,
        "stopped": bool(stats.trace and stats.trace.stopped),
    }


def _said(message: Message) -> dict[str, Any]:
    return {"id": message.id, "text": message.text, "name": message.name, "at": message.at}


def _split_at_remarks(steps: Sequence[Step], reply: str) -> tuple[list[Step], str]:
    """A stored reply opens with the turn's remarks. Each that is still there, word for word, goes beside its call."""
    kept = []
    for step in steps:
        if step["type"] != "text":
            kept.append(step)
        elif (reply + BETWEEN_REMARKS).startswith(opening := step["text"] + BETWEEN_REMARKS):
            kept.append(step)
            reply = reply[len(opening) :]
    return kept, reply


def _steps_by_question(
    records: UserRecords, thread_id: str, thread: Sequence[AnyMessage]
) -> dict[str | None, list[Step]]:
    """The tool calls of the thread's turns, as the model would be shown them in a further turn."""
    if not any(map(wants_tools, thread)):
        return {}
    logs = _audit_entries_by_call(records, thread_id, thread)
    # Forgetting a fact takes the words out of the entries for any call that held it.
    wordless = {call_id for call_id, log in logs.items() if any("args" not in entry for entry in log)}
    only_asked = {call_id for call_id, log in logs.items() if [entry.get("event") for entry in log] == ["asked"]}
    unapproved = {call_id for call_id in only_asked if call_id[0] != thread[-1].id}  # the last can still be answered
    turns: dict[str | None, list[AnyMessage]] = {}
    turn: list[AnyMessage] = []
    for message in without_removed([*thread, HumanMessage("")], look_up(records, thread_id, thread, thread)):
        if message.type == "human":
            turn = turns[message.id] = []
        elif message.type == "tool" or wants_tools(message):
            turn.append(message)
    return {question_id: steps_of(turn, wordless, unapproved) for question_id, turn in turns.items()}


def _audit_entries_by_call(
    records: UserRecords, thread_id: str, thread: Sequence[AnyMessage]
) -> dict[CallId, list[Mapping[str, Any]]]:
    by_key = defaultdict(list)
    for entry in records.all(Note, status=AUDIT, thread_id=thread_id):
        by_key[entry.data.get("idempotency_key")].append(entry.data)
    return {
        (message.id, call["id"]): by_key[derived_id(records.user_id, thread_id, message.id or "", call["id"])]
        for message in thread
        for call in getattr(message, "tool_calls", [])
    }
