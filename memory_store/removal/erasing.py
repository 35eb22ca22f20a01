"""Erasing a user: all their records, and their threads in the checkpointers."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from threadkeep.memory_store.checks import checked_time
from threadkeep.memory_store.qdrant.collection import Collection
from threadkeep.memory_store.qdrant.filters import of_anyone, of_user
from threadkeep.memory_store.qdrant.payloads import from_payload, point_id
from threadkeep.memory_store.records import Message, Note
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

ClearThreads = Callable[[str, Sequence[str], datetime | None], None]
"""Deletes a user's threads, given their id and the ids of the threads that the store knows of.

With a time, only threads that began before it: the user may have come back since they were erased.
"""

ERASURE = "erasure"
_UNFINISHED = of_anyone(record="note", status=ERASURE)


class Eraser:
    """Erases users. A note marks each erasure until it is through, so that a crash cannot leave half a user."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._clearers: dict[object, ClearThreads] = {}

    def attach(self, place: object, clear_threads: ClearThreads) -> None:
        """`place` is where the threads are kept. Its newest callback stands, as an older connection may be closed."""
        is_new, self._clearers[place] = place not in self._clearers, clear_threads
        if is_new and self._collection.count(_UNFINISHED):
            try:
                asyncio.get_running_loop()
            except RuntimeError:
                self.resume()
            else:  # an async checkpointer cannot be waited for on its own loop
                threading.Thread(target=self.resume, name="threadkeep-erasure", daemon=True).start()

    def erase(self, records: UserRecords) -> list[str]:
        with records.lock:
            threads = {message.thread_id for message in records.all(Message)}
            threads.update(*(note.data["threads"] for note in records.all(Note, status=ERASURE)))
            note = Note(key=ERASURE, topic=ERASURE, at=checked_time(None), data={"threads": sorted(threads)})
            records.put_unindexed([note])
            self._delete_records(records, note)
        cleared = self._finish(records, note, before=None)
        log.info("erased user %r", records.user_id)
        return [] if cleared and self._clearers else sorted(threads)

    def resume(self) -> None:
        """Go on with erasures that were cut short. Their threads wait until there is a way to clear them."""
        for point in list(self._collection.scan(_UNFINISHED)):
            assert point.payload
            records = UserRecords(self._collection, point.payload["metadata"]["user_id"])
            note = from_payload(Note, point.payload)
            if not note.data.get("records_gone"):
                self._delete_records(records, note)
            if self._clearers or not note.data["threads"]:
                self._finish(records, note, before=note.at)
            else:
                self._scrub()

    def _delete_records(self, records: UserRecords, note: Note) -> None:
        records.mark_for_scrub()
        self._collection.delete(of_user(records.user_id, except_points=[point_id(records.user_id, Note, note.key)]))
        records.put_unindexed([replace(note, data={**note.data, "records_gone": True})])

    def _finish(self, records: UserRecords, note: Note, before: datetime | None) -> bool:
        """If a checkpointer fails, the note stays, and the next start tries again."""
        cleared = True
        for clear_threads in list(self._clearers.values()):
            try:
                clear_threads(records.user_id, note.data["threads"], before)
            except Exception:
                log.exception("could not clear the threads of user %r", records.user_id)
                cleared = False
        if cleared:
            records.mark_for_scrub()
            records.remove([note])
        self._scrub()
        return cleared

    def _scrub(self) -> None:
        if self._collection.embedded:
            self._collection.embedded.scrub()
