"""The WebSocket `/chat`. The gate has checked its origin; the caller, the size and the rate are checked here."""

import asyncio
import json
import logging
import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import httpx
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.exceptions import HTTPException

from threadkeep.graph.app.served import Served, served
from threadkeep.server.chat_frames import Frame, read_frame
from threadkeep.server.chat_turn import ChatTurn, Event
from threadkeep.server.guards.credentials import SignedIn, credentials
from threadkeep.server.guards.gate import CHAT_ROUTE
from threadkeep.server.guards.rate_limit import rate_limit
from threadkeep.server.own_calls import InProcess

log = logging.getLogger(__name__)

SIGN_IN_SECONDS = 10
MAX_TURNS = 20
"""How many turns one socket may have running or waiting."""
POLICY_VIOLATION, TRY_AGAIN_LATER = 1008, 1013

_CREDENTIALS = ("authorization", "x-api-key")

router = APIRouter()


@router.websocket(f"/{CHAT_ROUTE}")
async def chat(socket: WebSocket) -> None:
    server = await asyncio.to_thread(served)
    async with httpx.AsyncClient(transport=InProcess(socket.app), base_url="http://localhost") as api:
        await _Connection(socket, server, api).serve()


class _Connection:
    """Reads frames while turns run, so that it notices a stop, a dropped client or an expired token at once."""

    def __init__(self, socket: WebSocket, server: Served, api: httpx.AsyncClient) -> None:
        self._socket, self._server, self._api = socket, server, api
        self._signed_in: SignedIn | None = None
        self._turns: deque[ChatTurn] = deque()
        """The one that is running, and those that wait for it."""
        self._working: asyncio.Task[None] | None = None
        self._is_open = True

    async def serve(self) -> None:
        if given := {name: self._socket.headers[name] for name in _CREDENTIALS if name in self._socket.headers}:
            try:
                await self._sign_in(given)
            except HTTPException:
                return await self._socket.close(POLICY_VIOLATION)  # before `accept`, this answers 403
        await self._socket.accept()
        try:
            while True:
                await self._handle(await self._receive())
        except WebSocketDisconnect:
            pass
        except HTTPException as refusal:
            await self._close(refusal)
        finally:
            self._is_open = False
            self._stop_turns()
            if self._working:
                await self._working

    @property
    def _must_sign_in(self) -> bool:
        return self._server.settings.has_auth and self._signed_in is None

    async def _receive(self) -> str | bytes:
        if self._must_sign_in:
            seconds, why = float(SIGN_IN_SECONDS), f"No credentials came within {SIGN_IN_SECONDS} seconds."
        else:
            seconds = (self._signed_in.expires_at if self._signed_in else math.inf) - time.time()
            why = "The token has expired."
        if seconds > 0:
            with suppress(TimeoutError):
                message = await asyncio.wait_for(self._socket.receive(), None if math.isinf(seconds) else seconds)
                if message["type"] == "websocket.disconnect":
                    raise WebSocketDisconnect
                return message.get("text") or message.get("bytes") or ""
        raise HTTPException(401, why)

    async def _handle(self, data: str | bytes) -> None:
        """Raises only what closes the socket."""
        frame: Frame | HTTPException
        try:
            frame = read_frame(data, self._server.settings.max_body_bytes)
        except HTTPException as malformed:
            frame = malformed
        if isinstance(frame, Frame) and frame.auth:
            return await self._sign_in({"authorization": f"Bearer {frame.auth}"})
        if self._must_sign_in:
            raise HTTPException(401, 'Sign in first: send {"auth": "..."} with an API key or a JWT.')
        if isinstance(frame, Frame) and frame.stop:
            return self._stop_turns()  # not counted: stopping must also work over the limit
        try:
            await rate_limit().acount(self._signed_in.user_id if self._signed_in else None)
            if isinstance(frame, HTTPException):
                raise frame
            self._add_turn(frame)
        except HTTPException as refusal:
            await self._send(_error(refusal))

    async def _sign_in(self, headers: Mapping[str, str]) -> None:
        """A later token renews the first."""
        if signed_in := await credentials().asign_in(headers):
            known = self._signed_in.user_id if self._signed_in else self._socket.query_params.get("user_id")
            if known not in (None, signed_in.user_id):
                raise HTTPException(403, f"These credentials are those of {signed_in.user_id!r}, not of {known!r}.")
            self._signed_in, self._api.headers = signed_in, httpx.Headers(headers)

    def _add_turn(self, frame: Frame) -> None:
        if len(self._turns) >= MAX_TURNS:
            raise HTTPException(429, f"{MAX_TURNS} messages are still unanswered; wait for their replies.")
        self._turns.append(ChatTurn(frame, self._user_of(frame), has_auth=self._server.settings.has_auth))
        if len(self._turns) == 1:
            self._working = asyncio.create_task(self._work())

    def _user_of(self, frame: Frame) -> str:
        if self._signed_in:
            return self._signed_in.user_id
        in_address = self._socket.query_params.get("user_id", self._server.default_user)
        user_id = (frame.context or {}).get("user_id", in_address)
        if not user_id or not isinstance(user_id, str):
            raise HTTPException(422, "A user id is needed: connect to /chat?user_id=alice.")
        return user_id

    def _stop_turns(self) -> None:
        for turn in self._turns:
            turn.stop.set()

    async def _work(self) -> None:
        while self._turns:
            await self._send(await self._take(self._turns[0]))
            self._turns.popleft()

    async def _take(self, turn: ChatTurn) -> Event:
        try:
            return await turn.take(self._api, self._send)
        except HTTPException as error:
            failure = error
        except Exception:
            log.exception("a turn on /chat failed")
            failure = HTTPException(500, "The server failed; its log says why.")
        return _error(failure) | {"thread_id": turn.thread_id}

    async def _send(self, event: Event) -> None:
        if self._is_open:
            with suppress(WebSocketDisconnect, RuntimeError):  # the client has left, as `_receive` is about to find
                await self._socket.send_text(json.dumps(event))

    async def _close(self, refusal: HTTPException) -> None:
        self._stop_turns()  # first, as a client that does not read would hold up the rest
        error, self._is_open = json.dumps(_error(refusal)), False
        with suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.send_text(error)
            await self._socket.close(TRY_AGAIN_LATER if refusal.status_code == 503 else POLICY_VIOLATION)


def _error(refusal: HTTPException) -> Event:
    event = {"type": "error", "status": refusal.status_code, "detail": refusal.detail}
    if wait := (refusal.headers or {}).get("Retry-After"):
        event["retry_after"] = int(wait)
    return event
