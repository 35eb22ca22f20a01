"""The same memory for an agent made with LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, OmitFromInput, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from threadkeep.graph.identity import check_owner, read_request, thread_id_of
from threadkeep.graph.options import MemoryOptions, check_options, make_pipeline
from threadkeep.graph.pipeline import Pipeline
from threadkeep.graph.run import Run
from threadkeep.graph.state import ThreadState, thread_state, unseen
from threadkeep.graph.steps import in_a_thread
from threadkeep.graph.threads import Saver, clear_on_erase
from threadkeep.memory_store.errors import NotOwnerError
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.short_term import unanswered
from threadkeep.nodes.report import Meter, timing
from threadkeep.nodes.tool_calls.round import count_schemas


class _State(AgentState[Any]):
    memory_report: NotRequired[Annotated[dict[str, Any], UntrackedValue, OmitFromInput]]
    memory_thread: NotRequired[Annotated[ThreadState, PrivateStateAttr]]
    memory_run: NotRequired[Annotated[Any, UntrackedValue, PrivateStateAttr]]


class MemoryMiddleware(AgentMiddleware[_State, Any, Any]):
    """Adds memory to each model request, never to the agent's history.

    Without `memory_llm` and `checkpointer` it takes the agent's own, which it first sees when the agent runs.
    Pass them if `flush` or `erase` must work before that.
    """

    state_schema = _State

    def __init__(self, memory: Memory, *, checkpointer: Saver | None = None, **options: Unpack[MemoryOptions]) -> None:
        check_options(memory, options)
        self._memory, self._options = memory, options
        self._known_pipeline: Pipeline | None = None
        if llm := options.get("memory_llm"):
            self._pipeline(llm)
        if checkpointer:
            clear_on_erase(memory, checkpointer, tagged=False)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """The agent has already put the new message in the thread. A stranger's must not stay there."""
        request, thread = read_request(runtime.context, get_config()), state.get("memory_thread") or ThreadState()
        new = [message.id for message in unanswered(unseen(state["messages"], thread)) if message.id]
        try:
            check_owner(request.user_id, thread.get("owner"), state["messages"])
        except NotOwnerError:  # raised again before the model is called
            return {"messages": [RemoveMessage(message_id) for message_id in new if message_id != thread.get("seen")]}
        return {"memory_thread": thread_state(thread, request, state["messages"]) | {"new": new}}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        run, request = self._prepare(request)
        with timing(run.report, "llm"):
            response = handler(request)
        return self._conclude(run, request, response)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        run, request = await in_a_thread(self._prepare, request)
        with timing(run.report, "llm"):
            response = await handler(request)
        return self._conclude(run, request, response)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        if not (run := state.get("memory_run")) or not self._known_pipeline:
            return None
        self._known_pipeline.extract(run, state["messages"])
        self._known_pipeline.finish(run)
        return {"memory_report": run.report}

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await in_a_thread(self.after_agent, state, runtime)

    def _pipeline(self, llm: BaseChatModel) -> Pipeline:
        self._known_pipeline = self._known_pipeline or make_pipeline(llm, self._memory, self._options)
        return self._known_pipeline

    def _prepare(self, request: ModelRequest[Any]) -> tuple[Run, ModelRequest[Any]]:
        state: Any = request.state
        run = state.get("memory_run") or self._begin(request)
        instructions = str(request.system_message.text) if request.system_message else ""
        reserved = count_schemas(request.tools, run.count)
        messages: list[Any] = (
            self._pipeline(request.model).prompt(run, request.messages, instructions, reserved).messages
        )
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return run, request.override(system_message=system, messages=messages)

    def _begin(self, request: ModelRequest[Any]) -> Run:
        config, pipeline, state = get_config(), self._pipeline(request.model), dict[str, Any](request.state)
        asked, thread = read_request(request.runtime.context, config), state.get("memory_thread") or ThreadState()
        check_owner(asked.user_id, thread.get("owner"), request.messages)
        if isinstance(saver := config.get("configurable", {}).get("__pregel_checkpointer"), BaseCheckpointSaver):
            clear_on_erase(self._memory, saver, tagged=False)
        asked = replace(asked, **thread.get("restrictions", {}))
        thread_id, user = thread_id_of(config, state["messages"]), self._memory.user(asked.user_id)
        run = Run(asked, thread_id, user, request.model, pipeline.learner.limits)
        pipeline.begin(
            run, request.messages, [m for m in unanswered(request.messages) if m.id in thread.get("new", [])]
        )
        return run

    def _conclude(
        self, run: Run, request: ModelRequest[Any], response: ModelResponse[Any]
    ) -> ExtendedModelResponse[Any]:
        pipeline = self._pipeline(request.model)
        meter = Meter(run.report, "", run.count, pipeline.learner.prices, count_schemas(request.tools, run.count))
        for reply in response.result:
            if isinstance(reply, AIMessage):
                pipeline.mark(run, reply)
                sent: list[Any] = [*filter(None, [request.system_message]), *request.messages]
                meter.add(sent, getattr(request.model, "model_name", getattr(request.model, "model", None)), reply)
        return ExtendedModelResponse(response, Command(update={"memory_run": run}))
