"""What do a filter and three spaces add, in a large store?

Run it with `python evals/speed/spaces.py [RECORDS]`. It fills an embedded store, in which one user and each of three
spaces hold a twentieth of the records, and prints median times and their ratios. Stored vectors are synthetic;
questions are really embedded, and none is asked twice. The chat model is scripted and takes no time.
"""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from threadkeep.evals.scripted import ScriptedModel
from threadkeep.evals.speed.workload import Perturbed, questions, threads
from threadkeep.graph.build import build_graph
from threadkeep.memory_store.embedding.embedder import LocalEmbeddings
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.messages import to_records
from threadkeep.memory_store.records import Fact, Message

RECORDS = 100_000
OWNERS = 20
SPACES = ["acme", "billing", "launch"]
TEAMS = 5
MESSAGES_PER_FACT = 4
ROUNDS, WARM_UP = 60, 5
BATCH = 500


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else RECORDS
    with TemporaryDirectory() as folder, Memory.open(folder, embeddings=Perturbed(LocalEmbeddings())) as memory:
        fill(memory, size)
        compare(memory, size)


def fill(memory: Memory, size: int) -> None:
    owners = [*map(memory.space, SPACES), *(memory.user(f"user {n}") for n in range(OWNERS - len(SPACES)))]
    for seed, owner in enumerate(owners):
        _fill_one(owner, seed, size // OWNERS)


def compare(memory: Memory, size: int) -> None:
    user, graph = memory.user("user 0"), build_graph(ScriptedModel(), memory, checkpointer=InMemorySaver())
    by_team, thread_ids = {"team": "team 1"}, count()
    by_all = by_team | {"kind": "event", "at": {"gte": "2024-01-15"}}

    def turn(question: str, spaces: list[str]) -> None:
        config: Any = {"configurable": {"thread_id": str(next(thread_ids))}}
        context = {"user_id": user.user_id, "memory_spaces": spaces}
        if failed := graph.invoke({"messages": question}, config, context=context)["memory_report"]["failed"]:
            raise RuntimeError(failed)

    pairs: Mapping[str, tuple[Callable[[str], object], Callable[[str], object]]] = {
        "`query` by metadata": (user.query, lambda text: user.query(text, where=by_team)),
        "`query` by metadata, kind and date": (user.query, lambda text: user.query(text, where=by_all)),
        "`search_messages` by metadata": (user.search_messages, lambda text: user.search_messages(text, where=by_team)),
        "A turn with three spaces": (lambda text: turn(text, []), lambda text: turn(text, SPACES)),
    }
    asked = questions()
    print(f"| At {size:,} records | Plain, ms | With it, ms | Ratio |\n|---|---|---|---|")
    for name, pair in pairs.items():
        # In turns, so that whatever else the machine does falls on both alike.
        rounds = [[_milliseconds(call, next(asked)) for call in pair] for _ in range(WARM_UP + ROUNDS)][WARM_UP:]
        plain, other = map(median, zip(*rounds, strict=True))
        print(f"| {name} | {plain:.1f} | {other:.1f} | {other / plain:.2f} |")


def _fill_one(owner: LongTermMemory, seed: int, size: int) -> None:
    """Records are written as they are, since looking for each fact's twin would take hours."""
    records: list[Fact | Message] = []
    for number, thread in enumerate(threads(seed, size)):
        metadata = {"team": f"team {number % TEAMS}"}
        for position, said in enumerate(to_records(thread.messages, thread.id, thread.at, extract=False)):
            if owner.space or position % (MESSAGES_PER_FACT + 1) == 0:
                fact = Fact(id=said.key, text=said.text, at=said.at, last_said_at=said.at, metadata=metadata)
                records.append(replace(fact, kind="event" if position % 2 else "other"))
            else:
                records.append(replace(said, position=position, metadata=metadata))
    for start in range(0, len(records), BATCH):
        records_of(owner).add(records[start : start + BATCH])


def _milliseconds(call: Callable[[str], object], question: str) -> float:
    started = time.perf_counter()
    call(question)
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    main()
