"""The configured agent, as the terminal drives it: streamed, interruptible, and with a word on what memory did."""

import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from threadkeep.cli.output import aside, complain, counted, err, safe
from threadkeep.graph.configured import chat_model, configured_graph, open_memory, open_threads
from threadkeep.graph.settings import Settings
from threadkeep.graph.starter import StarterModel
from threadkeep.graph.steps import STOP
from threadkeep.memory_store.memory import Memory
from threadkeep.nodes.deadline import StoppedError


@dataclass(frozen=True)
class Answer:
    thread_id: str
    reply: str | None
    memory_report: dict[str, Any] | None
    approval: dict[str, Any] | None
    """Set if the turn has paused for a risky tool call."""


@dataclass(frozen=True)
class Agent:
    graph: Any
    memory: Memory
    user_id: str

    def turn(self, given: Any, thread_id: str, context: Mapping[str, Any], *, stream: bool) -> Answer:
        """Raises KeyboardInterrupt on Ctrl-C, once the thread has been saved."""
        state: dict[str, Any] = {}
        has_spoken = False
        try:
            with _stop_on_ctrl_c() as stop:
                config = {"configurable": {"thread_id": thread_id, STOP: stop}}
                modes = ["messages", "values"] if stream else ["values"]
                for mode, item in self.graph.stream(
                    given, config, context={"user_id": self.user_id, **context}, stream_mode=modes
                ):
                    if mode == "values":
                        state = item
                    elif isinstance(item[0], AIMessage) and item[0].text:
                        print(safe(item[0].text), end="", flush=True)
                        has_spoken = True
        except StoppedError:
            raise KeyboardInterrupt from None
        finally:
            if has_spoken:
                print(flush=True)
        if paused := state.get("__interrupt__"):
            return Answer(thread_id, None, None, paused[0].value)
        return Answer(thread_id, str(state["messages"][-1].text), state["memory_report"], None)

    def pending_approval(self, thread_id: str) -> dict[str, Any] | None:
        from threadkeep.graph.identity import check_owner
        from threadkeep.graph.threads import latest, owner_in

        check_owner(self.user_id, owner_in(self.graph.checkpointer.get_tuple(latest(thread_id))), [])
        paused = self.graph.get_state(latest(thread_id)).interrupts
        return paused[0].value if paused else None


@contextmanager
def open_agent(settings: Settings) -> Iterator[Agent]:
    llm = chat_model(settings)
    with open_memory(settings) as memory, open_threads(settings) as threads:
        user_id = memory.user(settings.local_user).user_id
        graph = configured_graph(settings, memory, llm, threads)
        get_ready(llm)
        yield Agent(graph, memory, user_id)


def get_ready(llm: BaseChatModel) -> None:
    if not isinstance(llm, StarterModel):
        return None
    aside(llm.notice)
    if not llm.is_downloaded:  # the download draws its own progress bars
        return llm.load()
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    with err.status("Loading the model…") if err.is_terminal else nullcontext():
        return llm.load()


def new_thread_id() -> str:
    return uuid4().hex[:8]


def tell_of(report: Mapping[str, Any]) -> None:
    """One dim line, and a red one for each thing that failed."""
    types = [entry["type"] for entry in report["recalled"]]
    recalled = ", ".join(counted(types.count(name), name) for name in dict.fromkeys(types))
    failed_steps = {failure["step"] for failure in report["failed"]}
    parts = ["recall failed" if "recall" in failed_steps else f"recalled {recalled or 'nothing'}"]
    parts += [f"{call['name']} {call['outcome']}" for call in report["tools"]]
    for change in ("stored", "repeated", "replaced", "forgotten"):
        if report[change]:
            parts.append(f"{change} " + ", ".join(f"“{entry['text']}”" for entry in report[change]))
    if report["cut"]:
        parts.append(f"cut {counted(len(report['cut']), 'item')} to fit")
    if report["pending"]:
        parts.append("facts pending")
    aside(" · ".join(parts))
    for failure in report["failed"]:
        complain(f"{failure['step']} failed: {failure['error']}")


def show_approval(approval: Mapping[str, Any]) -> None:
    for action in approval["action_requests"]:
        err.print(safe(f"{action['name']}({action['args']}) [{action['risk']}]"), style="yellow", soft_wrap=True)
        aside(action["description"])


@contextmanager
def _stop_on_ctrl_c() -> Iterator[threading.Event]:
    """Left to itself, LangGraph would wait for the model to finish. A second Ctrl-C is not held back."""
    stop = threading.Event()

    def on_ctrl_c(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = signal.signal(signal.SIGINT, on_ctrl_c)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
        sys.stdout.flush()
