"""Taking things off a user's shelf for good: one fact, or everything."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from threadkeep.memory_store.audit import AUDIT, AUDIT_DETAILS
from threadkeep.memory_store.checks import checked_time
from threadkeep.memory_store.fact_changes import with_history
from threadkeep.memory_store.qdrant.collection import Collection
from threadkeep.memory_store.qdrant.filters import of_anyone, of_user
from threadkeep.memory_store.qdrant.payloads import from_payload, point_id
from threadkeep.memory_store.records import Fact, Forgotten, Message, Note
from threadkeep.memory_store.removal.blanking import blank, blanked
from threadkeep.memory_store.summaries import SUMMARY
from threadkeep.memory_store.user_records import Shelf

log = logging.getLogger(__name__)

ClearThreads = Callable[[str, Sequence[str], datetime | None], None]
"""Deletes a user's threads, given their id and the ids of the threads that the store knows of.

With a time, only threads that began before it: the user may have come back since they were erased.
"""

ERASURE = "erasure"
_UNFINISHED = of_anyone(record="note", status=ERASURE)


def forget(
    shelf: Shelf,
    fact_ids: Sequence[str],
    sentences: Sequence[str] = (),
    requests: Mapping[str, Sequence[str]] | None = None,
) -> Forgotten:
    """Remove the facts and their history, and blank every sentence that states them or one of `sentences`.

    `requests` has, by message key, the clauses that asked for this. They are blanked whatever their words.
    """
    with shelf.lock:
        facts = shelf.all(Fact)
        gone = with_history(facts, fact_ids)
        kept = [fact for fact in facts if fact not in gone]
        statements = [*sentences, *(fact.text for fact in gone)]
        keep = [fact.text for fact in kept]

        sources = {key for fact in gone for key in fact.sources}
        messages = blanked(shelf.all(Message), statements, keep, sources, requests or {})
        requoted = [
            replace(fact, quote=quote) for fact in kept if (quote := blank(fact.quote, statements, keep)) != fact.quote
        ]
        shelf.taint()
        _forget_in_notes(shelf, {message.thread_id for message in messages}, statements, keep)
        shelf.put([*messages, *requoted])
        shelf.remove(gone)  # last, so that after a crash the same call can finish the job
    log.info("user %r: forgot %s and blanked %d messages", shelf.user_id, [fact.id for fact in gone], len(messages))
    return Forgotten(tuple(gone), len(messages))


def _forget_in_notes(shelf: Shelf, threads: set[str], statements: Sequence[str], keep: Sequence[str]) -> None:
    """A summary may say it in any words, so it goes whole; it is written again from the blanked messages."""
    for note in shelf.all(Note, status=[SUMMARY, AUDIT]):
        text = "\n".join(str(note.data.get(name, "")) for name in ("text", *AUDIT_DETAILS))
        states_it = blank(text, statements, keep) != text
        if note.topic == SUMMARY and (states_it or note.thread_id in threads):
            shelf.remove([note])
        elif states_it:
            shelf.put_unindexed([replace(note, data={k: v for k, v in note.data.items() if k not in AUDIT_DETAILS})])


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

    def erase(self, shelf: Shelf) -> list[str]:
        with shelf.lock:
            threads = {message.thread_id for message in shelf.all(Message)}
            threads.update(*(note.data["threads"] for note in shelf.all(Note, status=ERASURE)))
            note = Note(key=ERASURE, topic=ERASURE, at=checked_time(None), data={"threads": sorted(threads)})
            shelf.put_unindexed([note])
            self._delete_records(shelf, note)
        cleared = self._finish(shelf, note, before=None)
        log.info("erased user %r", shelf.user_id)
        return [] if cleared and self._clearers else sorted(threads)

    def resume(self) -> None:
        """Go on with erasures that were cut short. Their threads wait until there is a way to clear them."""
        for point in list(self._collection.scan(_UNFINISHED)):
            assert point.payload
            shelf = Shelf(self._collection, point.payload["metadata"]["user_id"])
            note = from_payload(Note, point.payload)
            if not note.data.get("records_gone"):
                self._delete_records(shelf, note)
            if self._clearers or not note.data["threads"]:
                self._finish(shelf, note, before=note.at)
            else:
                self._scrub()

    def _delete_records(self, shelf: Shelf, note: Note) -> None:
        shelf.taint()
        self._collection.delete(of_user(shelf.user_id, except_points=[point_id(shelf.user_id, Note, note.key)]))
        shelf.put_unindexed([replace(note, data={**note.data, "records_gone": True})])

    def _finish(self, shelf: Shelf, note: Note, before: datetime | None) -> bool:
        """If a checkpointer fails, the note stays, and the next start tries again."""
        cleared = True
        for clear_threads in list(self._clearers.values()):
            try:
                clear_threads(shelf.user_id, note.data["threads"], before)
            except Exception:
                log.exception("could not clear the threads of user %r", shelf.user_id)
                cleared = False
        if cleared:
            shelf.taint()
            shelf.remove([note])
        self._scrub()
        return cleared

    def _scrub(self) -> None:
        if self._collection.embedded:
            self._collection.embedded.scrub()
