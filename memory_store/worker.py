"""A few threads that serve users in turn, one thread to a user at a time."""

import heapq
import logging
import threading
import time
from collections.abc import Callable, Iterable

log = logging.getLogger(__name__)

THREADS = 4
SWEEP_SECONDS = 60.0
"""How often to look for work that nobody announced: left by a crash, or by another worker."""
TROUBLE_SECONDS = 5.0
"""How long to leave a user after the store failed."""
GRACE_SECONDS = 5.0
"""How long stopping waits for work in hand."""


class Worker:
    """Holds only the ids of users who have work, so falling behind drops nothing and piles up nothing."""

    def __init__(self, serve: Callable[[str], float | None], find: Callable[[], Iterable[str]]) -> None:
        """`serve` does some of a user's work and says in how many seconds there is more; `find` lists such users."""
        self._serve, self._find = serve, find
        self._due: dict[str, float] = {}
        self._queue: list[tuple[float, str]] = []
        """A heap of times and users. An entry counts only while `_due` has that time for that user."""
        self._busy: set[str] = set()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        jobs = [self._sweep] + [self._work] * THREADS
        self._threads = [threading.Thread(target=job, name="threadkeep-worker", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def wake(self, user_id: str, after: float = 0.0) -> None:
        with self._changed:
            when = time.monotonic() + after
            if user_id not in self._due or when < self._due[user_id]:
                self._due[user_id] = when
                self._enqueue(user_id)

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
            try:
                for user_id in self._find():
                    self.wake(user_id)
            except Exception:
                log.exception("could not look for pending work")
            self._stopping.wait(SWEEP_SECONDS)

    def _work(self) -> None:
        while (user_id := self._take()) is not None:
            try:
                after = self._serve(user_id)
            except Exception:
                after = TROUBLE_SECONDS
                if not self._stopping.is_set():
                    log.exception("could not work for user %r", user_id)
            with self._changed:
                self._busy.remove(user_id)
                if user_id in self._due:  # woken while being served
                    self._enqueue(user_id)
            if after is not None:
                self.wake(user_id, after)

    def _enqueue(self, user_id: str) -> None:
        heapq.heappush(self._queue, (self._due[user_id], user_id))
        self._changed.notify_all()

    def _take(self) -> str | None:
        """Wait for the user who has been due the longest. None once the worker is stopping."""
        with self._changed:
            while not self._stopping.is_set():
                if not self._queue:
                    self._changed.wait()
                elif (wait := self._queue[0][0] - time.monotonic()) > 0:
                    self._changed.wait(wait)
                else:
                    when, user_id = heapq.heappop(self._queue)
                    if self._due.get(user_id) == when and user_id not in self._busy:
                        del self._due[user_id]
                        self._busy.add(user_id)
                        return user_id
            return None
