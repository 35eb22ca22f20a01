"""Decide which parts of a stored text state a forgotten fact, and blank them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from threadkeep.memory_store.records import Message
from threadkeep.memory_store.text.languages import WORD, Language, Words, language_of, numbers, same_root, words
from threadkeep.memory_store.text.sentences import Span, clauses, is_question, phrases, sentences

BLANK = "[forgotten]"
TELLING_DIGITS = 4
"""A number this long, unless it is a year, gives a fact away with no other word around it."""


@dataclass(frozen=True)
class _Statement:
    """What to look for, to know that a text says the same."""

    language: Language
    words: Words
    content: frozenset[str]
    values: frozenset[str]
    """What gives it away: its numbers, and its names or else its last and longest words."""
    figures: frozenset[str]

    def shared(self, text: str) -> set[str]:
        found = set(self.language.content(text.replace(BLANK, "")))
        return {stem for stem in self.content if stem in found or any(same_root(stem, other) for other in found)}

    def is_in(self, text: str, *, nearby: bool = False) -> bool:
        if self.figures and self.figures & numbers(text):
            return True
        if not self.content:
            return f" {' '.join(self.words)} " in f" {' '.join(words(text))} " if nearby else self.words == words(text)
        shared = self.shared(text)
        if nearby or not shared & self.values:
            return nearby and bool(shared)
        personal = self.language.has(text, "self", "my", "you") and not is_question(text)
        return 2 * len(shared) > len(self.content) or (personal and not all(stem.isdigit() for stem in shared))


def states(text: str, statement: str) -> bool:
    """Whether the text says what the statement says, in the user's words or in an echo of them."""
    return _read(statement).is_in(text)


def blank(text: str, statements: Sequence[str], keep: Sequence[str], *, nearby: bool = False) -> str:
    """Replace each clause that says one of `statements` with "[forgotten]", sparing those that say one of `keep`.

    `nearby` is for a fact's own source and the reply to it, where any word of it is an echo.
    """
    targets = [target for statement in statements if (target := _read(statement)).is_in(text, nearby=True)]
    if not targets:
        return text
    kept = [_read(statement) for statement in keep]
    touched = [part for part in sentences(text) if any(target.is_in(part.text, nearby=True) for target in targets)]
    spans = [span for part in touched for clause in clauses(part) for span in _to_blank(clause, targets, kept, nearby)]
    parts, done = [], 0
    for span in spans:
        between = text[done : span.start]
        if not done or WORD.search(between) or "\n" in between:
            parts += [between, BLANK]
        done = span.end
    return "".join(parts) + text[done:]


def blanked(
    messages: Sequence[Message],
    statements: Sequence[str],
    keep: Sequence[str],
    sources: Collection[str],
    requests: Mapping[str, Sequence[str]],
) -> list[Message]:
    """The messages that change. `sources` and `requests` go by message key."""
    origins = [m for m in messages if m.key in sources or (m.role == "user" and any(s in m.text for s in statements))]
    nearby = {(m.thread_id, m.position + step) for m in origins for step in (0, 1)}
    changed = []
    for message in messages:
        text = message.text
        for clause in requests.get(message.key, ()):
            text = text.replace(clause, BLANK)
        text = blank(text, statements, keep, nearby=(message.thread_id, message.position) in nearby)
        if text != message.text:
            changed.append(replace(message, text=text, blanked=True, error=None))
    return changed


def _to_blank(clause: Span, targets: list[_Statement], kept: list[_Statement], nearby: bool) -> Iterator[Span]:
    stated = [target for target in targets if target.is_in(clause.text, nearby=nearby)]
    if not stated:
        return
    # Another fact has a claim on the clause only through words of its own.
    forgotten = frozenset().union(*(target.content for target in stated))
    rivals = [other for other in kept if other.is_in(clause.text) and other.shared(clause.text) - forgotten]
    if not rivals:
        yield clause
        return
    for phrase in phrases(clause):
        for target in stated:
            spared = frozenset().union(*(other.content for other in rivals))
            own = target.shared(phrase.text) - spared
            if not own & target.values and not (own and target.is_in(phrase.text)):
                continue
            if any(other.shared(phrase.text) - forgotten for other in rivals):
                yield from (phrase.part(*w.span()) for w in WORD.finditer(phrase.text) if target.shared(w[0]) & own)
            else:
                yield phrase
            break


def _read(statement: str) -> _Statement:
    language = language_of(statement)
    content = language.content(statement.replace(BLANK, ""))
    longest = sorted((stem for stem in content if stem != language.owned(statement)), key=len)[-1:]
    values = (language.names(statement) or {*content[-1:], *longest}) | {stem for stem in content if stem[0].isdigit()}
    figures = {n for n in numbers(statement) if len(n) >= TELLING_DIGITS and not 1900 <= int(n[:5]) <= 2100}
    return _Statement(language, words(statement), frozenset(content), frozenset(values), frozenset(figures))
