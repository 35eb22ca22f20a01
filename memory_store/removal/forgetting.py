"""Forgetting a fact: it goes with its history, and is blanked wherever it was stated."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from threadkeep.memory_store.audit import AUDIT, AUDIT_DETAILS, without_words
from threadkeep.memory_store.embedding import similarity
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.fact_changes import with_history
from threadkeep.memory_store.records import Blanked, Fact, Forgotten, Message, Note
from threadkeep.memory_store.removal.blanking import Blanker, blank_spans, without_item
from threadkeep.memory_store.removal.sources import SAME_STATEMENT, Similarities, reworded_clauses
from threadkeep.memory_store.removal.statements import Statement
from threadkeep.memory_store.summaries import SUMMARY
from threadkeep.memory_store.text.languages import WORD
from threadkeep.memory_store.text.sentences import Span, all_clauses
from threadkeep.memory_store.user_records import UserRecords

log = logging.getLogger(__name__)

AGENTS_NOTES = ("notebook", "tool_output")
"""The topics of the notes that an agent with planning tools keeps."""

ExactWords = Mapping[str, Sequence[str]]
"""By message key, substrings of that message."""

_TITLE = re.compile(r"\bthe \w+", re.IGNORECASE)
"""In a tool's arguments, a model calls the user whatever suits the tool: "the guest", "the patient"."""


def forget(
    records: UserRecords,
    fact_ids: Sequence[str],
    sentences: Sequence[str] = (),
    requests: ExactWords | None = None,
    *,
    dry_run: bool = False,
) -> Forgotten:
    """Remove the facts and their history, and blank whatever states them or one of `sentences`.

    A fact that lists one of `sentences` among other things loses that item. `requests` are words that the caller
    asks to have blanked as they stand, whatever they say: the request to forget, and any that a model has cited.
    A dry run gives the same result and changes nothing.

    An agent reaches what it can recall. But any agent may have repeated a fact that all share, so such a fact is
    blanked in all of their messages. The result shows only what this agent can see.
    In a space, an author reaches only their own records.
    """
    asker = records
    with records.lock:
        if any(fact.agent is None for fact in records.get(Fact, fact_ids).values()):
            records = records.whole
        facts, messages = _within_reach(records, fact_ids)
        gone = with_history(facts, fact_ids)
        staying = {fact.id: fact for fact in facts}
        for fact in gone:
            del staying[fact.id]
        kept = [_without_items(fact, sentences) for fact in staying.values()]
        blanker = Blanker([*sentences, *(fact.text for fact in gone)], [fact.text for fact in kept])
        similarities = partial(similarity.similarities, records.collection.embedder)

        known = _known_spans(messages, gone, requests or {}, blanker, similarities)
        changed = _blanked(messages, known, blanker)
        report = tuple(
            Blanked(m.thread_id, m.id, m.text, changed[m.key].text)
            for m in messages
            if m.key in changed and asker.can_see(m)
        )
        if not dry_run:
            requoted = (_requoted(fact, blanker, known) for fact in kept)
            rewritten = [fact for fact in requoted if fact != staying[fact.id]]
            waiting = [changed.get(m.key, m) for m in messages if m.extraction in ("pending", "failed")]
            unread = [replace(m, extraction="skipped") for m in waiting if _may_restate(m, gone, similarities)]
            records.mark_for_scrub()
            _forget_in_notes(records, list(changed.values()), blanker)
            records.put([*(changed | {message.key: message for message in unread}).values(), *rewritten])
            records.remove(gone)  # last, so that after a crash the same call can finish the job
            log.info("%s: forgot %s and blanked %d messages", records, [f.id for f in gone], len(report))
    return Forgotten(tuple(filter(asker.can_see, gone)), len(report), report)


def _within_reach(records: UserRecords, fact_ids: Sequence[str]) -> tuple[list[Fact], list[Message]]:
    if records.author is None:
        return records.all(Fact), records.all(Message)
    if any(fact.author != records.author for fact in records.get(Fact, fact_ids).values()):
        raise InvalidInputError("An author can forget only their own facts; for another's, leave out author=.")
    return records.all(Fact, author=records.author), records.all(Message, author=records.author)


def _without_items(fact: Fact, sentences: Sequence[str]) -> Fact:
    for sentence in sentences:
        fact = replace(fact, text=without_item(fact.text, sentence) or fact.text)
    return fact


def _known_spans(
    messages: Sequence[Message], gone: Sequence[Fact], exact: ExactWords, blanker: Blanker, similarities: Similarities
) -> dict[str, list[Span]]:
    """By message key, the spans to blank that a search for the fact's words would miss.

    These are the caller's `requests`, and the clauses that stated the fact in other words.
    """
    by_key = {message.key: message for message in messages}
    known = {
        key: [span for words in exact[key] for span in _places_of(words, by_key[key].text)]
        for key in exact.keys() & by_key.keys()
    }
    for fact in gone:
        for source in (by_key[key] for key in fact.sources if key in by_key and by_key[key].role == "user"):
            for clause in reworded_clauses(fact, source, similarities):
                known.setdefault(source.key, []).extend(blanker.spans_in_source(clause, fact.text))
    return known


def _places_of(words: str, text: str) -> Iterator[Span]:
    """Not within longer words: "Tom" is not in "Tomorrow"."""
    insides = {place for word in WORD.finditer(text) for place in range(word.start() + 1, word.end())}
    start = text.find(words) if words.strip() else -1
    while start >= 0:
        if start not in insides and start + len(words) not in insides:
            yield Span(start, words)
        start = text.find(words, start + len(words))


def _blanked(messages: Sequence[Message], known: Mapping[str, list[Span]], blanker: Blanker) -> dict[str, Message]:
    """The messages that change, by key. The user's go first, since what remains of them tells what a reply echoes."""
    changed: dict[str, Message] = {}
    answered: dict[tuple[str, int], str] = {}
    for message in sorted(messages, key=lambda message: message.role != "user"):
        answers = answered.get((message.thread_id, message.position)) if message.role == "assistant" else None
        spans = known.get(message.key, []) + blanker.spans(message.text, message.role, answers=answers)
        if (text := blank_spans(message.text, spans)) == message.text:
            continue
        changed[message.key] = replace(message, text=text, blanked=True, error=None)
        if message.role == "user":
            answered[message.thread_id, message.position + 1] = text
            if known.get(message.key):  # "Yes, since May" leaves the fact's words in the question before it
                answered.setdefault((message.thread_id, message.position - 1), text)
    return changed


def _requoted(fact: Fact, blanker: Blanker, known: Mapping[str, list[Span]]) -> Fact:
    """A fact that stays, with its quote blanked as its source is."""
    if fact.quote == fact.text:
        return fact
    removed = (span.text for key in fact.sources for span in known.get(key, ()))
    spans = [place for words in removed for place in _places_of(words.rstrip(".!"), fact.quote)]
    return replace(fact, quote=blank_spans(fact.quote, spans + blanker.spans(fact.quote, "user")))


def _may_restate(message: Message, gone: Sequence[Fact], similarities: Similarities) -> bool:
    """Whether a message that no model has read yet may say one of the facts in other words, and so bring it back."""
    for fact in gone:
        statement = Statement(fact.text)
        main_words = statement.details or set(statement.stems[-1:])
        if main_words.isdisjoint(statement.language.content(message.text)):
            continue
        clauses = [c.text for c in all_clauses(message.text) if main_words & set(statement.language.content(c.text))]
        if clauses and max(similarities(fact.text, clauses)) >= SAME_STATEMENT:
            return True
    return False


def _forget_in_notes(records: UserRecords, changed: Sequence[Message], blanker: Blanker) -> None:
    """A summary may say it in any words, so one that covers a blanked message goes whole, to be written again."""
    first_changed: dict[str | None, int] = {}
    for message in changed:
        first_changed[message.thread_id] = min(message.position, first_changed.get(message.thread_id, message.position))
    for note in records.all(Note, status=SUMMARY):
        covers_it = note.thread_id in first_changed and first_changed[note.thread_id] < note.data.get("covers", 0)
        if covers_it or blanker.spans(str(note.data.get("text", "")), "assistant"):
            records.remove([note])
    for note in records.all(Note, status=AGENTS_NOTES):
        if blanker.spans(str(note.data.get("text", "")), "assistant"):
            records.remove([note])
    for note in records.all(Note, status=AUDIT):
        # The arguments are JSON, in which a line break is a backslash and a letter.
        details = "\n".join(str(note.data.get(name, "")) for name in AUDIT_DETAILS).replace("\\n", "\n")
        if blanker.spans(details, "assistant") or blanker.spans(_TITLE.sub("user", details), "assistant"):
            records.put_unindexed([without_words(note)])
