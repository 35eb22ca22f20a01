"""Find when something happened, reading words such as "yesterday" against the day they were said."""

import re
from datetime import datetime, timedelta
from typing import Any

from threadkeep.memory_store.text.languages import WORD, Language, likely_languages

LONGEST_PHRASE = 5
_LONGEST_TEXT = 400
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
# dateparser translates a phrase into these forms. Left to search alone, it finds dates in ages, doses and durations.
_RELATIVE = re.compile(r"\d+ (?:day|week|month|year) ago|in \d+ (?:day|week|month|year)")
_ABSOLUTE = re.compile(rf"(?:\d\d?\.? {_MONTH}|{_MONTH} \d\d?)(?: \d{{4}})?|{_MONTH} \d{{4}}|\d{{4}}-\d\d?-\d\d?")


def happened_at(text: str, said_at: datetime) -> datetime | None:
    """The start of the day that the text names, or None if it names none for sure."""
    from dateparser.conf import settings  # slow to import
    from dateparser.languages.loader import default_loader

    today = said_at.replace(hour=0, minute=0, second=0, microsecond=0)
    tokens = list(WORD.finditer(text[:_LONGEST_TEXT]))
    phrases = [
        text[first.start() : last.end()]
        for length in range(LONGEST_PHRASE, 0, -1)
        for first, last in zip(tokens, tokens[length - 1 :], strict=False)
    ]
    for language in likely_languages(text):
        locale = default_loader.get_locale(language.code)
        for phrase in phrases:
            if day := _day(" ".join(locale.translate(phrase, settings=settings).split()), text, language, today):
                return day
    return None


def _day(english: str, text: str, language: Language, today: datetime) -> datetime | None:
    if not (english in _WEEKDAYS or _RELATIVE.fullmatch(english) or _ABSOLUTE.fullmatch(english)):
        return None
    past, coming = language.has(text, "past"), language.has(text, "coming")
    if english in _WEEKDAYS:
        ahead = (_WEEKDAYS.index(english) - today.weekday()) % 7
        return None if past == coming else today + timedelta(days=ahead - 7 if past else ahead or 7)
    # A day without a year is the nearest such day, unless the tense says otherwise.
    directions = ["past", "future"] if past == coming else ["past" if past else "future"]
    days = filter(None, (_parse(english, today, direction) for direction in directions))
    return min(days, key=lambda day: abs(day - today), default=None)


def _parse(english: str, today: datetime, direction: str) -> datetime | None:
    import dateparser

    base = today.replace(tzinfo=None)
    settings: Any = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": direction, "PREFER_DAY_OF_MONTH": "first"}
    try:
        day = dateparser.parse(english, languages=["en"], settings=settings)
    except (OverflowError, ValueError):
        return None
    return day and day.replace(tzinfo=today.tzinfo)
