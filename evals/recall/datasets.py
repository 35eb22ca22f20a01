"""Readers for two public benchmarks of conversational memory, LoCoMo and BEAM."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from dateutil import parser
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter, ValidationError

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer.files import read_text

T = TypeVar("T")

LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
"""The fifth is adversarial: its questions have no answer in the conversation."""

_SESSION = re.compile(r"session_(\d+)")
_EVIDENCE_ID = re.compile(r"D:?(\d+):(\d+)")
_PLAN_MARKER = re.compile(r"\s*->->\s*[\w/]+,[\w/]+\s*\Z")


@dataclass(frozen=True)
class Thread:
    id: str
    at: datetime
    messages: Sequence[BaseMessage]


@dataclass(frozen=True)
class Probe:
    """A question, and the ids of the messages that hold its answer."""

    text: str
    category: str
    evidence: frozenset[str]
    answer: str | None


@dataclass(frozen=True)
class Conversation:
    """One user's past, and questions about it."""

    id: str
    threads: Sequence[Thread]
    probes: Sequence[Probe]

    @property
    def end(self) -> datetime:
        return max(thread.at for thread in self.threads)


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _LocomoTurn(_Row):
    speaker: str
    dia_id: str
    text: str
    blip_caption: str | None = None


class _LocomoQuestion(_Row):
    question: str
    category: int
    evidence: list[str]
    answer: str | None = None


class _LocomoSample(_Row):
    sample_id: str
    conversation: dict[str, Any]
    qa: list[_LocomoQuestion]


class _BeamMessage(_Row):
    role: Literal["user", "assistant"]
    id: int
    content: str
    time_anchor: str | None = None


class _BeamBatch(_Row):
    turns: list[list[_BeamMessage]]
    time_anchor: str | None = None


class _BeamQuestion(_Row):
    question: str
    source_chat_ids: JsonValue = None
    answer: str | None = None
    ideal_answer: str | None = None
    ideal_summary: str | None = None


def read_locomo(path: Path) -> list[Conversation]:
    """`locomo10.json`, or any part of it."""
    conversations = []
    for sample in _checked(list[_LocomoSample], _json(path), str(path)):
        sessions = sorted((int(match[1]), key) for key in sample.conversation if (match := _SESSION.fullmatch(key)))
        where = f"{path}, {sample.sample_id}"
        threads = [_session(sample.conversation, key, f"{where}, {key}") for _, key in sessions]
        probes = [
            Probe(row.question, LOCOMO_CATEGORIES[row.category], _dialogue_ids(row.evidence), row.answer)
            for row in sample.qa
            if row.category in LOCOMO_CATEGORIES
        ]
        conversations.append(_conversation(sample.sample_id, threads, probes, where))
    return _usable(conversations, path)


def read_beam(path: Path) -> list[Conversation]:
    """A folder of chats such as `chats/100K`, or one chat's folder."""
    folders = [path] if (path / "chat.json").is_file() else sorted(file.parent for file in path.glob("*/chat.json"))
    if not folders:
        raise InvalidInputError(f"{path} is not a folder of BEAM chats: neither it nor its folders hold a chat.json.")
    return _usable([_chat(folder) for folder in folders], path)


def _session(conversation: dict[str, Any], key: str, where: str) -> Thread:
    messages = [
        HumanMessage(
            turn.text + (f" [photo: {turn.blip_caption}]" if turn.blip_caption else ""),
            name=turn.speaker,
            id=turn.dia_id,
        )
        for turn in _checked(list[_LocomoTurn], conversation[key], where)
    ]
    return Thread(key, _date(conversation.get(f"{key}_date_time"), where), messages)


def _dialogue_ids(evidence: list[str]) -> frozenset[str]:
    """One entry may hold several ids, or a misspelt one."""
    return frozenset(f"D{int(session)}:{int(turn)}" for session, turn in _EVIDENCE_ID.findall(" ".join(evidence)))


def _chat(folder: Path) -> Conversation:
    chat, questions = folder / "chat.json", folder / "probing_questions" / "probing_questions.json"
    threads: list[Thread] = []
    for number, batch in enumerate(_checked(list[_BeamBatch], _json(chat), str(chat)), 1):
        rows = [row for turn in batch.turns for row in turn]
        anchor = batch.time_anchor or next((row.time_anchor for row in rows if row.time_anchor), None)
        messages = [
            (HumanMessage if row.role == "user" else AIMessage)(_PLAN_MARKER.sub("", row.content), id=str(row.id))
            for row in rows
        ]
        at = threads[-1].at if threads and not anchor else _date(anchor, f"{chat}, batch {number}")
        threads.append(Thread(f"batch_{number}", at, messages))
    probes = [
        Probe(
            row.question,
            category.replace("_", " "),
            frozenset(_leaves(row.source_chat_ids)),
            row.answer or row.ideal_answer or row.ideal_summary,
        )
        for category, rows in _checked(dict[str, list[_BeamQuestion]], _json(questions), str(questions)).items()
        for row in rows
    ]
    return _conversation(folder.resolve().name, threads, probes, str(chat))


def _leaves(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif value is not None:
        yield str(int(value) if isinstance(value, float) else value)


def _conversation(name: str, threads: list[Thread], probes: list[Probe], where: str) -> Conversation:
    """Evidence that names no message is dropped, and so are questions left with none."""
    ids = Counter(message.id for thread in threads for message in thread.messages)
    if repeated := [message_id for message_id, count in ids.items() if count > 1]:
        raise InvalidInputError(f"{where}: two messages have the id {repeated[0]}.")
    known = (replace(probe, evidence=probe.evidence.intersection(ids)) for probe in probes)
    return Conversation(name, threads, [probe for probe in known if probe.evidence])


def _usable(conversations: list[Conversation], path: Path) -> list[Conversation]:
    if len({conversation.id for conversation in conversations}) < len(conversations):
        raise InvalidInputError(f"{path}: two conversations have the same id.")
    if not (usable := [conversation for conversation in conversations if conversation.probes]):
        raise InvalidInputError(f"{path} holds no question whose evidence is among its messages.")
    return usable


def _date(value: object, where: str) -> datetime:
    """Refuses a date that is incomplete or ambiguous: parsed with two different defaults, it gives two results."""
    text = str(value).strip()
    try:
        one = parser.parse(text, default=datetime(2000, 1, 1))
        other = parser.parse(text, default=datetime(2004, 3, 2), dayfirst=not text[:4].isdigit())
        if one == other:
            return one if one.tzinfo else one.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError(f"{where}: {value!r} is not a clear date; write it as 2023-05-08 or 8 May 2023.")


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from None
    except RecursionError:
        raise InvalidInputError(f"{path} is nested too deeply.") from None


def _checked(shape: type[T], data: Any, where: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(
            f"{where}, at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}."
        ) from None
