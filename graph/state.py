"""The graph's state. Only `messages` and `memory_thread` are checkpointed, which keeps long threads small."""

from collections.abc import Sequence
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from threadkeep.memory_store.short_term import unanswered
from threadkeep.nodes.window import mark_of


class ThreadState(TypedDict, total=False):
    owner: str
    seen: str | None
    """The id of the newest message that a turn has dealt with."""
    trimmed: bool
    restrictions: dict[str, Any]
    """What the turn in progress was limited to. It holds after a pause, whatever the resuming call says."""


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class Output(Input, total=False):
    memory_report: Annotated[dict[str, Any], UntrackedValue]
    structured_response: Annotated[Any, UntrackedValue]


class MemoryState(Output, total=False):
    """Extend this to use `memory_nodes` in a graph of your own."""

    prompt: Annotated[Any, UntrackedValue]
    """The `Prompt` that `assemble_prompt` made. Send `prompt.messages` to your model."""
    memory_thread: ThreadState
    memory_run: Annotated[Any, UntrackedValue]


def new_messages(messages: Sequence[AnyMessage], thread: ThreadState, *, with_history: bool) -> list[AnyMessage]:
    """What this run brought. Unless `with_history`, only what is unanswered: the rest may be sent again every time."""
    ids = [message.id for message in messages]
    unseen = messages[ids.index(thread["seen"]) + 1 :] if thread.get("seen") in ids else messages
    if not with_history:
        return unanswered(unseen)
    ours = max((i + 1 for i, message in enumerate(unseen) if mark_of(message)), default=0)
    return list(unseen[ours:])
