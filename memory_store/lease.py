"""The right to decide on a user's facts, held by one thread of one worker at a time.

Without it, two workers could each find that a fact is new, and both store it.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from qdrant_client import models

from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.locks import NamedLocks
from threadkeep.memory_store.qdrant.collection import talking_to
from threadkeep.memory_store.qdrant.filters import of_user
from threadkeep.memory_store.qdrant.payloads import point_id, to_payload
from threadkeep.memory_store.records import Note
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

LEASE = "lease"
LEASE_SECONDS = 30.0
"""How long a dead worker can hold others up. A living one renews."""
WAIT_SECONDS = 300.0

_DECIDERS = NamedLocks(threading.Lock)


@contextmanager
def deciding(records: UserRecords) -> Iterator[None]:
    alone = records.collection.embedded  # no other process can have the folder
    lock = _DECIDERS[id(records.collection.client), records.user_id]
    with lock, nullcontext() if alone else _leased(records):
        yield


@contextmanager
def _leased(records: UserRecords) -> Iterator[None]:
    """The lease is a note whose time is its expiry, taken by a write that is conditional on that time."""
    holder, deadline = uuid4().hex, time.monotonic() + WAIT_SECONDS
    ours = of_user(records.user_id, record="note", thread_id=holder)
    while True:
        _write(records, holder, of_user(records.user_id, between=(None, datetime.now(UTC))), models.UpdateMode.UPSERT)
        if records.collection.count(ours):
            break
        if time.monotonic() > deadline:
            raise StoreError(f"Another worker has been busy with user {records.user_id!r} for too long.")
        time.sleep(0.1)

    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 3):
            try:
                _write(records, holder, ours, models.UpdateMode.UPDATE_ONLY)
            except StoreError as error:
                log.warning("could not renew the lease on user %r: %s", records.user_id, error)

    threading.Thread(target=renew, name="threadkeep-lease", daemon=True).start()
    try:
        yield
    finally:
        released.set()
        records.collection.delete(ours)


def _write(records: UserRecords, holder: str, only_if: models.Filter, mode: models.UpdateMode) -> None:
    note = Note(key=LEASE, topic=LEASE, thread_id=holder, at=datetime.now(UTC) + timedelta(seconds=LEASE_SECONDS))
    point = models.PointStruct(
        id=point_id(records.user_id, Note, LEASE), vector={}, payload=to_payload(records.user_id, note)
    )
    with talking_to(records.collection.client) as client:
        client.upsert(
            records.collection.name,
            [point],
            update_filter=only_if,
            update_mode=mode,
            ordering=models.WriteOrdering.STRONG,
        )
