"""The graph's nodes: each reads the state, drives the pipeline, and says what changed."""

import asyncio
import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from threadkeep.graph.identity import Request, check_owner, read_request, thread_id_of
from threadkeep.graph.pipeline import Pipeline
from threadkeep.graph.responder import Responder
from threadkeep.graph.run import Run
from threadkeep.graph.state import MemoryState, ThreadState, thread_state, unseen
from threadkeep.memory_store.short_term import unanswered
from threadkeep.nodes.model.deadline import CALLERS_LOOP
from threadkeep.nodes.prompt import window
from threadkeep.nodes.report import note_failure
from threadkeep.nodes.tool_calls.plan import wants_tools

IS_ROOT = "__threadkeep_root"
"""In a run's config: the thread is this graph's own, and not a host's."""
STOP = "__threadkeep_stop"
"""In a run's config: an event that ends the wait for a model or a tool."""
DEFAULT_USER = "__threadkeep_default_user"
"""In a run's config, under `langgraph dev` only."""
RUN = contextvars.ContextVar[Run]("run")
"""Set while tools run."""

Update = dict[str, Any]

# asyncio's own pool has a few threads more than there are cores, and a step mostly waits for a model.
_POOL = ThreadPoolExecutor(256, "threadkeep-step")


class Node(Runnable[Any, Update]):
    """A step as a node. Under `ainvoke` the same code runs in a thread, so there is no async twin to drift."""

    def __init__(self, step: Callable[[MemoryState], Update]) -> None:
        self.step, self.name = step, step.__name__

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return self.step(input)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return await in_a_thread(self.step, input)


async def in_a_thread(function: Callable[..., Any], *args: Any) -> Any:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(CALLERS_LOOP.set, loop)
    return await loop.run_in_executor(_POOL, context.run, function, *args)


@dataclass(frozen=True)
class Steps:
    pipeline: Pipeline
    responder: Responder

    def recall(self, state: MemoryState) -> Update:
        messages, thread = state["messages"], state.get("memory_thread") or ThreadState()
        run = self._open(state, {})
        self.pipeline.begin(run, messages, _to_store(messages, thread), trimmed=thread.get("trimmed", False))
        self.responder.narrow_tools(run)
        return {
            "messages": self._removals_applied(run, messages) if _settings().get(IS_ROOT) else [],
            "memory_thread": thread_state(thread, run.request, messages),
            "memory_run": run,
        }

    def assemble_prompt(self, state: MemoryState) -> Update:
        run = self._run(state)
        return {"prompt": self.responder.prompt(run, state["messages"]), "memory_run": run}

    def llm(self, state: MemoryState) -> Update:
        run = self._run(state)
        try:
            reply, value = self.responder.reply(run, state["messages"], state.get("prompt"))
        except Exception as error:
            note_failure(run.report, "llm", error)
            self.pipeline.close(run)
            raise
        if not wants_tools(reply):
            self.pipeline.keep_reply(run, reply)
        return {"messages": [reply], "memory_run": run} | ({} if value is None else {"structured_response": value})

    def tools(self, state: MemoryState) -> Update:
        run = self._run(state)
        context = contextvars.copy_context()
        context.run(RUN.set, run)
        results = context.run(self.responder.run_tools, run, state["messages"])
        if run.forgotten:  # what was recalled may no longer be there
            self._resume(run, state)
        return {"messages": results, "memory_run": run}

    def extract_facts(self, state: MemoryState) -> Update:
        run = self._run(state)
        self.pipeline.extract(run, state["messages"])
        return {"memory_run": run}

    def dedupe_store(self, state: MemoryState) -> Update:
        run = self._run(state)
        self.pipeline.finish(run)
        return {"memory_report": run.report} | (self._trimmed(state) if _owns_checkpoints() else {})

    def after_llm(self, state: MemoryState) -> str:
        return "tools" if wants_tools(state["messages"][-1]) else "extract_facts"

    def read_request(self, context: object, config: RunnableConfig, owner: str | None) -> Request:
        default = config.get("configurable", {}).get(DEFAULT_USER)
        # Studio does not keep a thread's context from one run to the next.
        return read_request(context, config, default and (owner or default))

    def _open(self, state: MemoryState, restrictions: dict[str, Any]) -> Run:
        config, owner = get_config(), (state.get("memory_thread") or {}).get("owner")
        request = replace(self.read_request(get_runtime().context, config, owner), **restrictions)
        check_owner(request.user_id, owner, state["messages"])
        if not _settings().get(IS_ROOT) and not self.responder.models:
            request = replace(request, model=None)  # in a host's context, `model` is the host's own
        return self.responder.open_run(request, thread_id_of(config, state["messages"]), _settings().get(STOP))

    def _run(self, state: MemoryState) -> Run:
        """The turn's working state, built again if a pause has lost it."""
        if run := state.get("memory_run"):
            return run
        return self._resume(self._open(state, state["memory_thread"].get("restrictions", {})), state)

    def _resume(self, run: Run, state: MemoryState) -> Run:
        self.pipeline.begin(run, state["messages"], [], trimmed=state["memory_thread"].get("trimmed", False))
        return run

    def _removals_applied(self, run: Run, messages: Sequence[AnyMessage]) -> list[Any]:
        copies, limits = run.copies, self.pipeline.learner.limits
        if limits.keep_transcript and len(messages) > limits.window and not run.report["failed"]:
            copies = replace(copies, blanked={**window.blanked_in(run.records, run.thread_id), **copies.blanked})
        unchanged = set(map(id, messages))
        rewritten = [message for message in window.without_removed(messages, copies) if id(message) not in unchanged]
        return [*rewritten, *(RemoveMessage(message_id) for message_id in copies.erased if message_id)]

    def _trimmed(self, state: MemoryState) -> Update:
        messages, limits = state["messages"], self.pipeline.learner.limits
        instructions = {m.text: m for m in messages if isinstance(m, SystemMessage)}.values()
        kept = {message.id for message in [*instructions, *window.recent_messages(messages, limits.window)]}
        gone = [RemoveMessage(message.id) for message in messages if message.id and message.id not in kept]
        if limits.keep_transcript or not gone:
            return {}
        return {"messages": gone, "memory_thread": {**state["memory_thread"], "trimmed": True}}


def _to_store(messages: Sequence[AnyMessage], thread: ThreadState) -> list[AnyMessage]:
    new = unseen(messages, thread)
    if _owns_checkpoints():
        return new
    # A host keeps the messages of runs that failed: they may be incognito, erased since, or a stranger's.
    # Without a checkpointer, the history is sent again every time.
    return unanswered(new)[-1:] if _settings().get("__pregel_checkpointer") else unanswered(new)


def _settings() -> dict[str, Any]:
    return get_config().get("configurable", {})


def _owns_checkpoints() -> bool:
    return bool(_settings().get(IS_ROOT) and _settings().get("__pregel_checkpointer"))
