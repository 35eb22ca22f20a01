"""What can be imported, as records: an export, a list of facts, mem0's `get_all`, or chat transcripts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args
from unicodedata import normalize

from dateutil import parser as dates
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import TypeAdapter, ValidationError

from threadkeep.memory_store import checks
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.messages import to_records
from threadkeep.memory_store.qdrant.collection import FORMAT
from threadkeep.memory_store.qdrant.payloads import R, derived_id, message_key, to_json
from threadkeep.memory_store.records import Fact, Kind, Message, Note
from threadkeep.memory_store.transfer.rows import TEXT_COLUMNS, BadLineError, read_rows

_TIME_COLUMNS = ("at", "updated_at", "created_at", "timestamp", "date", "time")
_THREAD_COLUMNS = ("thread_id", "conversation_id", "session_id")
_SPEAKERS = {"user": HumanMessage, "human": HumanMessage, "assistant": AIMessage, "ai": AIMessage}
_NOT_MEMORY = ("system", "developer", "tool", "function")
_ADAPTERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (Fact, Message, Note, bool)}


@dataclass
class Bundle:
    facts: list[Fact] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    is_export: bool = False
    of_other_users: int = 0


def read_bundle(source: Mapping[str, Any] | str | Path, user_id: str) -> Bundle:
    """Reads and checks all of it, so that a bad line is found before anything is written."""
    is_file = isinstance(source, str | Path)
    try:
        values = read_rows(Path(source)) if isinstance(source, str | Path) else [source]
        if not values:
            raise BadLineError(0, "it is empty")
        if len(values) == 1 and isinstance(values[0], Mapping) and "threadkeep_format" in values[0]:
            return _from_export(values[0])
        return _from_rows(list(_unwrapped(values)), user_id)
    except BadLineError as error:
        raise InvalidInputError(f"{source if is_file else 'The data'}, {error}. Nothing was imported.") from None


@contextmanager
def _reading(row: object) -> Iterator[None]:
    line = getattr(row, "line", 0)
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise BadLineError(
            line, f"{'.'.join(map(str, first['loc'])) or repr(first['input'])}: {first['msg']}"
        ) from None
    except InvalidInputError as error:
        raise BadLineError(line, str(error)[0].lower() + str(error)[1:].rstrip(".")) from None


def _from_export(data: Mapping[str, Any]) -> Bundle:
    with _reading(data):
        if data["threadkeep_format"] not in range(1, FORMAT + 1):
            raise InvalidInputError(f"The export has format {data['threadkeep_format']!r}; upgrade Threadkeep")
        if missing := [name for name in ("facts", "history", "messages") if not isinstance(data.get(name), list)]:
            raise InvalidInputError(f"The export has no list of {missing[0]}")
    facts = [_exported(Fact, row) for row in data["facts"] + data["history"]]
    messages = [_exported(Message, row) for row in data["messages"]]
    return Bundle(facts, messages, [_exported(Note, row) for row in data.get("notes") or []], is_export=True)


def _exported(kind: type[R], row: Any) -> R:
    with _reading(row):
        record: Any = _ADAPTERS[kind].validate_python(row)
        tidy: dict[str, Any] = {}
        for name in to_json(record):
            value = getattr(record, name)
            if isinstance(value, datetime):
                tidy[name] = checks.checked_time(value)
            elif isinstance(value, str):
                limit = checks.MAX_FACT_CHARS if kind is Fact and name == "text" else checks.MAX_MESSAGE_CHARS
                tidy[name] = checks.checked_text(value, name, limit)
            elif isinstance(value, Mapping):
                tidy[name] = checks.checked_metadata(value)
        if kind is Message:
            tidy["key"] = message_key(tidy["thread_id"], tidy["id"])
        return replace(record, **tidy)


def _unwrapped(values: Sequence[Any]) -> Iterator[Any]:
    """Facts, messages and conversations, out of the lists and envelopes that hold them."""
    for value in values:
        if isinstance(value, Mapping) and "messages" not in value:
            value = next(
                (v for key in ("results", "memories", "facts") if isinstance(v := value.get(key), list)), value
            )
        if not isinstance(value, list):
            yield {"text": value} if isinstance(value, str) else value
        elif value and all(isinstance(item, Mapping) and "role" in item and "memory" not in item for item in value):
            yield {"messages": value}
        else:
            yield from _unwrapped(value)


def _from_rows(rows: list[Any], user_id: str) -> Bundle:
    for row in rows:
        if not isinstance(row, Mapping):
            raise BadLineError(0, f"{row!r} is not a fact, a message or a conversation")
    mine = _of_user(rows, user_id)
    bundle, loose = Bundle(of_other_users=len(rows) - len(mine)), []
    for row in mine:
        if "messages" in row:
            bundle.messages += _conversation(row)
        elif "role" in row and "memory" not in row:
            loose.append(row)
        else:
            bundle.facts.append(_fact(row))
    bundle.messages += _conversation({"messages": loose})
    return bundle


def _of_user(rows: list[Mapping[str, Any]], user_id: str) -> list[Mapping[str, Any]]:
    """A file of one user's can go to anyone. From a file of several users', only the importer's rows are taken."""
    owners = {normalize("NFC", str(row["user_id"])) for row in rows if row.get("user_id")}
    if len(owners) < 2:
        return rows
    if normalize("NFC", user_id) not in owners:
        raise BadLineError(0, f"it holds {len(owners)} users, and {user_id!r} is not one of them")
    mine = []
    for row in rows:
        with _reading(row):
            if normalize("NFC", owner := str(row.get("user_id") or "")) == normalize("NFC", user_id):
                mine.append(row)
            elif not owner or checks.wording(owner) == checks.wording(user_id):
                raise InvalidInputError(f"It is unclear whether the user {owner!r} is {user_id!r} or someone else")
    return mine


def _fact(row: Mapping[str, Any]) -> Fact:
    with _reading(row):
        column = next((name for name in TEXT_COLUMNS if row.get(name) is not None), None)
        if column is None or not (text := checks.checked_text(row[column], "fact", checks.MAX_FACT_CHARS).strip()):
            raise InvalidInputError("No text under `fact`, `text` or `memory`")
        kind = str(row.get("kind") or "other").lower()
        if kind not in get_args(Kind):
            raise InvalidInputError(f"{row['kind']!r} is not a kind of fact; use one of {', '.join(get_args(Kind))}")
        pinned = _ADAPTERS[bool].validate_python(row.get("pinned") or False)
        at = _time(row) or checks.checked_time(None)
        used = {column, "kind", "pinned", "user_id", "hash", "score", *_TIME_COLUMNS}
        rest = {name: value for name, value in row.items() if name not in used and value is not None}
        nested = rest.pop("metadata") if isinstance(rest.get("metadata"), Mapping) else {}
        # The id comes from the words, so that a second import knows the fact even after it was edited.
        fact = Fact(id=derived_id(checks.wording(text)).replace("-", "")[:12], text=text, at=at, last_said_at=at)
        return replace(fact, kind=kind, pinned=pinned, quote=text, metadata=checks.checked_metadata(rest | nested))  # type: ignore[arg-type]


def _conversation(chat: Mapping[str, Any]) -> list[Message]:
    with _reading(chat):
        rows = chat["messages"]
        if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
            raise InvalidInputError("`messages` must be a list of objects with a role and content")
        at = _time(chat) or checks.checked_time(None)
    spoken = [(row, message) for row in rows if (message := _spoken(row)) and message.text.strip()]
    unnamed = "import-" + derived_id(*(message.text.strip() for _, message in spoken))[:13]
    records: dict[str, Message] = {}
    for row, message in spoken:
        with _reading(row):
            thread_id = _first(row, _THREAD_COLUMNS) or _first(chat, (*_THREAD_COLUMNS, "id")) or unnamed
            message.id = str(row["id"]) if row.get("id") is not None else derived_id(len(records), message.text.strip())
            at = _time(row) or at
            [record] = to_records([message], checks.checked_id(thread_id, "thread id"), at, extract=False)
            if records.setdefault(record.key, replace(record, position=len(records))).text != record.text:
                raise InvalidInputError(f"The id {record.id!r} is used by two different messages")
    return list(records.values())


def _spoken(row: Mapping[str, Any]) -> HumanMessage | AIMessage | None:
    with _reading(row):
        role = str(row.get("role")).strip().lower()
        if role in _NOT_MEMORY or (row.get("tool_calls") and not row.get("content")):
            return None
        if role not in _SPEAKERS:
            raise InvalidInputError(f"The role {row.get('role')!r} is not user, assistant, system or tool")
        if row.get("content", row.get("text")) is None and ("content" not in row or _SPEAKERS[role] is HumanMessage):
            raise InvalidInputError("The message has no `content`")
        content = row.get("content", row.get("text")) or ""
        if isinstance(content, list):  # OpenAI's Responses API calls its blocks input_text and output_text
            content = "\n".join(str(b.get("text") or "") if isinstance(b, Mapping) else str(b) for b in content).strip()
        content = checks.checked_text(content, "content", checks.MAX_MESSAGE_CHARS)
        return _SPEAKERS[role](content, name=row.get("name") or None)


def _first(row: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((row[name] for name in names if row.get(name) not in (None, "")), None)


def _time(row: Mapping[str, Any]) -> datetime | None:
    if (value := _first(row, _TIME_COLUMNS)) is None:
        return None
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", text):  # Unix time, in seconds or milliseconds
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        # Read with opposite assumptions: a date that needs any of them is not safe to guess.
        day_first = not re.match(r"\d{4}", text)
        one = dates.parse(text, dayfirst=day_first, default=datetime(2000, 1, 1))
        other = dates.parse(text, yearfirst=True, default=datetime(2004, 3, 3))
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{value!r} is not a date; write it as 2025-03-10") from None
    if one != other:
        raise InvalidInputError(f"The date {value!r} can be read in more than one way; write it as 2025-03-10")
    return checks.checked_time(one)
