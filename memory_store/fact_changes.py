"""How a decision changes a user's facts. Pure: the caller reads and writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import uuid4

from threadkeep.memory_store.checks import wording
from threadkeep.memory_store.records import Decision, Fact, Learned

MAX_SOURCES = 50


def new_id() -> str:
    return uuid4().hex[:12]


def learn(said: Fact, decision: Decision, known: Mapping[str, Fact]) -> Learned:
    """The facts to write when `said` is heard. `known` has those that the decision names, and any in the same words."""
    same_words = [fact for fact in known.values() if wording(fact.text) == wording(said.text)]
    if any(_has_heard(fact, said) for fact in same_words):
        return Learned()
    named = [known[decision.repeats]] if decision.repeats and decision.repeats in known else []
    repeated = next((fact for fact in same_words + named if not fact.replaced_at), None)
    if repeated and _has_heard(repeated, said):
        return Learned()

    fact = _said_again(repeated, said) if repeated else said
    rivals = [known[id] for id in dict.fromkeys(decision.replaces) if id in known and id != fact.id]
    rivals = [rival for rival in rivals if not rival.replaced_at]
    newest = max(rivals, key=lambda rival: rival.last_said_at, default=None)
    if newest and newest.last_said_at > fact.last_said_at and not fact.pinned:
        since = newest.at if newest.at > fact.last_said_at else newest.last_said_at
        return Learned(replaced=(superseded(fact, newest, since),))
    # A pin is the user's word that a fact matters: only they may retire it.
    replaced = tuple(superseded(rival, fact, said.at) for rival in rivals if not rival.pinned)
    return Learned(repeated=(fact,), replaced=replaced) if repeated else Learned(stored=(fact,), replaced=replaced)


def superseded(fact: Fact, by: Fact, at: datetime) -> Fact:
    return replace(fact, replaced_at=at, replaced_by=by.id)


def with_history(facts: Sequence[Fact], fact_ids: Sequence[str]) -> list[Fact]:
    """The named facts and all that they replaced, directly or not."""
    ids = set(fact_ids)
    while earlier := {fact.id for fact in facts if fact.replaced_by in ids} - ids:
        ids |= earlier
    return [fact for fact in facts if fact.id in ids]


def successor(facts: Sequence[Fact], fact: Fact) -> Fact | None:
    """The current fact that took this one's place, directly or not."""
    return next((f for f in facts if not f.replaced_at and fact in with_history(facts, [f.id])), None)


def _has_heard(fact: Fact, said: Fact) -> bool:
    """A message that is extracted again, after a crash or by a second worker, must change nothing."""
    return not set(said.sources).isdisjoint(fact.sources)


def _said_again(fact: Fact, said: Fact) -> Fact:
    return replace(
        fact,
        mentions=fact.mentions + 1,
        at=min(fact.at, said.at),
        last_said_at=max(fact.last_said_at, said.at),
        sources=(fact.sources + said.sources)[-MAX_SOURCES:],
        happened_at=fact.happened_at or said.happened_at,
        kind=said.kind if fact.kind == "other" else fact.kind,
        pinned=fact.pinned or said.pinned,
        metadata={**fact.metadata, **said.metadata},
    )
