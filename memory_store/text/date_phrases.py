"""The grammar of dates: find the phrases of a text that name a time. dates.py works out which time that is.

dateparser's search is not used. It takes tens of milliseconds, reads ages, doses and words such as "we" as dates,
and gives an instant where a question means a day, a month or a year.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import regex

from threadkeep.memory_store.text.keywords import fold, is_unspaced
from threadkeep.memory_store.text.languages import likely_languages, read_tables

TABLES = read_tables("dates.yaml")

_UNITS = ("day", "week", "month", "year")
_DIRECTIONS = {"last": -1, "this": 0, "next": 1}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.|[日号])?"
_NUMERIC = (
    regex.compile(rf"(?<!\d){_YEAR}-(?P<month>\d\d?)-(?P<day>\d\d?)(?!\d)"),
    regex.compile(rf"(?:{_YEAR}年)?(?<!\d)(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?"),
)


@dataclass(frozen=True)
class Relative:
    """Such as "yesterday" or "in 3 weeks". The count is negative for the past."""

    phrase: str
    count: int
    unit: str
    is_counted: bool = False
    """Whether it has a number, as "in 3 weeks" does."""


@dataclass(frozen=True)
class Weekday:
    phrase: str
    number: int
    """Monday is 0."""
    direction: int | None
    """-1 for "last", 0 for "this" and 1 for "next"."""
    is_introduced: bool
    """Whether a word such as "on" stands before it."""


@dataclass(frozen=True)
class CalendarDate:
    phrase: str
    year: int | None
    month: int
    day: int | None


@dataclass(frozen=True)
class Year:
    phrase: str
    number: int


@dataclass(frozen=True)
class DatePhrases:
    """The first phrase of each kind in a text, as folded."""

    date: CalendarDate | None
    weekday: Weekday | None
    relative: Relative | None
    year: Year | None


def date_phrases(text: str, margin: int = 0) -> DatePhrases:
    """Read in the text's own language. `margin` also lets in languages that are nearly as likely."""
    folded = " ".join(fold(text).split())
    found: list[tuple[regex.Match[str], Any]] = [
        (match, _calendar_date(match, int(match["month"]))) for form in _NUMERIC for match in form.finditer(folded)
    ]
    found += [pair for grammar in _grammars(text, margin) for pair in grammar.find(folded)]
    likeliest = _grammars(text, 0) if found else []
    not_dates = [match.span() for grammar in likeliest for match in grammar.not_dates.finditer(folded)]
    first: dict[type, Any] = {}
    for match, meaning in sorted(found, key=lambda pair: (pair[0].start(), -pair[0].end())):
        if not any(start <= match.start() and match.end() <= end for start, end in not_dates):
            first.setdefault(type(meaning), meaning)
    return DatePhrases(first.get(CalendarDate), first.get(Weekday), first.get(Relative), first.get(Year))


def entries(listed: str) -> list[str]:
    return [fold(entry.strip()) for entry in listed.split(",") if entry.strip()]


class _Grammar:
    """The patterns of one language. They are matched against folded text."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._months = _numbered(table["months"], first=1)
        self._weekdays = _numbered(table["weekdays"], first=0)
        self._numbers = _numbered(table["numbers"], first=1)
        self._units = {word: unit for unit in _UNITS for word in entries(table[unit])}
        self._directions = {word: step for name, step in _DIRECTIONS.items() for word in entries(table[name])}
        self._relatives = {word: key.split() for key, listed in table["relative"].items() for word in entries(listed)}

        # In an unspaced script a phrase may start anywhere, except inside a number.
        start, end = (r"(?<!\d)", "") if is_unspaced(table["day"]) else (r"\b", r"\b")

        def compiled(pattern: str) -> regex.Pattern[str]:
            return regex.compile(f"{start}(?:{pattern}){end}")

        on, in_year, every, not_dates = (
            _any_of(entries(table.get(name, ""))) for name in ("on", "in_year", "every", "not_dates")
        )
        which, weekday = f"(?P<which>{_any_of(self._directions)})", _any_of(self._weekdays)
        unit = _any_of(self._units)
        amount = rf"(?P<number>\d{{1,4}}|{_any_of(self._numbers)}) ?(?P<unit>{unit})"
        self._fixed = compiled(_any_of(self._relatives))
        self._counted = {
            sign: compiled("|".join(form.replace("#", amount) for form in entries(table[name])))
            for name, sign in (("ago", -1), ("ahead", 1))
        }
        self._weekday = compiled(rf"(?:(?P<on>{on}) )?(?:{which} ?)?(?P<name>{weekday})(?: {which})?")
        self._date = compiled(
            rf"(?:(?P<on>{on}|{which})[ -])?(?:(?:the )?{_DAY} ?(?:of |de )?)?(?P<name>{_any_of(self._months)})"
            rf"(?:\.? ?(?:the )?{_DAY}{end}(?! {unit}{end}))?(?:,? ?(?:of |de )?{_YEAR})?"
        )
        self._year = compiled(rf"{in_year} {_YEAR}|{_YEAR}年")
        self.not_dates = compiled(rf"{not_dates}|{every} ?{weekday}")

    def find(self, text: str) -> Iterator[tuple[regex.Match[str], Relative | Weekday | CalendarDate | Year]]:
        for match in self._fixed.finditer(text) if _holds_any(text, self._relatives) else ():
            count, unit = self._relatives[_key(match[0])]
            yield match, Relative(match[0], int(count), unit)
        for sign, pattern in self._counted.items():
            for match in pattern.finditer(text) if _holds_any(text, self._units) else ():
                number = self._numbers.get(_key(match["number"])) or int(match["number"])
                yield match, Relative(match[0], sign * number, self._units[match["unit"]], is_counted=True)
        for match in self._weekday.finditer(text) if _holds_any(text, self._weekdays) else ():
            direction = self._directions.get(match["which"])
            yield match, Weekday(match[0], self._weekdays[_key(match["name"])], direction, bool(match["on"]))
        for match in self._date.finditer(text) if _holds_any(text, self._months) else ():
            if match["on"] or match["day"] or match["year"]:  # alone, "may" and "march" are verbs
                yield match, _calendar_date(match, self._months[match["name"]])
        for match in self._year.finditer(text):
            yield match, Year(match[0], int(match["year"]))


def _grammars(text: str, margin: int) -> list[_Grammar]:
    codes = dict.fromkeys(language.code for language in likely_languages(text, margin))
    return [_grammar(code) for code in codes if code in TABLES]


@cache
def _grammar(code: str) -> _Grammar:
    return _Grammar(TABLES[code])


def _calendar_date(match: regex.Match[str], month: int) -> CalendarDate:
    year, day = (int(match[name]) if match[name] else None for name in ("year", "day"))
    return CalendarDate(match[0], year, month, day)


def _numbered(listed: str, first: int) -> dict[str, int]:
    return {word: number for number, forms in enumerate(listed.split("|"), first) for word in entries(forms)}


def _holds_any(text: str, phrases: Iterable[str]) -> bool:
    """A check to run before the patterns. It is much quicker, and most texts name no date."""
    plain = _key(text)
    return any(phrase in plain for phrase in phrases)


def _key(phrase: str) -> str:
    return phrase.replace("’", "'")


def _any_of(phrases: Iterable[str]) -> str:
    """A pattern for the longest of these that fits. With no phrases, it matches nothing."""
    options = [regex.escape(phrase).replace("'", "['’]") for phrase in sorted(phrases, key=len, reverse=True)]
    return f"(?:{'|'.join(options)})" if options else "(?!)"
