"""Ids in the paths of the memory routes, which may hold any character.

A server unescapes a path before it is routed, so `DELETE /memory/threads/a%2Fmessages%2Fb` would delete message `b`
of thread `a`, and not the thread `a/messages/b`. Here the parts of a path stay escaped until a route has been chosen.
"""

from typing import Annotated
from urllib.parse import quote, unquote, unquote_to_bytes

from pydantic import AfterValidator
from starlette.types import ASGIApp, Receive, Scope, Send

from threadkeep.server.guards.gate import MEMORY_ROUTES, path_parts

PathId = Annotated[str, AfterValidator(unquote)]
"""The type of every path parameter of the memory routes."""


class KeepIdsEscaped:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and path_parts(scope)[0] == MEMORY_ROUTES:
            parts = map(unquote_to_bytes, scope["raw_path"].split(b"/"))
            scope = {**scope, "path": "/".join(quote(part, safe="") for part in parts)}
        await self._app(scope, receive, send)
