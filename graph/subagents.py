"""Telling a run that another agent began from one that the user began."""

from langchain_core.runnables import RunnableConfig


def is_subagent(config_of_node: RunnableConfig) -> bool:
    """Whether the node's graph was called by a tool. Its input is then a model's words, and not the user's."""
    settings = config_of_node.get("configurable", {})
    callers = settings.get("checkpoint_ns", "").split("|")[:-1]  # such as "tools:<task id>|model:<task id>"
    return settings.get("ls_agent_type") == "subagent" or any(node.startswith("tools:") for node in callers)
