"""The floor for `served.py`: a graph of one node, which calls the same model and has no memory."""

from typing import Any

from langgraph.graph import START, MessagesState, StateGraph

from threadkeep.graph.app.models import chat_model
from threadkeep.graph.app.settings import Settings


async def make_graph() -> Any:
    llm = chat_model(Settings.from_env())

    async def reply(state: MessagesState) -> dict[str, Any]:
        return {"messages": await llm.ainvoke(state["messages"])}

    return StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
