"""The signals of what is recalled for another reason than its rank in a search."""

from collections.abc import Sequence
from dataclasses import replace

from threadkeep.memory_store.qdrant.payloads import key_of
from threadkeep.memory_store.records import Found
from threadkeep.memory_store.search.statements import R

OVERVIEW = "overview"
SAME_SUBJECT = "same subject"
CALLED_FOR = "called for"
GATHERED = "gathered"
"""It belongs to the list, total or history that was asked for."""

MAX_GATHERED = 150
"""The most of one set. The budget usually ends it sooner."""


def because(reason: str, found: Sequence[R]) -> list[R]:
    return [replace(record, score=1.0, signals={reason: 1.0}) for record in each_once(found)]


def each_once(found: Sequence[R]) -> list[R]:
    first: dict[str, R] = {}
    for record in found:
        first.setdefault(key_of(record), record)
    return list(first.values())


def is_gathered(record: object) -> bool:
    return isinstance(record, Found) and GATHERED in record.signals


def is_cut_short(found: Sequence[Found]) -> bool:
    """Whether these hold as much of a set as is ever gathered, so that there is likely to be more."""
    return sum(map(is_gathered, found)) >= MAX_GATHERED
