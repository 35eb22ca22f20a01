"""What the words of two facts allow: the checks on a model's "same" and "replaces". Pure."""

from dataclasses import dataclass
from functools import cached_property

from threadkeep.memory_store.languages import Language, Words, akin, language_of, words
from threadkeep.memory_store.records import Candidate, Fact
from threadkeep.memory_store.sentences import Span, phrases

LIKELY_REPEAT = 0.95
"""Above this cosine a fact is a likely repeat. Corrections score as high (a changed digit: 0.99), so words decide."""
PARAPHRASE = 0.8
"""The least cosine at which a model's "same" is believed of facts in different words."""


@dataclass(frozen=True)
class Pair:
    """A new candidate beside a known fact, whose `score` is their cosine."""

    new: Candidate
    old: Fact

    @cached_property
    def language(self) -> Language:
        return language_of(f"{self.new.text} {self.old.text}")

    @cached_property
    def new_stems(self) -> Words:
        return self.language.content(self.new.text)

    @cached_property
    def old_stems(self) -> Words:
        return self.language.content(self.old.text)

    @property
    def is_repeat(self) -> bool:
        """A likely repeat that the words confirm. It needs no model."""
        new, old = (self.language.without(words(fact.text), "also", "now") for fact in (self.new, self.old))
        return new == old and ((self.old.score or 0) > LIKELY_REPEAT or words(self.new.text) == words(self.old.text))

    @property
    def is_denial(self) -> bool:
        """The same statement with its negation added or taken away. It needs no model either."""
        return self._opposed and self.new_stems == self.old_stems and self._same_subject and not self._other_day

    @property
    def is_correction(self) -> bool:
        """The same words with another number, or in another order. Whatever it is, it is not a repeat."""
        new, old = ([stem for stem in stems if not stem[0].isdigit()] for stems in (self.new_stems, self.old_stems))
        same_length = len(self.new_stems) == len(self.old_stems)
        return same_length and self.new_stems != self.old_stems and sorted(new) == sorted(old)

    @property
    def may_repeat(self) -> bool:
        """Whether nothing would be lost by keeping only the old fact."""
        if self._opposed or self.is_correction or self._other_day:
            return False
        added, dropped = set(self.new_stems) - set(self.old_stems), set(self.old_stems) - set(self.new_stems)
        if not added:
            return self._same_subject
        particular = self.language.names(self.new.text) | {stem for stem in added if stem[0].isdigit()}
        if added & particular or len(added) > len(dropped) or self.language.has(self.new.quote, "also"):
            return False
        return (self.old.score or 0) >= (LIKELY_REPEAT if self._one_word_swapped else PARAPHRASE)

    @property
    def may_replace(self) -> bool:
        """Whether the new fact could end the old one without taking anything true along."""
        language, said = self.language, f"{self.new.text} {self.new.quote}"
        adds = language.has(said, "also") and not self._opposed
        if adds or not self._same_subject or self._leaves_a_part:
            return False
        about_the_same_thing = _among(self.old_stems[-1:], self.new_stems) or _among(
            self.new_stems[-1:], self.old_stems
        )
        if self.old.kind == "safety":
            return about_the_same_thing or self.is_correction
        return about_the_same_thing or not self._opposed or language.has(said, "now")

    @property
    def _opposed(self) -> bool:
        return self.language.has(self.new.text, "negation") != self.language.has(self.old.text, "negation")

    @property
    def _other_day(self) -> bool:
        return bool(self.new.happened_at and self.old.happened_at and self.new.happened_at != self.old.happened_at)

    @property
    def _same_subject(self) -> bool:
        """A fact about "my sister" bears only on facts that mention her."""
        sides = ((self.new.text, self.old_stems), (self.old.text, self.new_stems))
        return all(_among([owner], other) for text, other in sides if (owner := self.language.owned(text)))

    @property
    def _leaves_a_part(self) -> bool:
        """Whether the old fact joins several things, of which the new one passes over some."""
        parts = (self.language.content(part.text) for part in phrases(Span(0, self.old.text)))
        touched = [_among(stems, self.new_stems) for stems in parts if stems]
        return self.language.has(self.old.text, "joins") and len(touched) > 1 and not all(touched)

    @property
    def _one_word_swapped(self) -> bool:
        new, old = words(self.new.text), words(self.old.text)
        return len(new) == len(old) and sum(a != b for a, b in zip(new, old, strict=True)) == 1


def _among(stems: Words | list[str], others: Words) -> bool:
    return any(akin(stem, other) for stem in stems for other in others)
