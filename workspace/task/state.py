"""What a task keeps in the checkpointer. The reading and the tool calls of a phase are not part of it."""

from typing import Any

from threadkeep.graph.state import Input, ThreadState


class TaskOutput(Input, total=False):
    status: str
    """What is under way: research, plan or implement. At the end: done, failed, untested or rejected."""
    research: str
    plan: str
    steps: list[dict[str, Any]]
    """Each has `input` and `status` and, once it has been taken, `output`, `changed` and `tests`."""


class TaskState(TaskOutput, total=False):
    memory_thread: ThreadState
    task: str
    folder: str
    """Where research.md and plan.md are, from the workspace's root."""
    drafts: int
    """How many documents have been put before the person. It tells one pause from the next."""
    feedback: str
