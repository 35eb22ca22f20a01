"""Tell an order to forget from other talk of forgetting, by its grammar alone."""

from dataclasses import dataclass

from threadkeep.memory_store.languages import Language, Words, known_languages, language_of, words
from threadkeep.memory_store.sentences import Span, clauses, quotations, sentences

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
        return self.language.content(self.target, "telling", "all", "polite", "greetings")

    @property
    def is_anchored(self) -> bool:
        """Whether the wording shows that something the user told is meant, and not the work at hand."""
        speaks_of_telling = self.language.has(self.target, "telling")
        if self.of_memory:
            return speaks_of_telling or not self.named or self.language.is_personal(self.target)
        return speaks_of_telling and self.language.has(self.target, "self", "my", "you")


def orders_in(text: str) -> list[Order]:
    """The orders among the user's own words. Quoted and pasted ones are not theirs."""
    if not _verbs(words(text)):
        return []
    quotes = quotations(text)
    return [
        order
        for sentence in sentences(text)
        if _verbs(words(sentence.text))
        for clause in clauses(sentence)
        if (order := _read(clause)) and not any(q.start <= clause.start < q.end for q in quotes)
    ]


def is_order(clause: str) -> bool:
    """Whether the clause is such an order, and so no source of facts."""
    order = _read(Span(0, clause))
    return order is not None and (order.of_memory or order.is_anchored or order.language.is_personal(order.target))


def _verbs(said: Words) -> list[tuple[Language, range]]:
    vocabulary = set(said)
    return [
        (language, place)
        for language in known_languages()
        if any(verb[0] in vocabulary for verb in language.classes["forget"] | language.classes["delete"])
        for place in language.find(said, "forget", "delete")
    ]


def _read(clause: Span) -> Order | None:
    """An order's verb has only courtesies before it, which rules out "I forget", "don't forget" and "did you forget"."""
    said = words(clause.text[:_LONGEST_ORDER])
    likeliest = language_of(clause.text)
    for language, verb in sorted(_verbs(said), key=lambda found: found[0] is not likeliest):
        before, after = said[: verb.start], said[verb.stop :]
        courtesy, target = (after, before) if language.verb_last else (before, after)
        if language.without(courtesy, "polite", "greetings", "agreement"):
            continue
        # In some languages the negation follows the verb: "vergiss das nicht".
        rest = language.without(target, "polite", "filler", "others")
        negated_after = bool(language.find(rest[:1], "negation")) and not language.verb_last
        if not negated_after:
            return Order(clause, language, " ".join(target), verb in language.find(said, "forget"))
    return None
