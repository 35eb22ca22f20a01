"""Tools with which the model can work the memory of the run's user, and of nobody else."""

from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_config
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import get_runtime

from threadkeep.graph.identity import read_request, thread_id_of
from threadkeep.memory_store.facts import add_source
from threadkeep.memory_store.long_term import records_of
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.messages import text_of
from threadkeep.memory_store.qdrant.payloads import message_key
from threadkeep.memory_store.short_term import last_user_message
from threadkeep.nodes.facts.cautious.grounding import is_stated
from threadkeep.nodes.prompt.quoting import quoted
from threadkeep.nodes.report import fact_entry
from threadkeep.nodes.run import Request
from threadkeep.nodes.tool_calls.policy import guard_tool
from threadkeep.nodes.tools import RUN

RESULTS = 5


def memory_tools(memory: Memory) -> list[BaseTool]:
    """`search_memory`, `remember` and `forget`, of which the last needs approval."""

    def search_memory(query: str) -> str:
        """Search what you remember of the user: facts, with their ids, and earlier conversations."""
        request = _request()
        if request.mode == "off":
            raise ToolException("Memory is switched off for this run.")
        user = memory.user(request.user_id)
        lines = [f"fact {fact.id}: {quoted(fact.text)}" for fact in user.query(query, RESULTS)]
        for said in user.search_messages(query, RESULTS, now=request.now) if request.mode == "full" else []:
            lines.append(f"{said.at.date()}, {said.role}: {quoted(said.excerpt or said.text)}")
        return "\n".join(lines) or "Nothing found."

    def remember(fact: str, runtime: ToolRuntime[Any, Any]) -> str:
        """Remember something that the user just told you about themselves. Use their own words."""
        request, said = _request(), last_user_message(runtime.state["messages"])
        if request.incognito:
            raise ToolException("Nothing is stored in an incognito run.")
        if not said or not is_stated(fact, text_of(said)):
            raise ToolException("Not stored: the user's message does not say this. Use their own words.")
        user, thread_id = memory.user(request.user_id), thread_id_of(get_config(), runtime.state["messages"])
        fact_id = user.store(fact, request.metadata, thread_id=thread_id, at=request.now)
        add_source(records_of(user), fact_id, message_key(thread_id, said.id or ""))
        return f"Stored as fact {fact_id}."

    def forget(fact_id: str) -> str:
        """Erase one fact about the user for good. Get its id from search_memory."""
        removed = memory.user(_request().user_id).forget(fact_id)
        if run := RUN.get(None):
            run.report["forgotten"] += map(fact_entry, removed.facts)
        return f"Erased {len(removed.facts)} fact(s), and blanked it in {removed.messages} message(s)."

    def preview(args: dict[str, Any]) -> str:
        known = {fact.id: fact.text for fact in memory.user(_request().user_id).facts()}
        return (
            f"Forget for good: {known[args['fact_id']]}" if args["fact_id"] in known else "No current fact has this id."
        )

    tools = [
        guard_tool(search_memory, "read"),
        guard_tool(remember, "write", approval=False),
        guard_tool(forget, "write", preview=preview),
    ]
    return [tool.model_copy(update={"handle_tool_error": True}) for tool in tools]


def _request() -> Request:
    """From our own graph, which knows it even after a pause; in any other, from the run's context."""
    return run.request if (run := RUN.get(None)) else read_request(get_runtime().context, get_config())
