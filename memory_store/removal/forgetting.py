"""Forgetting a fact: it goes with its history, and is blanked wherever it was said."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from threadkeep.memory_store.audit import AUDIT, AUDIT_DETAILS
from threadkeep.memory_store.fact_changes import with_history
from threadkeep.memory_store.records import Fact, Forgotten, Message, Note
from threadkeep.memory_store.removal.blanking import blank, blanked
from threadkeep.memory_store.summaries import SUMMARY
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)


def forget(
    records: UserRecords,
    fact_ids: Sequence[str],
    sentences: Sequence[str] = (),
    requests: Mapping[str, Sequence[str]] | None = None,
    *,
    dry_run: bool = False,
) -> Forgotten:
    """Remove the facts and their history, and blank every sentence that states them or one of `sentences`.

    `requests` has, by message key, the clauses that asked for this. They are blanked whatever their words.
    """
    with records.lock:
        facts = records.all(Fact)
        gone = with_history(facts, fact_ids)
        kept = [fact for fact in facts if fact not in gone]
        statements = [*sentences, *(fact.text for fact in gone)]
        keep = [fact.text for fact in kept]

        sources = {key for fact in gone for key in fact.sources}
        messages = blanked(records.all(Message), statements, keep, sources, requests or {})
        requoted = [
            replace(fact, quote=quote) for fact in kept if (quote := blank(fact.quote, statements, keep)) != fact.quote
        ]
        if dry_run:
            return Forgotten(tuple(gone), len(messages))
        records.mark_for_scrub()
        _forget_in_notes(records, {message.thread_id for message in messages}, statements, keep)
        records.put([*messages, *requoted])
        records.remove(gone)  # last, so that after a crash the same call can finish the job
    log.info("user %r: forgot %s and blanked %d messages", records.user_id, [fact.id for fact in gone], len(messages))
    return Forgotten(tuple(gone), len(messages))


def _forget_in_notes(records: UserRecords, threads: set[str], statements: Sequence[str], keep: Sequence[str]) -> None:
    """A summary may say it in any words, so it goes whole; it is written again from the blanked messages."""
    for note in records.all(Note, status=[SUMMARY, AUDIT]):
        text = "\n".join(str(note.data.get(name, "")) for name in ("text", *AUDIT_DETAILS))
        states_it = blank(text, statements, keep) != text
        if note.topic == SUMMARY and (states_it or note.thread_id in threads):
            records.remove([note])
        elif states_it:
            records.put_unindexed([replace(note, data={k: v for k, v in note.data.items() if k not in AUDIT_DETAILS})])
