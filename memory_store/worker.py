"""A few threads that serve queues in turn, one thread to a queue at a time."""

import heapq
import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

Q = TypeVar("Q", bound=Hashable)

THREADS = 4
SWEEP_SECONDS = 60.0
"""How often to look for work that nobody announced: left by a crash, or by another worker."""
TROUBLE_SECONDS = 5.0
"""How long to leave a queue after the store failed."""
GRACE_SECONDS = 5.0
"""How long stopping waits for work in hand."""


class Worker(Generic[Q]):
    """Holds only the names of queues that have work, so falling behind loses no work and uses no more memory."""

    def __init__(self, serve: Callable[[Q], float | None], find: Callable[[], Iterable[Q]]) -> None:
        """`serve` does some of a queue's work and says in how many seconds there is more; `find` lists such queues."""
        self._serve, self._find = serve, find
        self._due: dict[Q, float] = {}
        self._heap: list[tuple[float, int, Q]] = []
        """Times, tickets and queues. An entry counts only while `_due` has that time for that queue."""
        self._tickets = count()
        self._busy: set[Q] = set()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        jobs = [self._sweep] + [self._work] * THREADS
        self._threads = [threading.Thread(target=job, name="threadkeep-worker", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def wake(self, queue: Q, after: float = 0.0) -> None:
        with self._changed:
            when = time.monotonic() + after
            if queue not in self._due or when < self._due[queue]:
                self._due[queue] = when
                self._enqueue(queue)

    def look_for_work(self) -> None:
        try:
            for queue in self._find():
                self.wake(queue)
        except Exception:
            log.exception("could not look for pending work")

    def stop(self) -> None:
        """Give work in hand a moment to end. Whatever does not is still pending at the next start."""
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _sweep(self) -> None:
        while not self._stopping.is_set():
            self.look_for_work()
            self._stopping.wait(SWEEP_SECONDS)

    def _work(self) -> None:
        while (queue := self._take()) is not None:
            try:
                after = self._serve(queue)
            except Exception:
                after = TROUBLE_SECONDS
                if not self._stopping.is_set():
                    log.exception("could not work on the queue %r", queue)
            with self._changed:
                self._busy.remove(queue)
                if queue in self._due:  # woken while being served
                    self._enqueue(queue)
            if after is not None:
                self.wake(queue, after)

    def _enqueue(self, queue: Q) -> None:
        heapq.heappush(self._heap, (self._due[queue], next(self._tickets), queue))
        self._changed.notify_all()

    def _take(self) -> Q | None:
        """Wait for the queue that has been due the longest. None once the worker is stopping."""
        with self._changed:
            while not self._stopping.is_set():
                if not self._heap:
                    self._changed.wait()
                elif (wait := self._heap[0][0] - time.monotonic()) > 0:
                    self._changed.wait(wait)
                else:
                    when, _, queue = heapq.heappop(self._heap)
                    if self._due.get(queue) == when and queue not in self._busy:
                        del self._due[queue]
                        self._busy.add(queue)
                        return queue
            return None
