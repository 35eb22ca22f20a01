"""Putting users' past conversations into a store."""

from collections.abc import Sequence

from threadkeep.evals.recall.asking import OnStep
from threadkeep.evals.recall.datasets import History
from threadkeep.memory_store.memory import Memory


def store_histories(histories: Sequence[History], memory: Memory, on_step: OnStep) -> None:
    """What the store already holds is left as it is."""
    for history in histories:
        on_step(f"storing {history.id}")
        for thread in history.threads:
            memory.user(history.id).add_messages(thread.messages, thread.id, at=thread.at)
