"""The page's search. Unlike `POST /memory/search`, it leaves out what does not fit, and says why the rest does."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

import numpy as np
from qdrant_client import models

from threadkeep.memory_store.embedding.similarity import can_read
from threadkeep.memory_store.embedding.subjects import SUBJECTS
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.records import BLANK, Message
from threadkeep.memory_store.search.hits import gather
from threadkeep.memory_store.search.pool import UNRELATED, Pool
from threadkeep.memory_store.search.queries import Ranking, matching_facts, vector_of
from threadkeep.memory_store.search.question import Question, read_question
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.server.page.reports import excerpt_of

T = TypeVar("T")
Matches = list[tuple[T, str | None]]
"""Each thing that was found, and why it fits, if it does."""

MIN_CLOSENESS = 0.38
"""For what shares no word with the query. Recall asks for less, since a model can ignore a poor match."""
MIN_LOOSE_CLOSENESS = 0.22
"""For when the user has asked to see looser matches."""
TERM_WORDS = 3
"""A longer query is taken for a sentence."""
ANY_QUESTIONS = tuple(subject.question for subject in SUBJECTS)
ANY_TERMS = (
    "weather", "furniture", "history", "shopping", "hobby", "colour", "rivers", "school",
    "clothes", "holiday", "science", "phone", "news", "friends", "art", "tools",
)  # fmt: skip


def search(memory: LongTermMemory, query: str, limit: int, *, loosely: bool = False) -> dict[str, Any]:
    """Up to `limit` facts and as many messages. Loose matches, if they are wanted, come after the others."""
    now, records = datetime.now(UTC), records_of(memory)
    question = read_question(query, now)
    facts: Matches[str] = []
    messages: Matches[Message]
    if question.only_names_a_time:
        messages = [(message, "time") for message in memory.search_messages(query, limit + 1, now=now)]
    else:
        meaning = _Meaning(records, question)
        facts = _facts(records, question, meaning, limit + 1, now)
        messages = _messages(records, question, meaning, limit + 1)
    messages = [(message, why) for message, why in messages if message.text.strip(". ") != BLANK]
    facts, messages = _wanted(facts, loosely), _wanted(messages, loosely)
    return {
        "facts": [{"id": fact_id, "why": why} for fact_id, why in facts[:limit]],
        "messages": [excerpt_of(message, question.topic) | {"why": why} for message, why in messages[:limit]],
        "has_more": max(len(facts), len(messages)) > limit,
    }


class _Meaning:
    """What sets a query apart from any other.

    Some texts, such as "Noted.", are near to every short query. So the mean of some arbitrary queries is taken from
    this one's vector, and a text scores by how much nearer it is to this one than to those.
    """

    def __init__(self, records: UserRecords, question: Question) -> None:
        self._embedder = records.collection.embedder
        others = ANY_TERMS if len(question.plain.split()) <= TERM_WORDS else ANY_QUESTIONS
        asked = np.array(vector_of(records, question))
        own = asked / np.linalg.norm(asked) - self._embedder.examples(others, as_queries=True).mean(axis=0)
        self.vector: list[float] = own.tolist()
        self._length = float(np.linalg.norm(own)) if can_read(self._embedder, question.texts[0]) else 0.0

    def cosine(self, score: float) -> float:
        """A score against `vector`, on the scale of the embedder's own cosines."""
        return self._embedder.cosine_at(UNRELATED) + self._length * score


def _facts(records: UserRecords, question: Question, meaning: _Meaning, limit: int, now: datetime) -> Matches[str]:
    """Their ids, the best first."""
    embedder, current = records.collection.embedder, records.filter(record="fact", status="current", unexpired_at=now)
    request = models.QueryRequest(query=meaning.vector, filter=current, limit=limit, with_payload=["metadata.id"])
    [nearest] = records.collection.query(request)
    closeness = {(p.payload or {})["metadata"]["id"]: embedder.closeness(meaning.cosine(p.score)) for p in nearest}
    words = {fact.id: fact.signals.get("keywords", 0.0) for fact in matching_facts(records, question, limit, now)}
    ids = sorted(closeness | words, key=lambda id: -closeness.get(id, 0.0) - words.get(id, 0.0))
    return [(id, _why(words.get(id, 0.0) > 0, closeness.get(id, 0.0))) for id in ids]


def _messages(records: UserRecords, question: Question, meaning: _Meaning, limit: int) -> Matches[Message]:
    """Recall would also give what stands beside a match. Here each message has to fit by itself."""
    if not (hits := gather(records, question, meaning.vector, limit, hidden=())):
        return []
    is_listed = np.array([hit.cosine > -1 for hit in hits])
    hits = [replace(hit, cosine=meaning.cosine(hit.cosine)) if hit.cosine > -1 else hit for hit in hits]
    pool = Pool(question, hits, records.collection.embedder)
    has_words = (pool.bm25 > 0) & (pool.matches.any(axis=0) | (not question.topic))
    closeness, ranking = pool.closeness * is_listed, Ranking(pool)
    return [(ranking.message(row), why) for row in ranking.order if (why := _why(has_words[row], closeness[row]))]


def _why(has_words: bool, closeness: float) -> str | None:
    if has_words:
        return "words"
    if closeness >= MIN_CLOSENESS:
        return "meaning"
    return "loose" if closeness >= MIN_LOOSE_CLOSENESS else None


def _wanted(matches: Matches[T], loosely: bool) -> Matches[T]:
    fitting: Matches[T] = [(found, why) for found, why in matches if why not in (None, "loose")]
    return fitting + [(found, why) for found, why in matches if loosely and why == "loose"]
