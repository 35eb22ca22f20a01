"""One turn on `/chat`. It is an ordinary run of the server, so history, approvals and erasing treat it as any other."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from uuid import UUID, uuid4

import httpx
from langchain_core.messages import AIMessage
from langgraph.types import Interrupt
from langgraph_sdk.sse import SSEDecoder, aiter_lines_raw
from starlette.exceptions import HTTPException

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.qdrant.payloads import derived_id
from threadkeep.nodes.tool_calls.approval import check_answer
from threadkeep.nodes.tool_calls.remarks import BETWEEN_REMARKS
from threadkeep.server.chat_frames import Frame
from threadkeep.server.guards.bodies import checked_json

ASSISTANT = "threadkeep"
"""The graph's name in langgraph.json."""
_STATUS_OF_ERROR = {"NotOwnerError": 403, "InvalidInputError": 422, "NoReplyError": 502}

Event = dict[str, Any]


class ChatTurn:
    def __init__(self, frame: Frame, user_id: str, *, has_auth: bool) -> None:
        """Raises if the frame holds a setting that only the server may set."""
        self.thread_id = _as_uuid(frame.thread_id, user_id) if frame.thread_id else str(uuid4())
        self.stop = asyncio.Event()
        self._frame = frame
        self._run: dict[str, Any] = {
            "assistant_id": ASSISTANT,
            "context": {**(frame.context or {}), "user_id": user_id},
            "stream_mode": ["messages-tuple", "values"],
            "on_disconnect": "cancel",
        }
        if frame.message is None:
            self._run["command"] = {"resume": frame.resume}
        else:
            self._run["input"] = {"messages": [{"role": "user", "content": frame.message}]}
        checked_json(json.dumps(self._run).encode(), self.thread_id, has_auth=has_auth)
        self._path = f"/threads/{self.thread_id}"
        self._state: dict[str, Any] = {}
        self._streamed: list[str] = []
        self._part_id: str | None = None
        """The id of the model's message whose tokens are being sent."""

    async def take(self, api: httpx.AsyncClient, send: Callable[[Event], Awaitable[None]]) -> Event:
        """Send the tokens, and return the event that ends the turn. If it fails, raises HTTPException."""
        if not self.stop.is_set():
            await (self._check_answer(api) if self._frame.message is None else self._open_thread(api))
        if not self.stop.is_set():
            await self._stream(api, send)
        return self._ending()

    async def _open_thread(self, api: httpx.AsyncClient) -> None:
        if self._frame.thread_id and (await api.get(self._path)).is_success:
            return
        created = await api.post("/threads", json={"thread_id": self.thread_id})
        if self._frame.thread_id and created.is_error:  # the id is taken, and not by this user
            raise HTTPException(404, "Thread not found.")
        await _check(created)

    async def _check_answer(self, api: httpx.AsyncClient) -> None:
        """Before the run, so that a stale answer leaves no failed run on the thread."""
        state = await api.get(f"{self._path}/state")
        await _check(state)
        pauses = [pause for task in state.json().get("tasks", []) for pause in task.get("interrupts") or []]
        if not pauses:
            raise HTTPException(409, "No approval is waiting in this thread: it was already answered.")
        try:
            check_answer(self._frame.resume, [Interrupt(pause["value"], pause["id"]) for pause in pauses])
        except InvalidInputError as stale:
            raise HTTPException(409, str(stale)) from None

    async def _stream(self, api: httpx.AsyncClient, send: Callable[[Event], Awaitable[None]]) -> None:
        async with api.stream("POST", f"{self._path}/runs/stream", json=self._run) as response:
            await _check(response)
            relaying, stopping = asyncio.create_task(self._relay(response, send)), asyncio.create_task(self.stop.wait())
            try:
                await asyncio.wait([relaying, stopping], return_when=asyncio.FIRST_COMPLETED)
                if relaying.done():
                    relaying.result()
                else:
                    run_id = response.headers["Content-Location"].rpartition("/")[2]
                    await api.post(f"{self._path}/runs/{run_id}/cancel", params={"wait": 1})
            finally:
                relaying.cancel()
                stopping.cancel()
                await asyncio.gather(relaying, stopping, return_exceptions=True)

    async def _relay(self, response: httpx.Response, send: Callable[[Event], Awaitable[None]]) -> None:
        """Reads to the stream's end even after an error, as only then has the server recorded how the run ended."""
        decoder, seen, error = SSEDecoder(), set(), None
        async for line in aiter_lines_raw(response):
            part = decoder.decode(bytes(line))
            if part is None or not part.data or (part.id and (part.id, part.event) in seen):
                continue  # Aegra may send a run's first events twice
            seen.add((part.id, part.event))
            data: Any = part.data
            if part.event == "error":
                error = data
            elif part.event == "values":
                self._state |= data
            elif part.event == "messages" and (text := self._token_in(*data)):
                self._streamed.append(text)
                await send({"type": "token", "text": text})
        if error:
            name = error.get("error")
            raise HTTPException(_STATUS_OF_ERROR.get(name, 500), error.get("message") or name)

    def _token_in(self, message: Mapping[str, Any], metadata: Mapping[str, Any]) -> str:
        if metadata.get("langgraph_node") != "llm" or not (text := str(AIMessage(message["content"]).text)):
            return ""
        begins_a_part, self._part_id = message["id"] != self._part_id, message["id"]
        return BETWEEN_REMARKS + text if begins_a_part and self._parts() else text

    def _parts(self) -> list[str]:
        """What the model has finished writing since the user's message, without its reasoning."""
        parts: list[str] = []
        for message in self._state.get("messages", []):
            if message["type"] == "human":
                parts.clear()
            elif message["type"] == "ai" and (text := text_of(AIMessage(message["content"]))):
                parts.append(text)
        return parts

    def _ending(self) -> Event:
        done = {"type": "done", "thread_id": self.thread_id}
        if report := self._state.get("memory_report"):
            return done | {"reply": BETWEEN_REMARKS.join(self._parts()), "report": report}
        if pauses := self._state.get("__interrupt__"):
            request = pauses[0]["value"]
            if not isinstance(request, dict) or "action_requests" not in request:
                request = {"value": request}  # a tool's own call of `interrupt`
            return request | {"type": "approval", "thread_id": self.thread_id}
        return done | {"reply": "".join(self._streamed), "report": None, "stopped": True}


def _as_uuid(name: str, user_id: str) -> str:
    """The server knows threads by UUID. Another name becomes the same one as in the CLI."""
    try:
        return str(UUID(name))
    except ValueError:
        return derived_id(user_id, name)


async def _check(response: httpx.Response) -> None:
    if response.status_code == 404:
        raise HTTPException(404, "Thread not found.")
    if response.is_server_error:
        raise HTTPException(500, "The server failed; its log says why.")
    if response.is_error:
        refusal = json.loads(await response.aread())
        raise HTTPException(response.status_code, str(refusal.get("detail") or refusal.get("message")))
