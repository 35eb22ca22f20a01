"""Checks on what callers hand in, and the limits on its size."""

import io
import json
import re
import reprlib
import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from threadkeep.memory_store.errors import InvalidInputError

MAX_MESSAGE_CHARS = 1_000_000
MAX_FACT_CHARS = 2_000
MAX_METADATA_CHARS = 16_000
MAX_METADATA_DEPTH = 32
"""Qdrant stores deeper JSON than it can read back, and a store that holds some cannot be opened."""
MAX_ID_CHARS = 256
MAX_TOP_K = 1_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NULs and lone surrogates, which Qdrant, PostgreSQL and tokenizers each choke on."""
    return _UNSTORABLE.sub("\ufffd", text)


def wording(text: str) -> str:
    """The text in the form in which repeats are compared: case, spacing and the final full stop are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。")


def shown(value: object) -> str:
    """Any value, short enough for an error message."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    try:
        return brief.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a number too long to show"


def checked_text(text: str, what: str, limit: int) -> str:
    if not isinstance(text, str):
        raise InvalidInputError(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise InvalidInputError(f"The {what} has {len(text):,} characters; the limit is {limit:,}.")
    return clean(text)


def checked_id(value: object, what: str) -> str:
    """Ids are compared exactly, so a bad one is refused: tidying it could merge two users."""
    if type(value) is int and abs(value) >= 10**MAX_ID_CHARS:
        raise InvalidInputError(f"The {what} has more than {MAX_ID_CHARS} digits.")
    if isinstance(value, UUID) or type(value) is int:
        value = str(value)
    if not isinstance(value, str) or not value.strip():
        raise InvalidInputError(f"The {what} must be a non-empty string, not {shown(value)}.")
    if checked_text(value, what, MAX_ID_CHARS) != value:
        raise InvalidInputError(f"The {what} {value!r} holds a NUL or a lone surrogate.")
    return value


def checked_top_k(top_k: int) -> int:
    if not isinstance(top_k, int) or not 1 <= top_k <= MAX_TOP_K:
        raise InvalidInputError(f"top_k must be a whole number from 1 to {MAX_TOP_K:,}, not {shown(top_k)}.")
    return top_k


def checked_metadata(metadata: Mapping[str, Any] | None, limit: int = MAX_METADATA_CHARS) -> dict[str, Any]:
    """The metadata as the JSON that it will be stored as."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise InvalidInputError(f"Metadata must be a dict, not {type(metadata).__name__}.")
    too_deep = InvalidInputError(f"The metadata is nested more than {MAX_METADATA_DEPTH} levels deep.")
    try:
        stored = json.loads(_as_json(metadata, limit), parse_int=_int64)
    except RecursionError:
        raise too_deep from None
    if _depth(stored) > MAX_METADATA_DEPTH:
        raise too_deep
    return stored


def _as_json(metadata: Mapping[str, Any], limit: int) -> str:
    """Written piece by piece, so that a huge value is refused without being written out first."""
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=to_jsonable_python)
    text = io.StringIO()
    try:
        for piece in encoder.iterencode(dict(metadata)):
            text.write(piece)
            if text.tell() > limit:
                break
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"The metadata cannot be stored as JSON: {error}.") from error
    if text.tell() > limit:
        raise InvalidInputError(f"The metadata has too many characters as JSON; the limit is {limit:,}.")
    return clean(text.getvalue())


def _int64(digits: str) -> int:
    if abs(number := int(digits)) >= 2**63:
        raise InvalidInputError(f"The metadata number {shown(number)} does not fit in 64 bits; pass it as text.")
    return number


def _depth(value: Any) -> int:
    """How many dicts and lists lie inside one another."""
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [item for one in containers for item in (one.values() if isinstance(one, dict) else one)]
    return depth


def checked_time(at: datetime | date | str | None) -> datetime:
    """A time with a zone. None is now on this machine's clock; a time without a zone is UTC."""
    if at is None:
        return datetime.now().astimezone()
    if isinstance(at, str):
        try:
            at = datetime.fromisoformat(at)
        except ValueError:
            raise InvalidInputError(f"{shown(at)} is not an ISO 8601 time such as 2025-03-10T14:00.") from None
    if not isinstance(at, date):
        raise InvalidInputError(f"A time must be a datetime, not {type(at).__name__}.")
    if not isinstance(at, datetime):
        at = datetime.combine(at, time())
    if at.utcoffset() is None:
        return at.replace(tzinfo=UTC)
    try:
        at.astimezone(UTC)
    except OverflowError:
        raise InvalidInputError(f"The time {at.isoformat()} is outside the years 1 to 9999.") from None
    return at
