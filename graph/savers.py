"""The differences between LangGraph's checkpointers, smoothed over."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from threadkeep.nodes.model.deadline import CALLERS_LOOP

Saver = BaseCheckpointSaver[Any]


def with_async(saver: Saver) -> Saver:
    """`SqliteSaver` and `PostgresSaver` refuse `ainvoke`. A copy on the same connection answers it from a thread."""
    if not isinstance(saver, SqliteSaver) and type(saver).aput is not BaseCheckpointSaver.aput:
        return saver
    copy: Saver = object.__new__(type(type(saver).__name__, (_InThreads, type(saver)), {}))
    vars(copy).update(vars(saver))
    return copy


def checkpoints_of(saver: Saver, thread: RunnableConfig) -> list[CheckpointTuple]:
    """Newest first. In an async run they are read on the run's own loop, as a server's checkpointer demands."""
    if not (loop := CALLERS_LOOP.get()):
        return list(saver.list(thread))

    async def read() -> list[CheckpointTuple]:
        return [saved async for saved in saver.alist(thread)]

    return asyncio.run_coroutine_threadsafe(read(), loop).result()


def connection_of(saver: Saver) -> int:
    """A number that is the same for a saver and its copies."""
    return id(getattr(saver, "conn", getattr(saver, "storage", saver)))


def database_of(saver: Saver) -> object:
    """A value that is the same for two connections to one database, where that can be told."""
    if isinstance(saver, SqliteSaver):
        with saver.lock:
            return saver.conn.execute("PRAGMA database_list").fetchone()[2] or connection_of(saver)
    return getattr(getattr(getattr(saver, "conn", None), "info", None), "dsn", None) or connection_of(saver)


def run_if_sqlite(saver: Saver, script: str) -> None:
    if isinstance(saver, SqliteSaver):
        with saver.cursor() as cursor:
            cursor.executescript(script)
    elif isinstance(saver, AsyncSqliteSaver):

        async def run() -> None:
            async with saver.lock:
                await saver.conn.executescript(script)

        asyncio.run_coroutine_threadsafe(run(), saver.loop).result()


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
