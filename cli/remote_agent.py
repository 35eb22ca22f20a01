"""The agent on a Threadkeep server, as the terminal drives it."""

from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command
from langgraph_sdk.client import SyncLangGraphClient
from langgraph_sdk.schema import StreamMode

from threadkeep.cli.answer import Answer
from threadkeep.cli.output import reply_printer
from threadkeep.cli.remote import RemoteMemory, plain_errors
from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.errors import NotFoundError, ThreadkeepError
from threadkeep.memory_store.records import Message

ASSISTANT = "threadkeep"
"""The graph's name in langgraph.json."""


class RemoteAgent:
    def __init__(self, user: RemoteMemory) -> None:
        self.user = user
        self._sdk = SyncLangGraphClient(user.http)

    def turn(self, given: Any, thread_id: str, context: Mapping[str, Any], *, stream: bool) -> Answer:
        """On Ctrl-C the connection closes, and the server cancels the run."""
        state: dict[str, Any] = {}
        pauses = []
        with reply_printer() as print_token, closing(self._run(given, thread_id, context, stream)) as parts:
            for part in parts:
                data = part["data"]
                if part["type"] == "error":
                    raise ThreadkeepError(f"The run failed on the server: {data.get('message') or data.get('error')}")
                if part["type"] == "values":
                    state |= data
                    pauses += part["interrupts"]
                elif part["type"] == "messages" and data[0]["type"].lower().startswith("ai"):
                    print_token(_text(data[0]))
        if pauses:
            return Answer(thread_id, None, None, pauses[0]["value"])
        if "memory_report" not in state:
            raise ThreadkeepError("The run was stopped on the server.")
        return Answer(thread_id, _text(state["messages"][-1]), state["memory_report"], None)

    def pending_approval(self, thread_id: str) -> dict[str, Any] | None:
        try:
            with plain_errors(self.user.http):
                state = self._sdk.threads.get_state(self.user.thread_uuid(thread_id))
        except NotFoundError:
            return None
        return next((pause["value"] for task in state.get("tasks", []) for pause in task["interrupts"]), None)

    def transcript(self, thread_id: str) -> list[Message]:
        return self.user.messages(self.user.thread_uuid(thread_id))

    def flush(self) -> None:
        """Nothing to wait for: the server's worker goes on after this process ends."""

    def _run(self, given: Any, thread_id: str, context: Mapping[str, Any], stream: bool) -> Generator[Any]:
        """Start a run, in a new thread if need be, and yield the parts of its stream."""
        uuid = self.user.thread_uuid(thread_id)
        chosen = {name: value for name, value in context.items() if value is not None}
        modes: list[StreamMode] = ["messages-tuple", "values"] if stream else ["values"]
        is_resuming = isinstance(given, Command)
        with plain_errors(self.user.http):
            self._sdk.threads.create(thread_id=uuid, if_exists="do_nothing")
            yield from self._sdk.runs.stream(
                uuid,
                ASSISTANT,
                input=None if is_resuming else {"messages": clean(given["messages"])},
                command={"resume": given.resume} if is_resuming else None,
                context={"user_id": self.user.user_id, **chosen},
                stream_mode=modes,
                on_disconnect="cancel",
                version="v2",
            )


def _text(message: Mapping[str, Any]) -> str:
    return str(AIMessage(message["content"]).text)
