"""The agent on a Threadkeep server, as the terminal drives it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import httpx
from langchain_core.messages import AIMessage
from langgraph.types import Command
from langgraph_sdk.sse import SSEDecoder, iter_lines_raw

from threadkeep.cli.agent import Answer
from threadkeep.cli.output import safe
from threadkeep.cli.remote import RemoteMemory
from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.errors import NotFoundError, ThreadkeepError
from threadkeep.memory_store.qdrant.payloads import derived_id
from threadkeep.memory_store.records import Message


@dataclass(frozen=True)
class RemoteAgent:
    user: RemoteMemory

    def turn(self, given: Any, thread_id: str, context: Mapping[str, Any], *, stream: bool) -> Answer:
        """On Ctrl-C the connection closes, and the server cancels the run."""
        run = {
            "assistant_id": "threadkeep",
            "context": {"user_id": self.user.user_id, **{k: v for k, v in context.items() if v is not None}},
            "stream_mode": ["messages-tuple", "values"] if stream else ["values"],
            "on_disconnect": "cancel",
        }
        if isinstance(given, Command):
            run["command"] = {"resume": given.resume}
        else:
            run["input"] = {"messages": clean(given["messages"])}
        state: dict[str, Any] = {}
        has_spoken = False
        try:
            for event, data in self._events(self._served_id(thread_id), run):
                if event == "error":
                    raise ThreadkeepError(f"The run failed on the server: {data.get('message') or data.get('error')}")
                if event == "values":
                    state |= data
                elif event == "messages" and data[0]["type"].lower().startswith("ai") and (text := _text(data[0])):
                    print(safe(text), end="", flush=True)
                    has_spoken = True
        finally:
            if has_spoken:
                print(flush=True)
        if paused := state.get("__interrupt__"):
            return Answer(thread_id, None, None, paused[0]["value"])
        if "memory_report" not in state:
            raise ThreadkeepError("The run was stopped on the server.")
        return Answer(thread_id, _text(state["messages"][-1]), state["memory_report"], None)

    def pending_approval(self, thread_id: str) -> dict[str, Any] | None:
        try:
            state = self.user.http.get(f"/threads/{self._served_id(thread_id)}/state").json()
        except NotFoundError:
            return None
        return next((pause["value"] for task in state.get("tasks", []) for pause in task["interrupts"]), None)

    def transcript(self, thread_id: str) -> list[Message]:
        return self.user.messages(self._served_id(thread_id))

    def flush(self) -> None:
        """The server's worker outlives this process."""

    def _served_id(self, name: str) -> str:
        """The server knows threads by UUID, and two users may pick the same name."""
        try:
            return str(UUID(name))
        except ValueError:
            return derived_id(self.user.user_id, name)

    def _events(self, thread_id: str, run: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        self.user.http.post("/threads", json={"thread_id": thread_id, "if_exists": "do_nothing"})
        decoder = SSEDecoder()
        try:
            with self.user.http.stream("POST", f"/threads/{thread_id}/runs/stream", json=run) as response:
                for line in iter_lines_raw(response):
                    if part := decoder.decode(bytes(line).rstrip(b"\n")):
                        yield part.event, part.data
        except httpx.TransportError as error:
            raise ThreadkeepError(f"The connection to the server broke: {error}.") from error


def _text(message: Mapping[str, Any]) -> str:
    return str(AIMessage(message["content"]).text)
