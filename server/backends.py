"""What `langgraph dev` and Aegra keep of a thread where their HTTP APIs cannot reach it.

This is the only file that names their internals. Each backend looks up all that it needs when it is made, at start-up,
so that a version which has moved something stops the server instead of leaving deleted words behind.
"""

import asyncio
import sys
from collections.abc import Sequence
from functools import cache
from uuid import UUID

from starlette.types import Scope

from threadkeep.graph.app.served import is_dev_server
from threadkeep.graph.threads import Saver
from threadkeep.memory_store.errors import ThreadkeepError

DEBUG_ROUTES = ("internal", "deploy")
"""Under these paths, `langgraph dev` lets anyone read or wipe every thread."""


def is_relayed(scope: Scope) -> bool:
    """Whether the server made this request to itself, for a caller of /mcp or /a2a. No client can set the root path."""
    return scope.get("root_path", "").startswith("/noauth")


class Backend:
    """A server whose internals are unknown, such as LangGraph's hosted one. Only its HTTP API is used."""

    name = "this server"
    checks_owner_of_runs = True
    """Whether it refuses to start a run on another user's thread."""

    def checkpointer(self) -> Saver | None:
        return None

    async def drop_events(self, thread_id: str, run_ids: Sequence[str]) -> None:
        """Drop the streamed events that are kept for clients that reconnect."""

    async def write_files(self) -> None:
        """Bring the server's files up to date, so that what was deleted leaves them."""


class DevServer(Backend):
    """Everything is in memory, and is copied to .langgraph_api every few seconds."""

    name = "langgraph dev"

    def __init__(self) -> None:
        from langgraph_runtime_inmem.checkpoint import Checkpointer
        from langgraph_runtime_inmem.database import GLOBAL_STORE
        from langgraph_runtime_inmem.inmem_stream import StreamManager, get_stream_manager

        _require(GLOBAL_STORE, "sync")
        _require(StreamManager(), "message_stores")
        self._checkpointer, self._tables, self._streams = Checkpointer, GLOBAL_STORE, get_stream_manager

    def checkpointer(self) -> Saver:
        return self._checkpointer()

    async def drop_events(self, thread_id: str, run_ids: Sequence[str]) -> None:
        self._streams().message_stores.pop(UUID(thread_id), None)

    async def write_files(self) -> None:
        saver = self._checkpointer()
        for table in (self._tables, saver.storage, saver.writes, saver.blobs):
            if hasattr(table, "sync"):  # with its file persistence turned off, they are plain dicts
                await asyncio.to_thread(table.sync)


class Aegra(Backend):
    """Everything is in PostgreSQL."""

    name = "Aegra"
    checks_owner_of_runs = False

    def __init__(self) -> None:
        from aegra_api.core.database import db_manager
        from aegra_api.services.event_store import event_store

        _require(db_manager, "get_checkpointer")
        _require(event_store, "cleanup_events")
        self._database, self._events = db_manager, event_store

    def checkpointer(self) -> Saver:
        return self._database.get_checkpointer()

    async def drop_events(self, thread_id: str, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            await self._events.cleanup_events(run_id)


@cache
def backend() -> Backend:
    """The server that this process runs in."""
    kind = Backend
    if "aegra_api" in sys.modules:
        kind = Aegra
    elif is_dev_server() or "langgraph_runtime_inmem" in sys.modules:
        kind = DevServer
    try:
        return kind()
    except (ImportError, AttributeError, KeyError) as error:
        raise ThreadkeepError(
            f"This version of {kind.name} lacks something that deleting threads needs ({error}); "
            "install the version in Threadkeep's requirements.txt."
        ) from error


def _require(internal: object, *attributes: str) -> None:
    for attribute in attributes:
        getattr(internal, attribute)
