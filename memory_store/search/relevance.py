"""Decide which search results are relevant at all, since a search returns its best matches however poor they are.

The thresholds are on the scale of `Embedder.closeness`, so they hold for any embedder.
"""

from datetime import datetime

import numpy as np

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search import needs
from threadkeep.memory_store.search.queries import Ranking, match_of, matching_facts, pool_for, vector_of
from threadkeep.memory_store.search.question import Question
from threadkeep.memory_store.user_records import UserRecords

MIN_FACT_MATCH = 0.2
"""A fact's closeness, plus what its keywords add, must reach this."""
MIN_SHARE_OF_BEST_FACT = 0.45
"""Of its closeness alone, so that a fact in the question's own words does not hide one in other words."""
MIN_MESSAGE_MATCH = {10: 0.3, 80: 0.45}
"""One message's closeness, plus `COVERAGE_WEIGHT` times its share of the topic's words, must reach this.

The threshold rises with the number of candidates, because more candidates give a better match by chance.
"""
MIN_GENERAL_MATCH = {10: 0.45, 80: 0.7}
"""The same for a question that anyone might ask. `threadkeep eval generic` justifies it."""
MIN_PAST_MATCH = {10: 0.35, 80: 0.55}
"""For one of those in the past tense, which may well be about the user's past: "What did the doctor advise?"."""
COVERAGE_WEIGHT = 0.4
MAX_SCORE_GAP = 8.0
"""How far below the best message's score another may be."""
MIN_CONTEXT_MATCH = 0.3
"""Once one message has passed that test, any other counts if it, or a message beside it, reaches this."""
WHOLE_EXCHANGES = 3
"""This many of the best messages come with their answer, or with the question that they answer."""


def facts(records: UserRecords, question: Question, limit: int, now: datetime) -> list[Fact]:
    """Facts from the history are among them only if the question is about what used to be true."""
    if not question.has_subject:
        return []
    found = _good(records, matching_facts(records, question, limit, current_at=None))
    past = [fact for fact in found if not fact.is_current(now)]
    if not past or needs.asks_what_used_to_be(question, vector_of(records, question), records.collection.embedder):
        return found
    # A fact that has ended or expired, such as an illness or a task, also answers any question in the past tense.
    over = [fact for fact in past if not fact.replaced_by and question.is_in_past_tense]
    current = matching_facts(records, question, limit, current_at=now)
    return _good(records, sorted([*current, *over], key=lambda fact: -match_of(records, fact.signals)))


def messages(
    records: UserRecords, question: Question, limit: int, hidden: set[str], *, is_general: bool = False
) -> list[Message]:
    """For a general question, only a message that is plainly about the same thing counts."""
    if not question.has_subject or not (pool := pool_for(records, question, limit, hidden)):
        return []
    match = pool.closeness.clip(min=0) + COVERAGE_WEIGHT * pool.coverage(pool.matches)
    least = MIN_MESSAGE_MATCH
    if is_general:
        least = MIN_PAST_MATCH if question.is_in_past_tense else MIN_GENERAL_MATCH
    if match.max() < np.interp(len(match), list(least), list(least.values())):
        return []
    ranking = Ranking(pool)
    in_context = np.max([pool.beside(match, step) for step in (-2, -1, 0, 1)], axis=0) >= MIN_CONTEXT_MATCH
    near_the_best = ranking.scores >= ranking.scores[in_context].max() - MAX_SCORE_GAP
    rows = []
    for place, row in enumerate(row for row in ranking.order if in_context[row] and near_the_best[row]):
        rows.append(row)
        partner = int(pool.neighbours(-1 if pool.assistant[row] else 1)[row])
        if place < WHOLE_EXCHANGES and partner >= 0 and pool.assistant[partner] != pool.assistant[row]:
            rows.append(partner)
    return [ranking.message(row) for row in list(dict.fromkeys(rows))[:limit]]


def _good(records: UserRecords, found: list[Fact]) -> list[Fact]:
    matches = [match_of(records, fact.signals) for fact in found]
    closeness = [records.collection.embedder.closeness(fact.signals["meaning"]) for fact in found]
    least = max([MIN_FACT_MATCH, *(MIN_SHARE_OF_BEST_FACT * close for close in closeness)])
    return [fact for fact, match in zip(found, matches, strict=True) if match >= least]
