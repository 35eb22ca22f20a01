"""Whether what a model wrote has support in what was said. It works on letters and digits, in any language. Pure."""

import re
from collections.abc import Collection, Iterable
from datetime import date

from threadkeep.memory_store.text.date_phrases import TABLES, date_phrases, entries
from threadkeep.memory_store.text.keywords import fold
from threadkeep.memory_store.text.languages import WORD, language_of, numbers, placed_words, words
from threadkeep.memory_store.text.sentences import Span

_ISO_DATE = re.compile(r"(?<!\d)\d{4}-\d\d(?:-\d\d)?(?!\d)")
_YEAR_WORDS = frozenset(word for table in TABLES.values() for word in entries(table["year"]))
_LEAST_SHARED_LETTERS = 3
_LONGEST_ENDING = 2


def find_words(quote: str, text: str) -> Span | None:
    """Where the text has these words in a row, whatever their case, spacing and punctuation."""
    wanted, (said, places) = placed_words(quote)[0], placed_words(text)
    for start in range(len(said) - len(wanted) + 1) if wanted else ():
        if said[start] == wanted[0] and said[start : start + len(wanted)] == wanted:
            begin, end = places[start][0], places[start + len(wanted) - 1][1]
            return Span(begin, text[begin:end])
    return None


def unsaid_name_or_number(fact: str, sources: str, *, about: str = "", dates: Collection[int] = ()) -> str | None:
    """The first name or number of the fact that is neither in the sources nor part of a date.

    `dates` has the numbers of the days, months and years that can be worked out from the sources.
    """
    undated = _ISO_DATE.sub(" ", fact)
    allowed = numbers(sources) | set(re.findall(r"\d+", sources)) | set(map(str, dates))
    if unsaid := sorted(numbers(undated) - allowed):
        return unsaid[0]
    # Where every noun has a capital, a capital does not mark a name.
    after_the_first = [] if language_of(fact).capitalises_nouns else WORD.findall(undated)[1:]
    names = [word for word in [*after_the_first, *WORD.findall(about)[:1]] if word[0].isupper() and len(word) > 2]
    said = _folded_words(sources)
    inflects = language_of(fact).code != "en" or not fact.isascii()
    unsaid = [name for name in names if not _has_form_of(name, said, inflects=inflects)]
    return next((name for name in unsaid if not _is_no_name(name, fact)), None)


def date_numbers(quote: str, said_on: date, days: Iterable[date | None]) -> set[int]:
    """The parts of these days, and the years that the quote may mean: any, if it may count years, else those nearby."""
    counts_years = numbers(quote) or not language_of(quote).classes or not _YEAR_WORDS.isdisjoint(_folded_words(quote))
    years = range(said_on.year - 120, said_on.year + 50) if counts_years else range(said_on.year - 1, said_on.year + 2)
    return {*years, *(part for day in (said_on, *days) if day for part in (day.day, day.month, day.year))}


def share_said(fact: str, conversation: str) -> float:
    """The share of the fact's content words that the conversation has, in any form."""
    language, said = language_of(fact), _folded_words(conversation)
    content = [word for word in words(_ISO_DATE.sub(" ", fact)) if language.content(word)]
    return sum(_has_form_of(word, said) for word in content) / len(content) if content else 0.0


def _folded_words(text: str) -> set[str]:
    return {fold(word) for word in words(text)}


def _has_form_of(word: str, said: set[str], *, inflects: bool = False) -> bool:
    """Endings differ in every language, so two words count as one if they share most of the shorter one."""
    word = fold(word)
    for other in said:
        shorter, longer = sorted((len(word), len(other)))
        is_a_short_pair = shorter == _LEAST_SHARED_LETTERS and longer <= shorter + 1 and inflects  # Ewa, Ewy
        start = shorter - 1 if is_a_short_pair else max(_LEAST_SHARED_LETTERS, shorter - _LONGEST_ENDING)
        if word[:start] == other[:start]:
            return True
    return False


def _is_no_name(word: str, fact: str) -> bool:
    """A pronoun, a weekday or a month may have a capital too."""
    found = date_phrases(fact)
    in_a_date = any(fold(word) in phrase.phrase for phrase in (found.date, found.weekday) if phrase)
    return in_a_date or not language_of(fact).content(word)
