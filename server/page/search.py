"""The page's search. Unlike `POST /memory/search`, it leaves out what does not fit, and says why the rest does."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from threadkeep.memory_store.embedding.similarity import similarities
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.records import BLANK, Fact, Message
from threadkeep.memory_store.search import relevance
from threadkeep.memory_store.search.question import read_question
from threadkeep.nodes.trace import reason_for
from threadkeep.server.page.reports import excerpt_of

MIN_FACT_MATCH, MIN_SHARE_OF_BEST, MIN_MESSAGE_MATCH = 0.3, 0.6, 0.4
"""For what shares no word with the query. Recall asks for less, since a model can ignore a poor match."""


def search(memory: LongTermMemory, query: str, limit: int) -> dict[str, Any]:
    """Up to `limit` facts and as many messages."""
    now, records = datetime.now(UTC), records_of(memory)
    question = read_question(query, now)
    facts = _fitting_facts(relevance.facts(records, question, limit + 1, now))
    if question.only_names_a_time:
        messages = memory.search_messages(query, limit + 1, now=now)
    else:  # about half of what recall finds is only the question or the answer beside a match
        messages = _fitting_messages(memory, query, relevance.messages(records, question, 2 * (limit + 1), set()))
    messages = [message for message in messages if message.text.strip(". ") != BLANK]
    return {
        "facts": [{"id": fact.id, "why": reason_for(fact.signals)} for fact in facts[:limit]],
        "messages": [excerpt_of(message) | {"why": reason_for(message.signals)} for message in messages[:limit]],
        "has_more": max(len(facts), len(messages)) > limit,
    }


def _fitting_facts(facts: Sequence[Fact]) -> list[Fact]:
    matches = {fact.id: sum(fact.signals.values()) for fact in facts}
    least = max([MIN_FACT_MATCH, *(MIN_SHARE_OF_BEST * match for match in matches.values())])
    return [fact for fact in facts if reason_for(fact.signals) != "meaning" or matches[fact.id] >= least]


def _fitting_messages(memory: LongTermMemory, query: str, messages: Sequence[Message]) -> list[Message]:
    """A message's score is relative to the other results, so its own closeness has to be worked out."""
    doubtful = {m.key: excerpt_of(m)["text"] for m in messages if reason_for(m.signals) == "meaning"}
    matches = similarities(memory.embeddings, query, list(doubtful.values())) if doubtful else []
    poor = {key for key, match in zip(doubtful, matches, strict=True) if match < MIN_MESSAGE_MATCH}
    return [message for message in messages if message.key not in poor]
