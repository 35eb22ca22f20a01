"""The checkpointer's threads: whose they are, one run on each at a time, and deleting a user's for good."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from threadkeep.graph.identity import user_tag
from threadkeep.memory_store.errors import ThreadkeepError
from threadkeep.memory_store.locks import NamedLocks
from threadkeep.memory_store.memory import Memory

Saver = BaseCheckpointSaver[Any]

USER_TAG = "threadkeep_user"
"""In checkpoint metadata, so that even a thread that stored nothing can be found and erased."""
WAIT_SECONDS = 600.0

_LOCKS = NamedLocks(threading.Lock)
_running: set["Occupancy"] = set()


@dataclass(eq=False)
class Occupancy:
    """One run's hold on a thread. LangGraph would let two runs start from one checkpoint, and keep only one."""

    saver: Saver
    thread_id: str
    user_id: str
    erased: bool = False
    _lock: Any = field(init=False)

    def __post_init__(self) -> None:
        self._lock = _LOCKS[_storage(self.saver), self.thread_id]

    def take(self) -> None:
        self._taken(self._lock.acquire(timeout=WAIT_SECONDS))

    async def atake(self) -> None:
        """Polls, so that a cancelled run cannot be left holding the lock."""
        deadline = asyncio.get_running_loop().time() + WAIT_SECONDS
        while not (got := self._lock.acquire(blocking=False)) and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.01)
        self._taken(got)

    def release(self) -> None:
        try:
            if self.erased:  # in mid-run, and the run's last checkpoint has brought the thread back
                _delete(self.saver, [self.thread_id])
        finally:
            _running.discard(self)
            self._lock.release()

    def _taken(self, got: bool) -> None:
        if not got:
            raise ThreadkeepError(f"Thread {self.thread_id!r} is still busy with another run, or an unfinished stream.")
        _running.add(self)


def clear_on_erase(memory: Memory, saver: Saver, *, tagged: bool = True) -> None:
    """Another agent's checkpoints are not `tagged` with their user, so erasing has to read through them all."""
    memory._clear_threads_with((_database(saver), tagged), partial(_clear, saver, tagged))


def latest(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}


def owner_in(saved: CheckpointTuple | None) -> str | None:
    return (saved.checkpoint["channel_values"].get("memory_thread") or {}).get("owner") if saved else None


def with_async(saver: Saver) -> Saver:
    """`SqliteSaver` and `PostgresSaver` refuse `ainvoke`. A twin on the same connection answers it from a thread."""
    if not isinstance(saver, SqliteSaver) and type(saver).aput is not BaseCheckpointSaver.aput:
        return saver
    twin: Saver = object.__new__(type(type(saver).__name__, (_InThreads, type(saver)), {}))
    vars(twin).update(vars(saver))
    return twin


def _in_a_thread(name: str) -> Callable[..., Any]:
    async def method(self: Saver, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(getattr(self, name), *args, **kwargs)

    return method


class _InThreads:
    aget_tuple = _in_a_thread("get_tuple")
    aput = _in_a_thread("put")
    aput_writes = _in_a_thread("put_writes")
    adelete_thread = _in_a_thread("delete_thread")

    async def alist(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
            yield saved


def _storage(saver: Saver) -> int:
    """The same for a saver and its copies."""
    return id(getattr(saver, "conn", getattr(saver, "storage", saver)))


def _database(saver: Saver) -> object:
    """The same for two connections to one database, where that can be told."""
    if isinstance(saver, SqliteSaver):
        with saver.lock:
            return saver.conn.execute("PRAGMA database_list").fetchone()[2] or _storage(saver)
    return getattr(getattr(getattr(saver, "conn", None), "info", None), "dsn", None) or _storage(saver)


def _clear(saver: Saver, tagged: bool, user_id: str, thread_ids: Sequence[str], before: datetime | None) -> None:
    for run in list(_running) if before is None else []:
        run.erased |= (_storage(run.saver), run.user_id) == (_storage(saver), user_id)
    # An imported transcript may share its id with someone else's thread.
    theirs = {thread_id for thread_id in thread_ids if owner_in(saver.get_tuple(latest(thread_id))) == user_id}
    for saved in saver.list(None, filter={USER_TAG: user_tag(user_id)} if tagged else None):
        if tagged or owner_in(saved) == user_id:
            theirs.add(saved.config["configurable"]["thread_id"])
    _delete(saver, [thread_id for thread_id in sorted(theirs) if not before or _began(saver, thread_id) < before])


def _began(saver: Saver, thread_id: str) -> datetime:
    return min(datetime.fromisoformat(saved.checkpoint["ts"]) for saved in saver.list(latest(thread_id)))


def _delete(saver: Saver, thread_ids: Sequence[str]) -> None:
    for thread_id in thread_ids:
        saver.delete_thread(thread_id)
    # SQLite keeps deleted rows in free pages and in its log.
    purge = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
    if isinstance(saver, SqliteSaver):
        with saver.cursor() as cursor:
            cursor.executescript(purge)
    elif isinstance(saver, AsyncSqliteSaver):

        async def run() -> None:
            async with saver.lock:
                await saver.conn.executescript(purge)

        asyncio.run_coroutine_threadsafe(run(), saver.loop).result()
