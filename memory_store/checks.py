"""Checks on what callers hand in, and the limits on its size."""

import json
import re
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
MAX_ID_CHARS = 256
MAX_TOP_K = 1_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NULs and lone surrogates, which Qdrant, PostgreSQL and tokenizers each choke on."""
    return _UNSTORABLE.sub("\ufffd", text)


def wording(text: str) -> str:
    """The text without what a repeat may differ in: case, spacing and the final stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。")


def checked_text(text: str, what: str, limit: int) -> str:
    if not isinstance(text, str):
        raise InvalidInputError(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise InvalidInputError(f"The {what} has {len(text):,} characters; the limit is {limit:,}.")
    return clean(text)


def checked_id(value: object, what: str) -> str:
    """Ids are compared exactly, so a bad one is refused: tidying it could merge two users."""
    if isinstance(value, UUID) or type(value) is int:
        value = str(value)
    if not isinstance(value, str) or not value.strip():
        raise InvalidInputError(f"The {what} must be a non-empty string, not {value!r}.")
    if checked_text(value, what, MAX_ID_CHARS) != value:
        raise InvalidInputError(f"The {what} {value!r} holds a NUL or a lone surrogate.")
    return value


def checked_top_k(top_k: int) -> int:
    if not isinstance(top_k, int) or not 1 <= top_k <= MAX_TOP_K:
        raise InvalidInputError(f"top_k must be a whole number from 1 to {MAX_TOP_K:,}, not {top_k!r}.")
    return top_k


def checked_metadata(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """The metadata as the JSON that it will be stored as."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise InvalidInputError(f"Metadata must be a dict, not {type(metadata).__name__}.")
    try:
        text = json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False, default=to_jsonable_python)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"The metadata cannot be stored as JSON: {error}.") from error
    return json.loads(checked_text(text, "metadata", MAX_METADATA_CHARS), parse_int=_int64)


def _int64(digits: str) -> int:
    if abs(number := int(digits)) >= 2**63:
        raise InvalidInputError(f"The metadata number {digits} does not fit in 64 bits; pass it as text.")
    return number


def checked_time(at: datetime | date | str | None) -> datetime:
    """A time with a zone. None is now on this machine's clock; a time without a zone is UTC."""
    if at is None:
        return datetime.now().astimezone()
    if isinstance(at, str):
        try:
            at = datetime.fromisoformat(at)
        except ValueError:
            raise InvalidInputError(f"{at!r} is not an ISO 8601 time such as 2025-03-10T14:00.") from None
    if not isinstance(at, date):
        raise InvalidInputError(f"A time must be a datetime, not {type(at).__name__}.")
    if not isinstance(at, datetime):
        at = datetime.combine(at, time())
    return at if at.tzinfo else at.replace(tzinfo=UTC)
