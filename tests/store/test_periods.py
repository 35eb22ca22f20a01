"""Reading the time that a question names."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.memory_store.text.periods import period_in

NOW = datetime(2025, 6, 11, 12, tzinfo=UTC)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "start", "days"),
    [
        ("What did I eat yesterday?", "2025-06-10", 1),
        ("the day before yesterday", "2025-06-09", 1),
        ("3 days ago", "2025-06-08", 1),
        ("two weeks ago", "2025-05-26", 7),
        ("a month ago", "2025-05-01", 31),
        ("last week", "2025-06-02", 7),
        ("last year", "2024-01-01", 366),
        ("on Monday", "2025-06-09", 1),
        ("last Wednesday", "2025-06-04", 1),
        ("in March", "2025-03-01", 31),
        ("in November", "2024-11-01", 30),
        ("in March last year", "2024-03-01", 31),
        ("May 2023", "2023-05-01", 31),
        ("on 5 May, 2023", "2023-05-05", 1),
        ("on October 13th, 2023", "2023-10-13", 1),
        ("the 2nd of Feb", "2025-02-02", 1),
        ("2024-02-29", "2024-02-29", 1),
        ("in 2022", "2022-01-01", 365),
        ("Что я ел вчера?", "2025-06-10", 1),
        ("в марте", "2025-03-01", 31),
        ("в мае", "2025-05-01", 31),
        ("на прошлой неделе", "2025-06-02", 7),
        ("im März", "2025-03-01", 31),
        ("vor 3 Tagen", "2025-06-08", 1),
        ("el 3 de mayo de 2024", "2024-05-03", 1),
        ("我昨天说了什么", "2025-06-10", 1),
        ("我3天前说的", "2025-06-08", 1),
        ("2024年3月5日", "2024-03-05", 1),
    ],
)
def test_periods(text, start, days):
    period = period_in(text, NOW)
    assert (period.start.date(), period.end - period.start) == (date.fromisoformat(start), timedelta(days=days))


@pytest.mark.parametrize(
    "text",
    ["May I ask something?", "We march at dawn", "what is 17 × 23?", "a 2048 bit key", "31 February", "long ago"],
)
def test_no_period(text):
    assert period_in(text, NOW) is None


def test_a_day_is_the_callers_day():
    tokyo = datetime(2025, 6, 11, 1, tzinfo=timezone(timedelta(hours=9)))
    assert period_in("today", tokyo).start == datetime(2025, 6, 10, 15, tzinfo=UTC)


@given(st.dates(date(1950, 1, 1), date(2090, 1, 1)), st.sampled_from(["%d %B %Y", "%B %d, %Y", "%Y-%m-%d", "%d %b %Y"]))
def test_any_written_day_is_read_back(day, form):
    assert period_in(f"What happened on {day:{form}}?", NOW).start.date() == day


@given(st.lists(st.sampled_from(["in", "may", "0", "31", "9999", "2024", "years", "ago", "月", "-", "٣"]) | st.text()))
def test_any_text_gives_a_period_or_none(parts):
    period = period_in(" ".join(parts), NOW)
    assert period is None or period.start < period.end
