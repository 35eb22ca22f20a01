"""What a search can tell from the words of its query, before it looks at the store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

import regex

from threadkeep.memory_store.text import cues
from threadkeep.memory_store.text.keywords import fold, identifiers, irregular_forms, is_unspaced, pairs, stem, words
from threadkeep.memory_store.text.languages import Language, WordClass, language_of
from threadkeep.memory_store.text.passages import passages
from threadkeep.memory_store.text.periods import Period, period_in

READ_CHARS = 2000
"""Of a longer query, the two ends are read: that is where people put the question about what they paste."""
MAX_TOPIC_WORDS = 48
FOLLOW_UP_WORDS = 3
"""With more topic words than this, a question stands on its own."""
IDENTIFYING_DIGITS = 4

_GRAMMAR: tuple[WordClass, ...] = (
    "self",
    "my",
    "you",
    "joins",
    "asks",
    "if",
    "would",
    "also",
    "filler",
    "all",
    "greetings",
)


@dataclass(frozen=True)
class Question:
    texts: tuple[str, ...]
    """What to embed. These are passages, so a message that was just stored is not embedded again."""
    plain: str
    topic: tuple[str, ...]
    """Its words, less grammar, dates and talk about talking."""
    codes: tuple[str, ...]
    period: Period | None
    language: Language
    speakers: tuple[str, ...] = ()
    """The speakers of stored messages that it names."""

    def has(self, cue: cues.Cue) -> bool:
        return cues.has(cue, self.plain)

    def without(self, cue: cues.Cue) -> "Question":
        """With these words out of the topic, unless they are all of it."""
        return replace(self, topic=tuple(cues.without(cue, f" {' '.join(self.topic)} ").split()) or self.topic)

    @property
    def keywords(self) -> tuple[str, ...]:
        """A query for "The Who" has no topic but must find it."""
        return self.topic or tuple(self.plain.split()[:MAX_TOPIC_WORDS])

    @property
    def only_names_a_time(self) -> bool:
        return not self.topic and (self.period is not None or self.has("last_time"))

    @property
    def has_subject(self) -> bool:
        """Not so for a greeting, or for "what is 17 × 23?"."""
        return any(not word.isdigit() or len(word) >= IDENTIFYING_DIGITS for word in self.topic)

    @property
    def is_about_the_user(self) -> bool:
        """As "What do you know about me?" is."""
        return not self.topic and not self.only_names_a_time and self.language.has(self.plain, "self", "my")

    @property
    def is_follow_up(self) -> bool:
        leans = self.has("refers_back") or self.language.opens_with(self.plain, "joins")
        return leans and len(self.topic) <= FOLLOW_UP_WORDS

    def after(self, earlier: "Question") -> "Question":
        """This question with the subject of an earlier one."""
        return replace(
            self,
            texts=self.texts + earlier.texts,
            topic=tuple(dict.fromkeys(self.topic + earlier.topic))[:MAX_TOPIC_WORDS],
            codes=self.codes + earlier.codes,
        )

    def about(self, speakers: Sequence[str]) -> "Question":
        """With their names taken out: people rarely say their own, so a name would match those who address them."""
        names = regex.compile(rf"\b(?:{'|'.join(speakers)})(?:['’]s)?\b ?", regex.IGNORECASE)
        texts = tuple(names.sub("", text).strip() or text for text in self.texts)
        topic = tuple(word for word in self.topic if word not in speakers)
        return replace(self, texts=texts, topic=topic or self.topic, speakers=tuple(speakers))

    def roots(self) -> list[tuple[str, ...]]:
        """For each topic word, the strings of which a plain text contains one if it has that word in any form."""
        found: list[tuple[str, ...]] = []
        for word in self.topic:
            if is_unspaced(word):
                found += [(pair,) for pair in pairs(word) or [word]]
            else:
                found.append((_root(word), *(f" {form} " for form in irregular_forms(word))))
        return list(dict.fromkeys(found))


def read_question(text: str, now: datetime | None = None) -> Question:
    """Without `now`, dates are words like any other."""
    read = text if len(text) <= READ_CHARS else f"{text[-READ_CHARS // 2 :]} {text[: READ_CHARS // 2]}"
    period = period_in(read, now) if now else None
    rest = cues.plain(" ".join(fold(read).split()).replace(period.phrase, " ") if period else read)
    rest = cues.without("grammar", cues.without("talk", cues.without("last_time", rest)))
    language = language_of(read)
    spaced, unspaced = _grammar(language)
    for word in unspaced:
        rest = rest.replace(word, " ")
    topic = dict.fromkeys(word for word in rest.split() if word not in spaced)
    spans = passages(text)
    ends = tuple(dict.fromkeys(text[start:end] for start, end in (spans[0], spans[-1])))
    return Question(ends, cues.plain(read), tuple(topic)[:MAX_TOPIC_WORDS], tuple(identifiers(read)), period, language)


def _root(word: str) -> str:
    stemmed = stem(word)
    if word.isdigit() or len(word) < 3:
        return f" {word} "
    # A stem need not be the start of its word: study, studi.
    return " " + (stemmed if word.startswith(stemmed) else stemmed.removesuffix("i"))[:6]


@cache
def _grammar(language: Language) -> tuple[frozenset[str], list[str]]:
    """The words that carry no topic: those that stand between spaces, and the others, longest first."""
    entries = [entry for name in _GRAMMAR for entry in language.classes.get(name, ())]
    spaced = {part for entry in entries if len(entry) == 1 for part in words(entry[0])}
    unspaced = ["".join(entry) for entry in entries if is_unspaced(entry[0])]
    return frozenset(spaced), sorted(unspaced, key=len, reverse=True)
