"""Opening and searching an embedded store of a million records, beside one of a tenth as many.

In each, a tenth of the records are one user's messages, and the rest those of users who have 100 each.
The stored vectors are synthetic. The questions are really embedded. Every time is processor time.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from langchain_core.embeddings import Embeddings
from qdrant_client import models

from threadkeep.evals.recall.datasets import Thread
from threadkeep.evals.speed import workload
from threadkeep.memory_store.embedding.local import LocalEmbeddings
from threadkeep.memory_store.long_term import records_of
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.qdrant.edge_disk import disk_bytes
from threadkeep.memory_store.qdrant.filters import of_user
from threadkeep.memory_store.qdrant.payloads import point_id
from threadkeep.memory_store.records import Message

MESSAGES_PER_USER = 100
ORIGINALS = 50
"""So many users' messages are written in the ordinary way. The other users get copies, which is three times as fast."""
STAGE = 200_000
"""The store is closed, and so packed, after so many new records. That bounds the memory that building takes."""
RUNS, WARM_UP = 60, 5
WIDE_QUESTIONS = {
    "a list": "What is still on my to-do list?",
    "a total": "How much did I spend on the piano in total?",
    "a count": "How many times did I repair the bicycle?",
    "a history": "How did the kayak project develop over time?",
    "advice": "Can you recommend a camera for my sister?",
    "a period": "What did we talk about last month?",
}

Figures = Iterator[tuple[str, float]]

_NOW = workload.START + timedelta(days=365)
_OPEN = """
import json, sys, time, psutil
from threadkeep import Memory
before, started = psutil.Process().memory_info().rss, time.process_time()
with Memory.open(sys.argv[1]):
    print(json.dumps([time.process_time() - started, before, psutil.Process().memory_info().rss]))
"""


def grow(folder: Path, start: int, stop: int) -> Figures:
    """Take the store from `start` records to `stop`, and close it."""
    with Memory.open(folder, embeddings=workload.Perturbed(LocalEmbeddings())) as memory:
        collection = records_of(memory.user("heavy")).collection
        names = [f"user{user}" for user in range(ORIGINALS)]
        if not start:
            for seed, name in enumerate(names):
                _say(memory, name, workload.threads(seed, MESSAGES_PER_USER))
        originals = [point for point in collection.scan(of_user(names), with_vectors=True) if point.vector]
        for first in range(max(ORIGINALS, _users(start)), _users(stop), ORIGINALS):
            collection.upsert([_copy(point, first) for point in originals])  # by id, so users are mixed, as in life
        threads_so_far = start // 10 // workload.THREAD_LENGTH
        _say(memory, "heavy", islice(workload.threads(-1, stop // 10), threads_so_far, None))
        yield f"packing at {stop:,}, s", _seconds(memory.close)


def opening(folder: Path) -> Figures:
    """In a new process, after imports."""
    run = partial(subprocess.run, [sys.executable, "-c", _OPEN, folder], capture_output=True, check=True)
    seconds, before, after = map(median, zip(*(json.loads(run().stdout) for _ in range(3)), strict=True))
    yield from {"opening, s": seconds, "resident before, MB": before / 1e6, "resident after, MB": after / 1e6}.items()
    yield "disk, MB", disk_bytes(folder) / 1e6


def searching(memory: Memory, embeddings: Embeddings, user_of: Callable[[int], str]) -> Figures:
    """Each question is embedded alone, and then again as part of its search."""
    embedded, searched = [], []
    for run, question in enumerate(islice(workload.questions(), WARM_UP + RUNS)):
        user = memory.user(user_of(run))
        user.embeddings.clear_cache()
        embedded.append(_seconds(partial(embeddings.embed_query, question)))
        searched.append(_seconds(partial(user.search_messages, question, 10, now=_NOW)))
    embedding, search = 1000 * median(embedded[WARM_UP:]), 1000 * median(searched[WARM_UP:])
    yield from {"embedding, ms": embedding, "search, ms": search, "ratio": search / embedding}.items()


def gathering(memory: Memory) -> Figures:
    """What a turn recalls for the user with many messages. The median leaves out the questions' embedding."""
    for kind, question in {"a narrow question": next(workload.questions()), **WIDE_QUESTIONS}.items():
        recall = partial(memory.user("heavy").relevant_messages, question, now=_NOW)
        yield f"recall for {kind}, ms", 1000 * median(_seconds(recall) for _ in range(5))


def measure(folder: Path, records: int, embedders: dict[str, Embeddings]) -> Figures:
    if not folder.exists():
        for start in range(0, records, STAGE):
            yield from grow(folder, start, min(start + STAGE, records))
    yield from opening(folder)
    whose: dict[str, Callable[[int], str]] = {
        "many users": lambda run: f"user{run * 997 % _users(records)}",
        "one user": lambda _: "heavy",
    }
    for name, embeddings in embedders.items():
        with Memory.open(folder, embeddings=embeddings) as memory:
            for kind, user_of in whose.items():
                yield from ((f"{name}, {kind}: {what}", ms) for what, ms in searching(memory, embeddings, user_of))
    with Memory.open(folder, embeddings=embedders["ours"]) as memory:
        yield from gathering(memory)


def _users(records: int) -> int:
    return records * 9 // 10 // MESSAGES_PER_USER


def _say(memory: Memory, user_id: str, threads: Iterable[Thread]) -> None:
    for thread in threads:
        memory.user(user_id).add_messages(thread.messages, thread.id, at=thread.at)


def _copy(point: models.Record, shift: int) -> models.PointStruct:
    payload = point.payload or {}
    user_id = f"user{int(payload['metadata']['user_id'].removeprefix('user')) + shift}"
    return models.PointStruct.model_construct(
        id=point_id(user_id, Message, payload["metadata"]["key"]),
        vector=point.vector,
        payload=payload | {"metadata": payload["metadata"] | {"user_id": user_id}},
    )


def _seconds(operation: Callable[[], object]) -> float:
    started = time.process_time()
    operation()
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000, help="a multiple of 500,000 divides evenly")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores for the next run")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # PyTorch's idle threads spin, which would count as embedding
    embedders = {"stock": workload.stock_embeddings(), "ours": LocalEmbeddings()}
    with TemporaryDirectory() as scratch:
        for records in (options.records // 10, options.records):
            print(f"{records:,} records")
            for name, figure in measure(Path(options.keep or scratch, str(records)), records, embedders):
                print(f"  {name:40}{figure:10.2f}", flush=True)


if __name__ == "__main__":
    main()
