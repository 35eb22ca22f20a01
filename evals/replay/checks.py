"""Compare what a user's memory holds with what a replay case expects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from threadkeep.evals.replay.cases import Case
from threadkeep.memory_store.long_term import LongTermMemory

_BOOKKEEPING = {"id", "key", "at", "by", "sources", "kind", "role", "extraction", "format"}

# Kept apart from the product's word lists, so that a gap in those cannot hide itself here.
_OPENING_PRONOUN = re.compile(
    r"""\W*(?:
        (?: he|she|(?-i:[Ii]t)|they|his|her|its|their|him|them
          | (?:this|that|these|those)(?!\s+(?:day|week|weekend|month|year|spring|summer|autumn|fall|winter)s?\b)
          | er|sie|elle|elles|ils|il(?=\s+(?:est|a)\b)|él|ella|ellos|lui|lei|ele|ela|hij|zij
          | он|она|они|его|её|він|вона
        )\b
        | [他她它] | 彼女?は
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def memory_problems(case: Case, user: LongTermMemory) -> Iterator[str]:
    """Each way in which what is stored differs from what the case expects."""
    facts, history = user.facts(), user.history()
    for pattern in case.current:
        if not any(pattern.search(fact.text) for fact in facts):
            yield f"no current fact matches /{pattern.pattern}/"
    for pattern in case.absent:
        if any(pattern.search(fact.text) for fact in facts):
            yield f"a current fact matches /{pattern.pattern}/"
    for pattern in case.past:
        if not any(pattern.search(fact.text) for fact in history):
            yield f"no replaced fact matches /{pattern.pattern}/"
    for pattern in case.gone:
        if left := next(filter(pattern.search, _words_in(user.export())), None):
            yield f"/{pattern.pattern}/ is still in the export: {json.dumps(left[:200], ensure_ascii=False)}"
    for pattern in case.kept:
        if not any(pattern.search(message.text) for message in user.messages()):
            yield f"no stored message matches /{pattern.pattern}/"
    for fact in facts:
        if fact.text not in case.stored and _OPENING_PRONOUN.match(fact.text):
            yield f"a current fact opens with a pronoun that needs its message: {fact.text}"
    if case.max_facts is not None and len(facts) > case.max_facts:
        yield f"expected at most {case.max_facts} current facts, found {len(facts)}"
    if case.happened and case.happened not in [fact.happened_at.date() for fact in facts if fact.happened_at]:
        yield f"no current fact is dated {case.happened}"


def prompt_problems(case: Case, prompt: str) -> list[str]:
    """What the prompt for the case's question lacks."""
    return [f"the prompt does not match /{pattern.pattern}/" for pattern in case.sees if not pattern.search(prompt)]


def _words_in(data: Any) -> Iterator[str]:
    """Every string in an export but its bookkeeping, where a pattern such as 4111 could match a random id."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _words_in(item)
    elif isinstance(data, dict):
        for key, value in data.items():
            if key.rpartition("_")[2] not in _BOOKKEEPING:
                yield from _words_in(value)
