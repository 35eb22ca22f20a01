"""Messages whose facts are still to be extracted. The store is the queue, so a crash loses nothing."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from threadkeep.memory_store.facts import learn_from
from threadkeep.memory_store.lease import deciding
from threadkeep.memory_store.messages import index_stragglers
from threadkeep.memory_store.records import Decision, Learned, Message
from threadkeep.memory_store.text.secrets import mask_secrets
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

Decide = Callable[[str, Message], Sequence[Decision]]
"""Extracts and dedupes the facts of one message, given its user's id."""

BACKOFF_SECONDS = (0, 5, 30, 180)
"""The wait after each failure. One failure more, and the message is listed as failed."""


def backlog(records: UserRecords) -> list[Message]:
    return records.all(Message, status=["pending", "failed"])


def due(records: UserRecords) -> list[Message]:
    """The pending messages that are not waiting out a failure, in order."""
    now = datetime.now(UTC)
    return [m for m in records.all(Message, status="pending") if not (m.retry_at and m.retry_at > now)]


def attempt(records: UserRecords, queued: Message, decide: Decide) -> Learned:
    """Extract one message. A failure is recorded on it, not raised."""
    with deciding(records):
        message = records.get(Message, [queued.key]).get(queued.key)
        if message is None or (message.extraction, message.attempts) != ("pending", queued.attempts):
            return Learned()  # someone else got to it first
        try:
            index_stragglers(records)
            return learn_from(records, message, decide(records.user_id, message) if message.role == "user" else [])
        except Exception as error:  # noqa: BLE001 - models and plug-ins can raise anything
            record_failure(records, message, error)
            return Learned()


def seconds_until_due(records: UserRecords) -> float | None:
    now = datetime.now(UTC)
    times = [message.retry_at or now for message in records.all(Message, status="pending")]
    return max(0.0, (min(times) - now).total_seconds()) if times else None


def record_failure(records: UserRecords, message: Message, error: Exception) -> None:
    log.warning("extraction failed for message %s of user %r: %s", message.key, records.user_id, type(error).__name__)
    log.debug("the failure in full", exc_info=error)
    with records.lock:
        current = records.get(Message, [message.key]).get(message.key)
        if current and current.extraction == "pending":
            current = replace(current, attempts=current.attempts + 1, error=describe(error))
            if current.attempts > len(BACKOFF_SECONDS):
                records.amend(replace(current, extraction="failed", retry_at=None))
            else:
                wait = timedelta(seconds=BACKOFF_SECONDS[current.attempts - 1])
                records.amend(replace(current, retry_at=datetime.now(UTC) + wait))


def revive_failed(records: UserRecords) -> None:
    with records.lock:
        for message in records.all(Message, status="failed"):
            records.amend(replace(message, extraction="pending", attempts=0))


def describe(error: BaseException) -> str:
    return mask_secrets(" ".join(f"{type(error).__name__}: {error}".split())[:300].encode(errors="replace").decode())
