"""Showing each entry of a set once, where both a fact and the message that stated it were recalled."""

from collections.abc import Sequence

import regex

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search.changes import subject_of
from threadkeep.memory_store.search.reasons import CALLED_FOR, is_gathered
from threadkeep.memory_store.text.languages import ANY_LANGUAGE
from threadkeep.memory_store.text.sentences import sentences

_NUMBER = regex.compile(r"\d+")


def without_repeats(facts: Sequence[Fact], messages: Sequence[Message]) -> tuple[list[Fact], list[Message]]:
    """A message goes if its facts tell all of it. If it stays, its facts with a figure go, so none counts twice."""
    kept = [message for message in messages if not _is_told_by(facts, message)]
    shown = {message.key for message in kept if is_gathered(message)}
    return [fact for fact in facts if not _repeats_a_figure(fact, shown)], kept


def _is_told_by(facts: Sequence[Fact], message: Message) -> bool:
    if message.outdated_at or not (is_gathered(message) or CALLED_FOR in message.signals):
        return False
    # A fact that was said twice may stand for two purchases, which only its messages show.
    its_own = [fact for fact in facts if fact.sources == (message.key,)]
    if not its_own or message.excerpt:
        return False
    told = " ".join(f"{fact.text} {fact.quote}" for fact in its_own)
    claims = " ".join(sentence.text for sentence in sentences(message.text) if _may_be_an_entry(sentence.text))
    return _content_of(claims or message.text) <= _content_of(told)


def _may_be_an_entry(sentence: str) -> bool:
    return bool(_NUMBER.search(sentence)) or ANY_LANGUAGE.has(
        sentence, "task", "done", "plan", "taste", "change", "counts"
    )


def _content_of(text: str) -> set[str]:
    return {*subject_of(text), *_NUMBER.findall(text)}


def _repeats_a_figure(fact: Fact, shown: set[str]) -> bool:
    if fact.happened_at and fact.happened_at > fact.at:  # a plan, whose date the message may give only as "Friday"
        return False
    return bool(fact.sources and _NUMBER.search(fact.text)) and set(fact.sources) <= shown
