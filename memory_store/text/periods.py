"""The stretch of time that a question names: "yesterday", "in March", "on 5 May 2023".

The words come from dateparser's tables. Its own search is not used: it takes tens of milliseconds,
reads ordinary words as dates, and gives an instant where a question means a day, a month or a year.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module

import regex
from dateutil.relativedelta import relativedelta

from threadkeep.memory_store.text.keywords import UNSPACED, fold, stem_by_script

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "uk", "zh", "ja")

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGO = regex.compile(r"(\d|\\1) (day|week|month|year) ago")
_START, _END = rf"(?<![\w--[{UNSPACED}]])", rf"(?![\w--[{UNSPACED}]])"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
# Alone, "may" is a verb and 2048 a number.
_LEAD = r"(?P<lead>in|on|of|during|last|this|early|late|mid|im|am|en|em|el|no|na|nel|op|w|в|во|у)[ -]"
_NUMERIC = [
    regex.compile(rf"(?<!\d){_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)(?!\d)"),
    regex.compile(rf"(?:{_YEAR}年)?(?<!\d)(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?"),
]
_NAMED = regex.compile(
    rf"\b(?:{_LEAD})?(?:{_DAY} ?(?:of |de )?)?(?P<name>\p{{L}}{{3,}})(?: {_DAY}\b)?(?:,? ?(?:of |de )?{_YEAR}\b)?"
)
_WHOLE_YEAR = regex.compile(rf"\b{_LEAD}{_YEAR}\b|{_YEAR}年")


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """Exclusive."""
    phrase: str
    """The folded words that named it."""


@dataclass(frozen=True)
class _Vocabulary:
    months: dict[str, int]
    weekdays: dict[str, int]
    numbers: dict[str, int]
    ago: dict[str, tuple[str, str]]
    """From a phrase to its count and unit. In both, `\\1` stands for a number."""
    phrases: regex.Pattern[str]


def period_in(text: str, now: datetime) -> Period | None:
    """Read in the time zone of `now`. With no year given, the latest such date that has begun."""
    folded = " ".join(fold(text).split())
    try:
        relative = _relative(folded, now)
        # "in March last year" is the latest March as that year ended.
        is_a_past_year = relative and relative.end <= now and (relative.end - relative.start).days > 31
        clock = relative.end - timedelta(days=1) if relative and is_a_past_year else now
        return _date(folded, clock) or relative or _year(folded, now)
    except (ValueError, OverflowError):  # 31 February, or 9999 years ago
        return None


def _date(text: str, now: datetime) -> Period | None:
    for pattern in _NUMERIC:
        if match := pattern.search(text):
            return _on_calendar(match, int(match["month"]), now)
    vocabulary = _vocabulary()
    weekday = None
    for match in _NAMED.finditer(text, overlapped=True):
        name = _key(match["name"])
        if name in vocabulary.months and (match["lead"] or match["day"] or match["year"]):
            return _on_calendar(match, vocabulary.months[name], now)
        if name in vocabulary.weekdays and match["lead"]:
            weekday = _ago((now.weekday() - vocabulary.weekdays[name]) % 7 or 7, "day", now, match[0])
    return weekday


def _on_calendar(match: regex.Match[str], month: int, now: datetime) -> Period:
    day = int(match["day"] or 1)
    year = int(match["year"] or now.year - ((month, day) > (now.month, now.day)))
    start = datetime(year, month, day, tzinfo=now.tzinfo)
    return Period(start, start + (timedelta(days=1) if match["day"] else relativedelta(months=1)), match[0])


def _relative(text: str, now: datetime) -> Period | None:
    vocabulary = _vocabulary()
    if not (match := vocabulary.phrases.search(text)):
        return None
    if not (number := match["number"]):
        count, unit = vocabulary.ago[match[0]]
        return _ago(int(count), unit, now, match[0])
    start, end = match.span("number")
    _, unit = vocabulary.ago[text[match.start() : start] + r"\1" + text[end : match.end()]]
    return _ago(vocabulary.numbers.get(number) or int(number), unit, now, match[0])


def _year(text: str, now: datetime) -> Period | None:
    match = _WHOLE_YEAR.search(text)
    return _ago(now.year - int(match["year"]), "year", now, match[0]) if match else None


def _ago(count: int, unit: str, now: datetime, phrase: str) -> Period:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    current, step = {
        "day": (today, relativedelta(days=1)),
        "week": (today - timedelta(days=today.weekday()), relativedelta(weeks=1)),
        "month": (today.replace(day=1), relativedelta(months=1)),
        "year": (today.replace(month=1, day=1), relativedelta(years=1)),
    }[unit]
    start = current - step * count
    return Period(start, start + step, phrase)


def _key(word: str) -> str:
    """The tables lack most Cyrillic case endings."""
    return word if word.isascii() else stem_by_script(word)


@cache
def _vocabulary() -> _Vocabulary:
    tables = [import_module(f"dateparser.data.date_translation_data.{code}").info for code in LANGUAGES]

    def by_name(entries: tuple[str, ...], first: int) -> dict[str, int]:
        # One language's abbreviation is another's word: "ago", "set", "die".
        return {
            _key(fold(name)): number
            for table in tables
            for number, entry in enumerate(entries, first)
            for name in table[entry]
            if len(name) > 3 or entry == "may" or (table["name"] == "en" and entry in _MONTHS)
        }

    numbers = {"a": 1} | {
        fold(word): int(value)
        for table in tables
        for rule in table.get("simplifications", ())
        for word, value in rule.items()
        if word.isalpha() and str(value).isdigit() and int(value)
    }
    ago = {
        fold(regex.sub(r"\(\\d.*?\)", r"\\1", phrase)): (meaning[1], meaning[2])
        for table in tables
        for name, phrases in (table["relative-type"] | table["relative-type-regex"]).items()
        if (meaning := _AGO.fullmatch(name))
        for phrase in phrases
    }
    number = rf"(?P<number>\d{{1,4}}|{'|'.join(numbers)})"
    counted = [phrase.partition(r"\1") for phrase in ago if r"\1" in phrase]
    endings: dict[str, list[str]] = {}
    for before, _, after in counted:
        endings.setdefault(before, []).append(after)
    options = [regex.escape(before) + number + _any_of(afters) for before, afters in endings.items()]
    options.append(_any_of([phrase for phrase in ago if r"\1" not in phrase]))
    phrases = regex.compile(
        rf"(?:{_START}|(?=[{UNSPACED}]))(?:{'|'.join(options)})(?:{_END}|(?<=[{UNSPACED}]))", regex.V1
    )
    return _Vocabulary(by_name(_MONTHS, 1), by_name(_WEEKDAYS, 0), numbers, ago, phrases)


def _any_of(phrases: list[str]) -> str:
    return "(?:" + "|".join(map(regex.escape, sorted(phrases, key=len, reverse=True))) + ")"
