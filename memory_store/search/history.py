"""Gathering how something developed: its best matches, and the rest of each talk that was about it."""

from collections.abc import Sequence

from threadkeep.memory_store.qdrant.filters import at_places
from threadkeep.memory_store.records import Message, time_order
from threadkeep.memory_store.search.changes import subject_of
from threadkeep.memory_store.search.question import Question, roots_of, share_of
from threadkeep.memory_store.search.statements import Source

OPENING = 8
"""A thread is about a subject if one of its first this many messages names it."""
FOLLOWING = 24
"""How many of the messages after that one are read. They give details without naming the subject again."""
NAMED = 0.6
"""The share of the question's topic that names its subject."""
MAX_THREADS = 12


def talks_about(source: Source[Message], question: Question, matches: Sequence[Message]) -> list[Message]:
    """What the user went on to say in the threads that open with the question's subject, newest first."""
    roots = roots_of(question.without("asks_history", "asks_writing", "asks_all").topic)
    starts: dict[str, int] = {}
    for message in matches:
        if message.position < OPENING and share_of(roots, message.excerpt or message.text) >= NAMED:
            starts[message.thread_id] = min(message.position, starts.get(message.thread_id, OPENING))
    chosen = list(starts.items())[:MAX_THREADS]
    if not (places := [(thread_id, start + step) for thread_id, start in chosen for step in range(FOLLOWING)]):
        return []
    said = source.records.meeting([at_places(places, ())]).all(Message, role="user")
    telling = [m for m in said if m.key not in source.hidden and _tells_something(m.text)]
    return sorted(telling, key=time_order, reverse=True)


def _tells_something(text: str) -> bool:
    return len(subject_of(text)) > 1 or any(character.isdigit() for character in text)
