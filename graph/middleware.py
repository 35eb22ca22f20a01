"""The same memory for an agent made with LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, OmitFromInput, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from threadkeep.graph.history import branch_finder
from threadkeep.graph.identity import check_owner, read_request, thread_id_of
from threadkeep.graph.internals import checkpointer_in
from threadkeep.graph.options import MemoryOptions, check_options, set_up
from threadkeep.graph.savers import Saver
from threadkeep.graph.state import ThreadState, thread_state, unseen
from threadkeep.graph.steps import in_a_thread
from threadkeep.graph.threads import clear_on_erase
from threadkeep.memory_store.errors import NotOwnerError
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.short_term import unanswered
from threadkeep.nodes import assemble_prompt, dedupe_store, extract_facts, llm, recall
from threadkeep.nodes.prompt.tokens import count_messages
from threadkeep.nodes.report import Meter, timing
from threadkeep.nodes.run import Run, Setup
from threadkeep.nodes.tool_calls.round import count_schemas


class _State(AgentState[Any]):
    memory_report: NotRequired[Annotated[dict[str, Any], UntrackedValue, OmitFromInput]]
    memory_thread: NotRequired[Annotated[ThreadState, PrivateStateAttr]]
    memory_run: NotRequired[Annotated[Any, UntrackedValue, PrivateStateAttr]]


class MemoryMiddleware(AgentMiddleware[_State, Any, Any]):
    """Adds memory to each model request, never to the agent's history.

    Without `memory_llm` and `checkpointer` it takes the agent's own, which it first sees when the agent runs.
    Pass them if `flush` or `erase` must work before that. With `trim_history=False` the model gets the agent's whole
    history, not a window and a summary.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Memory,
        *,
        checkpointer: Saver | None = None,
        trim_history: bool = True,
        **options: Unpack[MemoryOptions],
    ) -> None:
        check_options(memory, options)
        self._memory, self._options, self._trim_history = memory, options, trim_history
        self._setup: Setup | None = None
        if model := options.get("memory_llm"):
            self._set_up(model)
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
        begun = thread_state(thread, request, state["messages"])
        return {"memory_thread": begun | {"new": new, "seen_before": thread.get("seen")}}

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
        if not (run := state.get("memory_run")):
            return None
        extract_facts.step(run, state["messages"])
        dedupe_store.step(run)
        return {"memory_report": run.report}

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await in_a_thread(self.after_agent, state, runtime)

    def _set_up(self, model: BaseChatModel) -> Setup:
        if not self._setup:
            self._setup = set_up(
                model, self._memory, self._options, spare_this_turn=True, trim_history=self._trim_history
            )
        return self._setup

    def _begin(self, request: ModelRequest[Any]) -> Run:
        config, state = get_config(), dict[str, Any](request.state)
        asked, thread = read_request(request.runtime.context, config), state.get("memory_thread") or ThreadState()
        check_owner(asked.user_id, thread.get("owner"), request.messages)
        if saver := checkpointer_in(config):
            clear_on_erase(self._memory, saver, tagged=False)
        asked = replace(asked, response_format=None, **thread.get("restrictions", {}))
        run = Run(self._set_up(request.model), asked, thread_id_of(config, state["messages"]), request.model)
        new = [message for message in unanswered(request.messages) if message.id in thread.get("new", [])]
        finder = branch_finder(config, request.messages, thread.get("seen_before"))
        recall.step(run, request.messages, new, on_other_branches=finder)
        return run

    def _prepare(self, request: ModelRequest[Any]) -> tuple[Run, ModelRequest[Any]]:
        """A system message of content blocks stays as it is, `cache_control` included, and memory is one more block."""
        run = dict[str, Any](request.state).get("memory_run") or self._begin(request)
        theirs, reserved = request.system_message, count_schemas(request.tools, run.count)
        if theirs and isinstance(theirs.content, list):
            prompt = assemble_prompt.step(
                run, request.messages, reserved=reserved + count_messages([theirs], run.count)
            )
        else:
            instructions = text_of(theirs) if theirs else ""
            prompt = assemble_prompt.step(run, request.messages, instructions=instructions, reserved=reserved)
        messages: list[Any] = list(prompt.messages)
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        if theirs and isinstance(theirs.content, list):
            ours = [{"type": "text", "text": text_of(system)}] if system else []
            system = theirs.model_copy(update={"content": [*theirs.content, *ours]})
        return run, request.override(system_message=system, messages=messages)

    def _conclude(
        self, run: Run, request: ModelRequest[Any], response: ModelResponse[Any]
    ) -> ExtendedModelResponse[Any]:
        meter = Meter(run.report, "", run.count, run.setup.prices, count_schemas(request.tools, run.count))
        for reply in response.result:
            if isinstance(reply, AIMessage):
                llm.mark(run, reply)
                sent: list[Any] = [*filter(None, [request.system_message]), *request.messages]
                llm.note_silent_cut(run, sent, reply)
                meter.add(sent, getattr(request.model, "model_name", getattr(request.model, "model", None)), reply)
        return ExtendedModelResponse(response, Command(update={"memory_run": run}))
