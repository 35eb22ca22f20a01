"""Tell an order to forget from other talk of forgetting, by its grammar alone."""

from dataclasses import dataclass, replace

from threadkeep.memory_store.text.languages import Language, Words, known_languages, language_of, words
from threadkeep.memory_store.text.sentences import Span, clauses, phrases, quoted_places, sentences

_LONGEST_ORDER = 500


@dataclass(frozen=True)
class Order:
    """A clause that tells the agent to forget or delete something."""

    clause: Span
    language: Language
    target: str
    """The words that say what, such as "that I smoke"."""
    of_memory: bool
    """False if the verb is as often said of files and text: "delete", "remove"."""

    @property
    def named(self) -> Words:
        """The stems that name the target. There are none in "forget what I just said"."""
        return self.language.content(self.target, "telling", "vague", "all", "polite", "greetings")

    @property
    def parts(self) -> list["Order"]:
        """One order for each thing listed: "my address and my age"."""
        return [replace(self, target=part.text) for part in phrases(Span(0, self.target))]

    @property
    def is_anchored(self) -> bool:
        """Whether the wording shows that something the user told is meant, and not the work at hand."""
        speaks_of_telling = self.language.has(self.target, "telling")
        if self.of_memory:
            return speaks_of_telling or not self.named or self.language.is_personal(self.target)
        return speaks_of_telling and self.language.has(self.target, "self", "you")


def orders_in(text: str) -> list[Order]:
    """The orders among the user's own words. Quoted and pasted ones are not theirs."""
    if not _verbs(words(text)):
        return []
    quoted = quoted_places(text)
    return [
        order
        for sentence in sentences(text)
        if _verbs(words(sentence.text))
        for clause in clauses(sentence)
        if (order := _order(clause)) and clause.start not in quoted
    ]


def is_order(clause: str) -> bool:
    """Whether the clause is such an order, and so no source of facts."""
    return _order(Span(0, clause)) is not None


def _order(clause: Span) -> Order | None:
    if (order := _read(clause)) is None:
        return None
    may_be_a_fact = order.named and order.language.is_personal(order.target)
    return order if order.of_memory or order.is_anchored or may_be_a_fact else None


def _verbs(said: Words) -> list[tuple[Language, range]]:
    vocabulary = set(said)
    return [
        (language, place)
        for language in known_languages()
        if any(verb[0] in vocabulary for verb in language.classes["forget"] | language.classes["delete"])
        for place in language.find(said, "forget", "delete")
    ]


def _read(clause: Span) -> Order | None:
    """An order's verb has only courtesies before it, unlike "I forget", "don't forget" and "did you forget"."""
    said = words(clause.text[:_LONGEST_ORDER])
    likeliest = language_of(clause.text)
    for language, verb in sorted(_verbs(said), key=lambda found: found[0] is not likeliest):
        courtesy, target = said[: verb.start], said[verb.stop :]
        object_first = language.begins(clause.text, "object_first") and not language.content(" ".join(target))
        if language.verb_last or object_first:
            courtesy, target = language.without(target, "filler"), language.without(courtesy, "object_first", "polite")
        if language.without(courtesy, "polite", "greetings", "agreement", "asides"):
            continue
        # In some languages the negation follows the verb or its object: "vergiss das nicht".
        rest = language.without(target, "polite", "filler", "others")
        if not language.find(rest[:1] + rest[-1:], "negation"):
            return Order(clause, language, " ".join(target), verb in language.find(said, "forget"))
    return None
