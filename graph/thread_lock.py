"""One run at a time on a thread. LangGraph would let two start from one checkpoint, and silently keep only one."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial

from threadkeep.graph.savers import Saver, connection_of
from threadkeep.memory_store.errors import ThreadkeepError
from threadkeep.memory_store.locks import NamedLocks

WAIT_SECONDS = 600.0
_POLL_SECONDS = 0.01

_LOCKS = NamedLocks(threading.Lock)
_held: set["ThreadLock"] = set()
_HELD_CHANGES = threading.Lock()


class ThreadLock:
    def __init__(self, saver: Saver, thread_id: str) -> None:
        self.connection, self.thread_id = connection_of(saver), thread_id
        self.user_id: str | None = None
        """The user whose run holds the lock, once that run has passed its checks."""
        self.cleanups: list[Callable[[], object]] = []
        self._lock = _LOCKS[self.connection, thread_id]

    def take(self) -> None:
        self._taken(self._lock.acquire(timeout=WAIT_SECONDS))

    async def atake(self) -> None:
        """Polls, so that a cancelled run cannot be left holding the lock."""
        deadline = asyncio.get_running_loop().time() + WAIT_SECONDS
        while not (got := self._lock.acquire(blocking=False)) and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        self._taken(got)

    def stop_taking_cleanups(self) -> None:
        with _HELD_CHANGES:
            _held.discard(self)

    def release(self) -> None:
        self.stop_taking_cleanups()
        try:
            for cleanup in self.cleanups:
                cleanup()
        finally:
            self._lock.release()

    def _taken(self, got: bool) -> None:
        if not got:
            raise ThreadkeepError(f"Thread {self.thread_id!r} is still busy with another run, or an unfinished stream.")
        with _HELD_CHANGES:
            _held.add(self)


def after_runs(saver: Saver, user_id: str, cleanup: Callable[[str], object], thread_id: str | None = None) -> bool:
    """Have each of the user's runs in progress, or the one on this thread, call `cleanup` with its thread as it ends.

    A run's last checkpoint would otherwise bring back what was deleted meanwhile. Says whether there was such a run.
    """
    with _HELD_CHANGES:
        theirs = [lock for lock in _held if (lock.connection, lock.user_id) == (connection_of(saver), user_id)]
        running = [lock for lock in theirs if thread_id in (None, lock.thread_id)]
        for lock in running:
            lock.cleanups.append(partial(cleanup, lock.thread_id))
    return bool(running)
