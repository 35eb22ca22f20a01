"""Calls that this process makes to its own API, so that the server's rules on threads and runs apply to them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from urllib.parse import unquote

import httpx
from starlette.types import ASGIApp, Message, Scope

from threadkeep.server.guards.gate import OWN_CALL

log = logging.getLogger(__name__)


class InProcess(httpx.AsyncBaseTransport):
    """Like httpx's `ASGITransport`, which cannot stream: it holds a response back until all of it has been sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        call = _Call(self._app, _scope_of(request), await request.aread())
        if (start := await call.sent.get()) is None:
            return httpx.Response(500)
        return httpx.Response(start["status"], headers=start.get("headers", []), stream=call)


class _Call(httpx.AsyncByteStream):
    """One request being served, and the body of its response."""

    def __init__(self, app: ASGIApp, scope: Scope, body: bytes) -> None:
        self.sent: asyncio.Queue[Message | None] = asyncio.Queue()
        """What the app has sent, and None when it has ended."""
        self._unread: list[Message] = [{"type": "http.request", "body": body}]
        self._hung_up = asyncio.Event()
        self._serving = asyncio.create_task(self._serve(app, scope))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while message := await self.sent.get():
            yield message.get("body", b"")
            if not message.get("more_body"):
                return

    async def aclose(self) -> None:
        self._hung_up.set()
        await asyncio.shield(self._serving)

    async def _serve(self, app: ASGIApp, scope: Scope) -> None:
        try:
            await app(scope, self._receive, self.sent.put)
        except Exception:
            log.exception("%s %s failed", scope["method"], scope["path"])
        finally:
            self.sent.put_nowait(None)

    async def _receive(self) -> Message:
        if self._unread:
            return self._unread.pop()
        await self._hung_up.wait()
        return {"type": "http.disconnect"}


def _scope_of(request: httpx.Request) -> Scope:
    path, _, query = request.url.raw_path.partition(b"?")
    return {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": "http",
        "root_path": "",
        "path": unquote(path.decode()),
        "raw_path": path,
        "query_string": query,
        "headers": [(name.lower(), value) for name, value in request.headers.raw],
        "server": ("localhost", 80),
        "client": ("127.0.0.1", 0),
        OWN_CALL: True,
    }
