"""Gathering every figure that a total rests on, and any limit that it is to be compared with."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import fmean, median

import numpy as np
import regex

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search.changes import Subject, subject_of
from threadkeep.memory_store.search.hits import time_to_tell
from threadkeep.memory_store.search.question import Question, topic_of
from threadkeep.memory_store.search.statements import R, Source, Statement
from threadkeep.memory_store.text.dates import Period, happened_at
from threadkeep.memory_store.text.languages import ANY_LANGUAGE
from threadkeep.memory_store.text.passages import WHOLE_MESSAGE_CHARS

DEPTH = 150
MONEY = "money"
SEVERAL = 3
"""With fewer figures on its subject, a question such as "How much was the boiler?" wants one of them, and no total."""
NEAR_WORDS = 5
"""A figure is of the things that are named within this many words of it."""
FIRST_DAY = timedelta(days=1)
"""Many people's week starts on Sunday."""
PAYMENTS = (
    "I spent $12.50 on it today.",
    "That cost me 40 euros.",
    "I paid 8.99 for one this morning.",
)

_CURRENCY = regex.compile(r"\p{Sc}\s?\d|\d\s?\p{Sc}")


def gather(source: Source[R], question: Question, vector: list[float], *, is_total: bool) -> list[R]:
    """Closest to the question first. Nothing if the question proves to be about one figure, or about none."""
    embedder, asked = source.records.collection.embedder, np.array(vector) / np.linalg.norm(vector).clip(min=1e-9)
    subject = subject_of(" ".join(topic_of(" ".join(question.topic), "asks_total", "limit", "paying")))
    payment = embedder.examples(PAYMENTS).mean(axis=0)
    times = [_widened(question.period)] if question.period else [None]
    may_be_money = question.has("paying", "asks_amount", "limit")
    read = source.read(
        DEPTH,
        vectors=[asked + payment if may_be_money else asked],
        keywords=[question.topic, ANY_LANGUAGE.keywords("paying") if may_be_money else ()],
        times=times,
    )
    figures = {statement: found for statement in read if (found := _figures_in(statement))}
    named = [statement for statement, found in figures.items() if any(subject & of for _, of in found)]
    units = Counter(unit for statement in named for unit, of in figures[statement] if subject & of)
    unit = MONEY if question.has("paying") else next((unit for unit, _ in units.most_common(1)), None)
    alike = [statement for statement, found in figures.items() if any(unit == its for its, _ in found)]
    if not is_total and subject and len(named) < SEVERAL and (named or unit != MONEY):
        return []

    # Without what all payments share, a latte is nearer to "coffee" than a lunch is.
    nearness = {statement: float(statement.vector @ (asked - payment)) for statement in figures}
    others = [statement for statement in alike if statement not in named]
    if len(named) >= SEVERAL and others:
        typical = [median(nearness[statement] for statement in group) for group in (named, others)]
        others = [statement for statement in others if nearness[statement] >= fmean(typical)]
    chosen = [statement for group in (named, others) for statement in sorted(group, key=lambda s: -nearness[s])]
    return [statement.record for statement in chosen if not is_out_of_period(statement.record, question)]


def is_out_of_period(record: Fact | Message, question: Question) -> bool:
    """Whether it was said outside the period and names no day of it. A budget or a goal holds whenever it was set."""
    if not (period := question.period):
        return False
    text = record.text[:WHOLE_MESSAGE_CHARS]
    if isinstance(record, Message):
        text, times = record.excerpt or text, [record.at]
    else:
        times = [record.at, record.last_said_at, record.happened_at or record.at]
    times.append(happened_at(text, record.at) or record.at)
    return not any(_start_of(period) <= time < period.end for time in times) and not ANY_LANGUAGE.has(text, "limit")


def _widened(period: Period) -> tuple[datetime, datetime]:
    return _start_of(period), period.end + time_to_tell(period)


def _start_of(period: Period) -> datetime:
    return period.start - FIRST_DAY if period.end - period.start == timedelta(weeks=1) else period.start


def _figures_in(statement: Statement[R]) -> list[tuple[str, Subject]]:
    """For each figure, its unit and the words near it. The unit is money, or else the word after it."""
    if not any(word.isdigit() for word in statement.words) and not ANY_LANGUAGE.find(statement.words, "counts"):
        return []
    figures = []
    for claim in statement.claims:
        said = ANY_LANGUAGE.read(claim)
        is_money = bool(_CURRENCY.search(claim) or ANY_LANGUAGE.find(said, "paying"))
        for place in _places_of_numbers(said):
            near = subject_of(" ".join(said[max(0, place - NEAR_WORDS - 1) : place + NEAR_WORDS + 1]))
            after = subject_of(" ".join(said[place + 1 : place + 2]))
            figures.append((MONEY if is_money else min(after, default=""), near))
    return figures


def _places_of_numbers(said: Sequence[str]) -> list[int]:
    """Where each number ends. "1,250.75" is three tokens."""
    spelled = {place.stop - 1 for place in ANY_LANGUAGE.find(tuple(said), "counts")}
    numbers = spelled | {place for place, word in enumerate(said) if word.isdigit()}
    return sorted(place for place in numbers if place + 1 not in numbers)
