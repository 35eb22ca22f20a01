"""Decide which search results are relevant at all, since a search returns its best matches however poor they are."""

from datetime import datetime

import numpy as np

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search.queries import Ranking, matching_facts, pool_for, vector_of
from threadkeep.memory_store.search.question import Question
from threadkeep.memory_store.user_records import UserRecords

MIN_FACT_MATCH = 0.2
"""A fact's cosine, plus what its keywords add, must reach this."""
MIN_SHARE_OF_BEST_FACT = 0.45
MIN_MESSAGE_MATCH = {10: 0.3, 80: 0.45}
"""One message's cosine, plus `COVERAGE_WEIGHT` times its share of the topic's words, must reach this.

The threshold rises with the number of candidates, because more candidates give a better match by chance.
"""
COVERAGE_WEIGHT = 0.4
MAX_SCORE_GAP = 8.0
"""How far below the best message's score another may be."""
MIN_CONTEXT_MATCH = 0.3
"""Once one message has passed that test, any other counts if it, or a message beside it, reaches this."""
WHOLE_EXCHANGES = 3
"""This many of the best messages come with their answer, or with the question that they answer."""

# Each pair asks one thing about the past and about the present. The mean difference between their vectors points
# towards "the past". A question whose vector leans that way looks back, even in a language that has no word lists.
THEN_AND_NOW = (
    ("Where did I work before?", "Where do I work?"),
    ("What was it previously?", "What is it now?"),
    ("What did I use to like?", "What do I like?"),
    ("What was my old number?", "What is my number?"),
)
MIN_PASTNESS = 0.1
"""The least cosine between a question and that direction."""


def facts(records: UserRecords, question: Question, limit: int, now: datetime) -> list[Fact]:
    """Facts from the history are among them only if the question is about what used to be true."""
    if not question.has_subject:
        return []
    found = _good(matching_facts(records, question, limit, current_at=None))
    past = [fact for fact in found if not fact.is_current(now)]
    if not past or _looks_back(records, question):
        return found
    # A fact that has ended or expired, such as an illness or a task, also answers any question in the past tense.
    over = [fact for fact in past if not fact.replaced_by and question.has("asks_past")]
    current = matching_facts(records, question, limit, current_at=now)
    return _good(sorted([*current, *over], key=lambda fact: -sum(fact.signals.values())))


def messages(records: UserRecords, question: Question, limit: int, hidden: set[str]) -> list[Message]:
    if not question.has_subject or not (pool := pool_for(records, question, limit, hidden)):
        return []
    match = pool.cosine.clip(min=0) + COVERAGE_WEIGHT * pool.coverage(pool.matches)
    if match.max() < np.interp(len(match), list(MIN_MESSAGE_MATCH), list(MIN_MESSAGE_MATCH.values())):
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


def _good(found: list[Fact]) -> list[Fact]:
    matches = [sum(fact.signals.values()) for fact in found]
    least = max([MIN_FACT_MATCH, *(MIN_SHARE_OF_BEST_FACT * match for match in matches)])
    return [fact for fact, match in zip(found, matches, strict=True) if match >= least]


def _looks_back(records: UserRecords, question: Question) -> bool:
    if question.has("asks_before"):
        return True
    examples = np.array(records.collection.embedder.embed_documents([text for pair in THEN_AND_NOW for text in pair]))
    examples /= np.linalg.norm(examples, axis=1, keepdims=True).clip(min=1e-9)
    past, asked = (examples[::2] - examples[1::2]).mean(axis=0), np.array(vector_of(records, question))
    return bool(past @ asked > MIN_PASTNESS * np.linalg.norm(past) * np.linalg.norm(asked))
