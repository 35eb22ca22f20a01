"""How long do other users wait while one is erased from a large embedded store, and how much memory does it take?

Run it with `python evals/speed/erase.py [RECORDS]`. The store is real and its stored vectors are made up. The users
who read and write during the erasure go through the real embedder.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from threadkeep import Memory
from threadkeep.evals.speed import workload
from threadkeep.memory_store.embedding.embedder import LocalEmbeddings

MESSAGES_PER_USER = 100
ERASED_MESSAGES = 2_000
SECRET = "Quixotic"
PAUSE_SECONDS = 0.02
QUIET_SECONDS = 12.0
"""Calls are timed for this long before the erasure and after it, which takes in the store's periodic flushes."""

Call = tuple[float, float]  # when it began and ended


def fill(memory: Memory, records: int) -> None:
    sizes = [ERASED_MESSAGES] + [MESSAGES_PER_USER] * ((records - ERASED_MESSAGES) // MESSAGES_PER_USER)
    for user, size in enumerate(sizes):
        for thread in workload.threads(user, size):
            memory.user(f"user-{user}").add_messages(thread.messages, thread.id, thread.at)
    memory.user("user-0").store(f"My horse is called {SECRET}")


def is_on_disk(folder: str, text: str) -> bool:
    return subprocess.run(["grep", "-rqF", text, folder]).returncode == 0


def repeat(action: Callable[[int], object], until: Callable[[], bool]) -> list[Call]:
    calls = []
    for number in count():
        started = time.perf_counter()
        action(number)
        calls.append((started, time.perf_counter()))
        time.sleep(PAUSE_SECONDS)
        if until():
            break
    return calls


def timed(action: Callable[[], object]) -> Call:
    started = time.perf_counter()
    action()
    return started, time.perf_counter()


def report(what: str, calls: list[Call], erasure: Call) -> None:
    periods = {"before": (0.0, erasure[0]), "during": erasure, "after": (erasure[1], float("inf"))}
    for period, (start, end) in periods.items():
        waits = [1000 * (ended - began) for began, ended in calls if ended > start and began < end]
        print(f"{what} {period}: {len(waits)} calls, median {median(waits):.0f} ms, longest {max(waits):.0f} ms")


def measure(memory: Memory, folder: str) -> None:
    reader, writer, questions = memory.user("user-1"), memory.user("writer"), list(workload.questions())
    process = psutil.Process()
    resident: list[int] = []
    reader.search_messages(questions.pop())
    assert is_on_disk(folder, SECRET)

    def erase() -> tuple[Call, bool]:
        time.sleep(QUIET_SECONDS)
        resident[:] = [process.memory_info().rss]
        erasure, is_left = timed(memory.user("user-0").erase), is_on_disk(folder, SECRET)
        time.sleep(QUIET_SECONDS)
        return erasure, is_left

    with ThreadPoolExecutor(4) as pool:
        erasing = pool.submit(erase)
        reads = pool.submit(repeat, lambda n: reader.search_messages(questions[n % len(questions)]), erasing.done)
        writes = pool.submit(repeat, lambda n: writer.add_messages([f"Note {n}"], f"thread-{n // 20}"), erasing.done)
        repeat(lambda _: resident.append(process.memory_info().rss), erasing.done)
    erasure, is_left = erasing.result()
    print(f"Erasing took {erasure[1] - erasure[0]:.1f} s and added {(max(resident) - resident[0]) / 1e6:.0f} MB")
    print(f"Erased text left in the folder: {is_left}")
    report("Searches", reads.result(), erasure)
    report("Writes", writes.result(), erasure)
    print(f"Writes kept: {len(writer.messages())} of {len(writes.result())}")
    started, ended = timed(memory.user("nobody").erase)
    print(f"Erasing nobody took {1000 * (ended - started):.1f} ms")


def main(records: int = 100_000) -> None:
    embeddings = workload.Perturbed(LocalEmbeddings())
    with TemporaryDirectory() as folder:
        with Memory.open(folder, embeddings=embeddings) as memory:
            fill(memory, records)
        with Memory.open(folder, embeddings=embeddings) as memory:
            measure(memory, folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
