"""Read a text as words: which language it is in, which words carry content, and which closed classes occur."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, get_args

import regex
import Stemmer
import yaml

WordClass = Literal[
    "self", "my", "you", "others", "things", "negation", "joins", "because", "asks", "if", "would", "suppose", "also",
    "now", "always", "maybe", "past", "coming", "agreement", "asides", "filler", "remind", "forget", "delete",
    "object_first", "formerly", "polite", "telling", "vague", "all", "greetings",
]  # fmt: skip
Words = tuple[str, ...]

_GRAMMAR: tuple[WordClass, ...] = (
    "self", "my", "you", "others", "negation", "joins", "asks", "if", "would", "also", "now", "agreement", "asides",
    "filler",
)  # fmt: skip

# Scripts written without spaces are read a character at a time. An elided article or pronoun (j', l') is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
WORD = regex.compile(
    rf"[{_UNSPACED}]|\d+(?:[.,]\d+)*|(?i:[cdjlmnst]|qu)['’](?=\p{{L}}|$)|{_LETTER}+(?:['’]{_LETTER}+)?", regex.V1
)
_SHORTEST_ROOT = 5
"""Stems that agree this far, one being the start of the other, are forms of one word: allerg(ic), allergi(es)."""


def words(text: str) -> Words:
    """The text's words and numbers, folded so that case and typography do not matter."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("ё", "е")
    return tuple(WORD.findall(folded))


def placed_words(text: str) -> tuple[Words, list[tuple[int, int]]]:
    """The words, and where each starts and ends in the text."""
    tokens = list(WORD.finditer(text))
    return tuple("".join(words(token[0])) for token in tokens), [token.span() for token in tokens]


def numbers(text: str) -> set[str]:
    return {word.replace(",", "").replace(".", "") for word in words(text) if word[0].isdigit()}


def same_root(stem: str, other: str) -> bool:
    """Whether two stems are forms of one word. Looser than equality, so never the ground for merging two facts."""
    short, long = sorted((stem, other), key=len)
    return short == long or (len(short) >= _SHORTEST_ROOT and short.isalpha() and long.startswith(short))


@dataclass(frozen=True, eq=False)
class Language:
    """One entry of languages.yaml. The default is an unknown language, in which every word is content."""

    code: str = "en"
    classes: Mapping[WordClass, frozenset[Words]] = field(default_factory=dict)
    stemmer: str | None = None
    keeps_pronouns: bool = False
    verb_last: bool = False
    capitalises_nouns: bool = False
    self_endings: Words = ()

    def find(self, said: Words, *classes: WordClass) -> list[range]:
        """Where entries of these classes stand among the words, the longest entry at each place."""
        entries = _by_first_word(self, classes)
        found = []
        for start, word in enumerate(said):
            for entry in entries.get(word, ()):
                if said[start : start + len(entry)] == entry:
                    found.append(range(start, start + len(entry)))
                    break
        return found

    def has(self, text: str, *classes: WordClass) -> bool:
        return bool(self.find(words(text), *classes))

    def opens_with(self, text: str, *classes: WordClass) -> bool:
        return any(place.start == 0 for place in self.find(words(text[:80]), *classes))

    def begins(self, text: str, *classes: WordClass) -> bool:
        """Like `opens_with`, but past any greetings, courtesies and interjections."""
        said = words(text[:120])
        return any(
            not self.without(said[: at.start], "polite", "greetings", "asides", "now")
            for at in self.find(said, *classes)
        )

    def without(self, said: Words, *classes: WordClass) -> Words:
        dropped = {index for place in self.find(said, *classes) for index in place}
        return tuple(word for index, word in enumerate(said) if index not in dropped)

    def is_personal(self, text: str) -> bool:
        """Whether the speaker appears in the text, as a pronoun or in the ending of a verb."""
        return self.has(text, "self", "my") or any(word.endswith(self.self_endings) for word in words(text))

    def content(self, text: str, *ignoring: WordClass) -> Words:
        """The stems of the words that carry content, in order."""
        return tuple(map(self._stem, self.without(words(text), *_GRAMMAR, *ignoring)))

    def names(self, text: str) -> set[str]:
        """The stems of the capitalised words, other than the first."""
        return set(self.content(" ".join(word for word in WORD.findall(text)[1:] if word[0].isupper())))

    def owned(self, text: str) -> str | None:
        """The stem of what follows "my" at the start of a statement: whom or what it is about, if not the speaker."""
        said = words(text)
        first = next(iter(self.find(said, "self", "my")), None)
        if first is None or first not in self.find(said, "my") or self.content(" ".join(said[: first.start])):
            return None
        return next(iter(self.content(" ".join(said[first.stop :]))), None)

    def owned_name(self, text: str) -> str | None:
        """The name in a statement that opens like "my niece Eva is..."."""
        opening = WORD.findall(text)[:4]
        named = len(opening) == 4 and self.opens_with(text, "my") and opening[2].istitle()
        return opening[2] if named and self.content(opening[2]) else None

    def _stem(self, word: str) -> str:
        if word[0].isdigit():
            return word.replace(",", "")
        return _stem(self.stemmer, word) if self.stemmer else word


def language_of(text: str) -> Language:
    return likely_languages(text)[0]


def likely_languages(text: str) -> list[Language]:
    """Those whose closed classes cover most of the text's start, in the file's order. The unknown one comes first."""
    hits = Counter(language for word in words(text[:2000]) for language in _languages_by_word().get(word, ()))
    most = max(hits.values(), default=0)
    return [language for language in (_UNKNOWN, *known_languages()) if hits[language] == most]


@cache
def known_languages() -> tuple[Language, ...]:
    tables = yaml.load(files(__package__).joinpath("languages.yaml").read_text("utf-8"), yaml.BaseLoader)
    return tuple(
        Language(
            code=code,
            classes={
                name: frozenset(words(entry.strip()) for entry in table[name].split(","))
                for name in get_args(WordClass)
                if name in table
            },
            stemmer=table.get("stemmer"),
            keeps_pronouns=table["pronouns"] == "kept",
            capitalises_nouns="capitalises_nouns" in table,
            verb_last="verb_last" in table,
            self_endings=words(table.get("self_endings", "")),
        )
        for code, table in tables.items()
    )


_UNKNOWN = Language()


@cache
def _languages_by_word() -> dict[str, set[Language]]:
    index: dict[str, set[Language]] = {}
    for language in known_languages():
        for entry in frozenset[Words]().union(*language.classes.values()):
            index.setdefault(entry[0], set()).add(language)
    return index


@cache
def _by_first_word(language: Language, classes: tuple[WordClass, ...]) -> dict[str, list[Words]]:
    index: dict[str, list[Words]] = {}
    for entry in sorted((e for name in classes for e in language.classes.get(name, ())), key=len, reverse=True):
        index.setdefault(entry[0], []).append(entry)
    return index


@lru_cache(maxsize=50_000)
def _stem(algorithm: str, word: str) -> str:
    # A stemmer must not be shared between threads, and making one is cheap.
    return Stemmer.Stemmer(algorithm, 0).stemWord(word)
