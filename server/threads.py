"""The server's own threads, reached through its own API: deleting them for good, and keeping others off them."""

import asyncio
import sys
from collections.abc import AsyncIterator
from itertools import count
from typing import Any
from urllib.parse import quote
from uuid import UUID

import httpx
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from threadkeep.graph.app.served import is_dev_server
from threadkeep.graph.identity import user_tag
from threadkeep.graph.threads import USER_TAG
from threadkeep.server.guards.gate import OWN_CALL, USER, path_parts

_PAGE = 100


class ThreadGuard:
    """Middleware for two gaps: a deleted thread's checkpoints stay behind, and Aegra starts runs on anyone's thread."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        match [scope["method"], *path_parts(scope)] if USER in scope or OWN_CALL in scope else []:
            case ["DELETE", "threads", thread_id]:
                async with _api(scope) as api:
                    if await _is_theirs(api, thread_id):
                        await _empty(api, thread_id)
            case ["POST", "threads", thread_id, "runs", *_] if _is_aegra() and USER in scope:
                async with _api(scope) as api:
                    if not await _is_theirs(api, thread_id):
                        answer = JSONResponse({"detail": "Thread not found; create it first."}, 404)
        await answer(scope, receive, send)


async def erase_threads(scope: Scope, user_id: str) -> int:
    """Delete the user's threads with their runs, and say how many there were."""
    async with _api(scope) as api:
        theirs = [thread["thread_id"] async for thread in _listed(api, "POST", "/threads/search")]
        if scope[USER] is None:  # without auth, those were everybody's
            theirs = [thread_id for thread_id in theirs if await _tag_of(api, thread_id) == user_tag(user_id)]
        for thread_id in theirs:
            if (deleted := await api.delete(_path(thread_id))).status_code != 404:
                deleted.raise_for_status()
    if is_dev_server():
        await asyncio.to_thread(_rewrite_dev_files)
    return len(theirs)


def _api(scope: Scope) -> httpx.AsyncClient:
    """A client of this very process, with the caller's credentials and no more."""
    app, headers = scope["app"], Headers(scope=scope)

    async def own_call(scope: Any, receive: Any, send: Any) -> None:
        await app({**scope, OWN_CALL: True}, receive, send)

    passed_on = [(name, value) for name, value in headers.raw if name in (b"authorization", b"x-api-key")]
    return httpx.AsyncClient(transport=httpx.ASGITransport(own_call), base_url="http://localhost", headers=passed_on)


def _path(thread_id: str) -> str:
    return f"/threads/{quote(thread_id, safe='').replace('.', '%2E')}"


def _is_aegra() -> bool:
    return "aegra_api.main" in sys.modules


async def _is_theirs(api: httpx.AsyncClient, thread_id: str) -> bool:
    return (await api.get(_path(thread_id))).is_success


async def _tag_of(api: httpx.AsyncClient, thread_id: str) -> str | None:
    state = await api.get(f"{_path(thread_id)}/state")
    return None if state.status_code == 404 else (state.raise_for_status().json().get("metadata") or {}).get(USER_TAG)


async def _listed(api: httpx.AsyncClient, method: str, path: str) -> AsyncIterator[dict[str, Any]]:
    for offset in count(step=_PAGE):
        where = {"limit": _PAGE, "offset": offset}
        answer = await (api.post(path, json=where) if method == "POST" else api.get(path, params=where))
        for item in (page := answer.raise_for_status().json()):
            yield item
        if len(page) < _PAGE:
            return


async def _empty(api: httpx.AsyncClient, thread_id: str) -> None:
    runs = [run async for run in _listed(api, "GET", f"{_path(thread_id)}/runs")]
    for run in runs:
        if run["status"] in ("pending", "running"):  # or it would write the thread back
            await api.post(f"{_path(thread_id)}/runs/{run['run_id']}/cancel", params={"wait": 1})
    if is_dev_server():
        from langgraph_runtime_inmem.checkpoint import Checkpointer
        from langgraph_runtime_inmem.inmem_stream import get_stream_manager

        await Checkpointer().adelete_thread(str(UUID(thread_id)))
        get_stream_manager().message_stores.pop(UUID(thread_id), None)  # kept for clients that reconnect
    elif _is_aegra():
        from aegra_api.core.database import db_manager
        from aegra_api.services.event_store import event_store

        await db_manager.get_checkpointer().adelete_thread(thread_id)
        for run in runs:
            await event_store.cleanup_events(run["run_id"])


def _rewrite_dev_files() -> None:
    """`langgraph dev` mirrors its memory in .langgraph_api, but only now and then."""
    from langgraph_runtime_inmem.checkpoint import Checkpointer
    from langgraph_runtime_inmem.database import GLOBAL_STORE

    saver = Checkpointer()
    for mirrored in (GLOBAL_STORE, saver.storage, saver.writes, saver.blobs):
        if sync := getattr(mirrored, "sync", None):
            sync()
