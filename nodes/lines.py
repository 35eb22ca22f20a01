"""Choose the lines of a message that the memory model is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from threadkeep.memory_store.forgetting import BLANK
from threadkeep.memory_store.languages import Language, language_of, words
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.secrets import MASKS
from threadkeep.memory_store.sentences import Span, clauses, is_question, phrases, quotations, sentences
from threadkeep.nodes.forget_wording import is_order

MAX_LINES = 30
MAX_BYTES = 3000
"""Bytes follow tokens more closely than characters do across scripts. With the prompt, this fits 4,096 tokens."""
LONGEST_LINE = 400
SHORT_ANSWER = 6
"""A message of up to this many words may make sense only beside the one before it."""
_CONTEXT_CHARS = 200


@dataclass(frozen=True)
class Line:
    """One clause of the user's message."""

    text: str
    sentence: str
    language: Language
    quoted: bool = False
    asks: bool = False


@dataclass(frozen=True)
class Context:
    """What came just before a message that does not stand alone."""

    said: str = ""
    """The user's own last sentence."""
    asked: str = ""
    """The assistant's closing question. Its statements are never shown, so its guesses cannot become facts."""


def lines_of(text: str) -> list[Line]:
    """The clauses that could hold a fact: no greetings, no code and no orders to forget."""
    quotes = iter(quotations(text))
    quote, found = next(quotes, None), []
    for sentence in sentences(text):
        language = language_of(sentence.text)
        parts = clauses(sentence)
        for clause in parts:
            while quote and quote.end <= clause.start:
                quote = next(quotes, None)
            quoted = bool(quote and quote.start <= clause.start and clause.end <= quote.end + 1)
            if (quoted and quote and quote.text.startswith("```")) or is_order(clause.text):
                continue
            asks = is_question(sentence.text) and (language.opens_with(clause.text, "asks") or clause is parts[-1])
            found += [
                Line(part, sentence.text[: 2 * LONGEST_LINE], language, quoted, asks)
                for part in _readable_parts(clause)
                if language.without(words(part), "greetings", "you", "joins", "filler")
            ]
    return found


def within_budget(lines: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """Split lines into those that fit one call and the rest.

    The user's words about themselves go first, and among those the ends of the message: pasted text lies between.
    """

    def priority(index: int) -> tuple[bool, bool, int]:
        line = lines[index]
        return line.quoted, not line.language.is_personal(line.text), min(index, len(lines) - 1 - index)

    chosen: dict[str, int] = {}
    size = 0
    for index in sorted(range(len(lines)), key=priority):
        text = lines[index].text
        cost = len(text.encode(errors="replace"))
        if text not in chosen and len(chosen) < MAX_LINES and size + cost <= MAX_BYTES:
            chosen[text] = index
            size += cost
    return [lines[index] for index in sorted(chosen.values())], [line for line in lines if line.text not in chosen]


def context_for(lines: Sequence[Line], earlier: Sequence[Message]) -> Context:
    first = lines[0]
    if first.language.is_personal(first.text) and first.language.content(first.text):
        return Context()
    last = {message.role: sentences(message.text[-_CONTEXT_CHARS:]) for message in earlier[-2:]}
    said, asked = (last[role][-1].text if last.get(role) else "" for role in ("user", "assistant"))
    if is_question(asked) and not first.asks and len(words(first.text)) <= SHORT_ANSWER:
        return Context(asked=" ".join(asked.split()))
    refers_back = first.language.has(first.text, "others") and BLANK not in said
    return Context(said=" ".join(said.split())) if refers_back else Context()


def _readable_parts(clause: Span) -> Iterator[str]:
    """The clause on one line, cut up if it is too long or if part of it is masked."""
    masked = any(mask in clause.text for mask in (*MASKS, BLANK))
    for part in phrases(clause) if masked or len(clause.text) > LONGEST_LINE else [clause]:
        text = " ".join(part.text.split())
        if BLANK not in text:
            yield from (text[start : start + LONGEST_LINE] for start in range(0, len(text), LONGEST_LINE))
