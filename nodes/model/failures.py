"""Reading what went wrong from a provider's error or reply, whichever client it came through."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
from langchain_core.messages import BaseMessage

LONGEST_WAIT = 60
"""In seconds. If a provider asks for a longer wait than this, the call fails at once."""

_CUT_OFF = ("length", "max_tokens", "max_output_tokens")
_GEMINI_DELAY = re.compile(r"""retryDelay['"]: ['"](\d+(?:\.\d+)?)s""")


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error."""
    for cause in _causes(error):
        for name in ("status_code", "code"):
            if isinstance(status := getattr(cause, name, None), int) and status >= 400:
                return status
    return None


def is_temporary(error: BaseException) -> bool:
    if status := status_of(error):
        return status in (408, 429) or status >= 500
    return getattr(error, "is_retryable", False) or isinstance(error, ConnectionError | httpx.NetworkError)


def requested_wait(error: BaseException) -> float | None:
    """How many seconds the provider asked us to wait before trying again, if it said."""
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
            return milliseconds / 1000
        if (seconds := _number(headers.get("retry-after", ""))) is not None:
            return seconds
        with suppress(ValueError, TypeError, OverflowError):
            return max(0, (parsedate_to_datetime(headers.get("retry-after", "")) - datetime.now(UTC)).total_seconds())
    delay = _GEMINI_DELAY.search(str(error))
    return float(delay[1]) if delay else None


def was_cut_off(reply: BaseMessage) -> bool:
    """Whether the reply ended because it reached its cap on tokens."""
    about = reply.response_metadata
    reasons = [about.get(name) for name in ("finish_reason", "stop_reason", "stopReason", "done_reason")]
    if about.get("status") == "incomplete":
        reasons.append((about.get("incomplete_details") or {}).get("reason", "length"))
    return any(str(reason).lower() in _CUT_OFF for reason in reasons)


def ran_out_while_thinking(reply: BaseMessage) -> bool:
    if not was_cut_off(reply):
        return False
    usage = getattr(reply, "usage_metadata", None) or {}
    return bool(
        usage.get("output_token_details", {}).get("reasoning")
        or any(block["type"] == "reasoning" for block in reply.content_blocks)
        or "think>" in reply.text
        or not (reply.text.strip() or getattr(reply, "tool_calls", None))
    )


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text.strip()) else None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Some clients raise an error of their own from the one that holds the response."""
    yield error
    if error.__cause__:
        yield error.__cause__
