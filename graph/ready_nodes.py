"""The steps as nodes for someone's own `StateGraph`."""

from dataclasses import dataclass
from typing import Any, Unpack

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from threadkeep.graph.options import MemoryOptions, make_pipeline
from threadkeep.graph.responder import Responder
from threadkeep.graph.steps import Node, Steps
from threadkeep.memory_store.memory import Memory
from threadkeep.nodes.assemble_prompt import DEFAULT_INSTRUCTIONS


@dataclass(frozen=True)
class MemoryNodes:
    recall: Runnable[Any, Any]
    assemble_prompt: Runnable[Any, Any]
    llm: Runnable[Any, Any]
    """Yours may stand in for it: send `state["prompt"].messages`, and add the reply to `messages`."""
    extract_facts: Runnable[Any, Any]
    dedupe_store: Runnable[Any, Any]


def memory_nodes(
    llm: BaseChatModel, memory: Memory, *, system_prompt: str = DEFAULT_INSTRUCTIONS, **options: Unpack[MemoryOptions]
) -> MemoryNodes:
    """Nodes for a graph whose state extends `MemoryState`, to be run in this order. They never rewrite its messages."""
    pipeline = make_pipeline(llm, memory, options)
    steps = Steps(pipeline, Responder(pipeline, llm, {}, system_prompt, {}, None, None))
    return MemoryNodes(
        *map(Node, (steps.recall, steps.assemble_prompt, steps.llm, steps.extract_facts, steps.dedupe_store))
    )
