"""Have the model do one piece of work in a fresh context. Nothing of it is stored, and no fact is learned from it."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool

from threadkeep.nodes import llm, tools
from threadkeep.nodes.assemble_prompt import assemble_prompt
from threadkeep.nodes.run import Run
from threadkeep.nodes.tool_calls.plan import wants_tools
from threadkeep.nodes.tool_calls.round import by_name
from threadkeep.nodes.turn import Turn


def fresh_run(parent: Run, instructions: str, allowed: Sequence[BaseTool], rounds: int) -> Run:
    """A run for the same user and thread, under the same guards, that has seen nothing."""
    setup = replace(
        parent.setup,
        instructions=instructions,
        tools=by_name(allowed),
        limits=replace(parent.setup.limits, tool_rounds=rounds),
        assemble=assemble_prompt,
        response_format=None,
    )
    request = replace(parent.request, allowed_tools=list(setup.tools), response_format=None)
    run = Run(setup, request, parent.thread_id, parent.llm, parent.stop)
    run.turn = Turn(user_id=request.user_id, thread_id=run.thread_id, now=request.now, text="", window=[])
    # The parent's message tells the audit log whether the user has been erased since. No reply to it is stored.
    run.message, run.reply_kept = parent.message, True
    return run


def work(run: Run, assignment: str) -> list[AnyMessage]:
    """Call the model and its tools in turn until it answers. The answer is the last of the messages."""
    thread: list[AnyMessage] = [HumanMessage(assignment, id=str(uuid4()))]
    while True:
        reply, _ = llm.step(run, thread, None)
        thread.append(reply)
        if not wants_tools(reply):
            return thread
        thread += tools.step(run, thread)
