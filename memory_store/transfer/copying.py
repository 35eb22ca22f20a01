"""A user's records out of a store, and into one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadkeep.memory_store.checks import wording
from threadkeep.memory_store.embedding.kinds import guess_kinds
from threadkeep.memory_store.lease import LEASE
from threadkeep.memory_store.messages import BATCH, append
from threadkeep.memory_store.qdrant.collection import FORMAT, Progress
from threadkeep.memory_store.qdrant.payloads import to_json
from threadkeep.memory_store.records import Fact, Message, Note
from threadkeep.memory_store.removal.erasing import ERASURE
from threadkeep.memory_store.transfer.formats import Bundle, read_bundle
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    facts: int
    messages: int
    already_there: int
    of_other_users: int
    """Rows left out because the file names another user for them."""


def export(records: UserRecords) -> dict[str, Any]:
    with records.lock:
        facts = records.all(Fact)
        return {
            "threadkeep_format": FORMAT,
            "user_id": records.user_id,
            "facts": [to_json(fact) for fact in facts if not fact.replaced_at],
            "history": [to_json(fact) for fact in facts if fact.replaced_at],
            "messages": [to_json(message) for message in records.all(Message)],
            "notes": [to_json(note) for note in _lasting(records.all(Note))],
        }


def import_from(
    records: UserRecords, source: Mapping[str, Any] | str | Path, extract: bool, progress: Progress | None
) -> Imported:
    bundle = read_bundle(source, records.user_id)
    facts, messages = _new_facts(records, bundle), _new_messages(records, bundle, extract)
    total = len(facts) + len(messages)
    for start in range(0, len(facts), BATCH):
        batch = facts[start : start + BATCH]
        records.add(batch if bundle.is_export else _with_kinds(records, batch))
        if progress:
            progress(min(start + BATCH, len(facts)), total)
    for start in range(0, len(messages), BATCH):
        append(records, messages[start : start + BATCH])
        if progress:
            progress(len(facts) + min(start + BATCH, len(messages)), total)
    known_notes = records.get(Note, (note.key for note in bundle.notes))
    records.put_unindexed([note for note in _lasting(bundle.notes) if note.key not in known_notes])
    log.info("imported %d facts and %d messages for user %r", len(facts), len(messages), records.user_id)
    return Imported(len(facts), len(messages), len(bundle.facts) + len(bundle.messages) - total, bundle.of_other_users)


def _new_facts(records: UserRecords, bundle: Bundle) -> list[Fact]:
    known = records.all(Fact)
    ids, wordings = {fact.id for fact in known}, {wording(fact.text) for fact in known if not fact.replaced_at}
    new = []
    for fact in bundle.facts:
        fact = replace(fact, text=records.masked(fact.text), quote=records.masked(fact.quote))
        if fact.id not in ids and (fact.replaced_at or wording(fact.text) not in wordings):
            new.append(fact)
            ids.add(fact.id)
            if not bundle.is_export:  # a list may repeat itself; an export is taken as it is
                wordings.add(wording(fact.text))
    return new


def _new_messages(records: UserRecords, bundle: Bundle, extract: bool) -> list[Message]:
    known = {message.key for message in records.all(Message)} if bundle.messages else set()
    new = {message.key: message for message in bundle.messages if message.key not in known}
    return [
        replace(message, extraction="pending")
        if extract and (message.role, message.extraction) == ("user", "skipped")
        else message
        for message in sorted(new.values(), key=lambda message: (message.thread_id, message.position))
    ]


def _with_kinds(records: UserRecords, facts: Sequence[Fact]) -> list[Fact]:
    kinds = guess_kinds([fact.text for fact in facts], records.collection.embedder)
    return [replace(fact, kind=kind) if fact.kind == "other" else fact for fact, kind in zip(facts, kinds, strict=True)]


def _lasting(notes: Sequence[Note]) -> list[Note]:
    """Not those that mark work in progress: importing an erasure's mark would start one."""
    return [note for note in notes if note.topic not in (LEASE, ERASURE)]
