"""Check the model's answer against the conversation. Whatever fails a check changes nothing, and is reported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from threadkeep.memory_store.checks import MAX_FACT_CHARS, MAX_ID_CHARS, clean
from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.similarity import similarities
from threadkeep.memory_store.records import BLANK, Candidate, Decision, Fact, Message
from threadkeep.memory_store.text.secrets import MASKS
from threadkeep.memory_store.text.sentences import Span
from threadkeep.nodes.facts.full.pasted import is_pasted
from threadkeep.nodes.facts.full.prompt import Addition, Answer, Entry
from threadkeep.nodes.facts.full.view import NEW_CHARS, View
from threadkeep.nodes.facts.support import date_numbers, find_words, share_said, unsaid_name_or_number

CONFIDENCE = 0.9
LEAST_SHARE_SAID = 0.5
"""The share of a fact's words that must occur in the conversation.

With fewer, the fact must at least be close in meaning.
"""
LEAST_SIMILARITY = 0.4
STILL_FOR = timedelta(days=3)
"""A passing state that the user says they are still in lasts at least this much longer."""
LIKELY_YEARS = range(1800, 2300)


@dataclass(frozen=True)
class Changes:
    """What one message changes. A fact is named by its id, or as "A1" if this very answer adds it."""

    message: Message
    decisions: dict[str, Decision] = field(default_factory=dict)
    """By the name under which a later message may refer to the fact."""
    ended: list[str] = field(default_factory=list)


class _RefusedError(Exception):
    """Its message is the reason."""


def check(answer: Answer, view: View, embedder: Embedder) -> tuple[list[Changes], list[Candidate]]:
    """The changes for each new message, in order, and what was refused."""
    changes = {message.key: Changes(message) for message in view.new}
    refused = [_refusal(m.text, "the message is too long to read in full") for m in view.new if len(m.text) > NEW_CHARS]
    for number, addition in enumerate(answer.add, 1):
        try:
            message, quote = _cited(addition, view)
            candidate = _candidate(addition, message, quote, view, embedder)
            changes[message.key].decisions[f"A{number}"] = Decision(candidate, replaces=_ids(addition.replaces, view))
        except _RefusedError as reason:
            refused.append(_refusal(addition.text, str(reason)))
    for entry in [*answer.confirm, *answer.end]:
        try:
            message, quote = _cited(entry, view)
        except _RefusedError as reason:
            refused.append(_refusal(entry.quote, str(reason)))
            continue
        if entry in answer.end:
            changes[message.key].ended.extend(_ids([entry.fact], view))
        elif (fact := view.facts.get(entry.fact)) and not fact.replaced_at:
            until = fact.expires_at and max(fact.expires_at, message.at + STILL_FOR)
            again = Candidate(fact.text, quote.text, fact.kind, CONFIDENCE, about=fact.about, expires_at=until)
            changes[message.key].decisions[entry.fact] = Decision(again, repeats=fact.id)
    return list(changes.values()), refused


def own_words(entry: Entry, view: View) -> tuple[Message, Span] | None:
    """The new message that the entry cites, and where its quote stands there. None if the user never said it."""
    named = view.messages.get(entry.message)
    for message in sorted(view.new, key=lambda message: message != named):  # models miscount more than they misquote
        if quote := find_words(entry.quote, message.text):
            return message, quote
    return None


def _cited(entry: Entry, view: View) -> tuple[Message, Span]:
    if not (found := own_words(entry, view)):
        raise _RefusedError("it cites words that the user did not say")
    if is_pasted(found[1], found[0].text):
        raise _RefusedError("the user is only quoting it")
    return found


def _candidate(addition: Addition, message: Message, quote: Span, view: View, embedder: Embedder) -> Candidate:
    text = " ".join(clean(addition.text).split()).rstrip(".。")
    about = " ".join(clean(addition.about or "").split())[:MAX_ID_CHARS]
    if not text or len(text) > MAX_FACT_CHARS:
        raise _RefusedError("it is empty, or too long for a fact")
    if any(label in text for label in (*MASKS, BLANK)):
        raise _RefusedError("it is about a secret, or about something forgotten")
    said = list(_said_up_to(message, view))
    sources = "\n".join([*said, *(f"{fact.text} {fact.about or ''}" for fact in view.known)])
    dates = date_numbers(quote.text, message.at.date(), [addition.day, addition.until])
    if unsaid := unsaid_name_or_number(text, sources, about=about, dates=dates):
        raise _RefusedError(f"nobody said {unsaid!r}")
    if not _follows_from(text, quote.text, said, _facts_named(addition.replaces, view), embedder):
        raise _RefusedError("the conversation does not say it")
    return Candidate(
        text,
        quote.text,
        addition.kind or "other",
        CONFIDENCE,
        about=about or None,
        happened_at=_midnight(addition.day, message),
        expires_at=_midnight(addition.until, message, days_later=1),
    )


def _said_up_to(message: Message, view: View) -> Iterator[str]:
    """What was said in the message's thread, as far as it is shown, with the message itself last."""
    for earlier in view.messages.values():
        if earlier.thread_id == message.thread_id and earlier.position <= message.position:
            yield f"{earlier.name or ''} {earlier.text}".strip()


def _follows_from(text: str, quote: str, said: Sequence[str], replaced: Sequence[Fact], embedder: Embedder) -> bool:
    """A fact may be in other words than its quote, but it cannot be about something else.

    Of the known facts, only those that it replaces count as support.
    """
    if share_said(text, "\n".join([*said, *(fact.text for fact in replaced)])) >= LEAST_SHARE_SAID:
        return True
    with_its_question = f"{said[-2][-200:]} {quote}" if len(said) > 1 else quote
    return max(similarities(embedder, text, [quote, with_its_question, said[-1][:200]])) >= LEAST_SIMILARITY


def _facts_named(names: Sequence[str], view: View) -> list[Fact]:
    return [view.facts[name] for name in names if name in view.facts]


def _ids(names: Sequence[str], view: View) -> tuple[str, ...]:
    """Only a fact that the model was shown, or has just added, can be changed by it."""
    return (*(fact.id for fact in _facts_named(names, view)), *(name for name in names if _is_added(name)))


def _is_added(name: str) -> bool:
    return name[:1] == "A" and name[1:].isdigit()


def _midnight(day: date | None, message: Message, days_later: int = 0) -> datetime | None:
    """In the message's time zone. A model may write the year 9999 for "never"."""
    if not day or day.year not in LIKELY_YEARS:
        return None
    return datetime.combine(day + timedelta(days=days_later), time(), message.at.tzinfo)


def _refusal(text: str, reason: str) -> Candidate:
    return Candidate(clean(text[:400]), confidence=0.0, rejected=reason)
