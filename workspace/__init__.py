"""An agent that works in a project's folder, and learns the project."""

from threadkeep.nodes.tool_calls.progress import plan_in
from threadkeep.workspace.agent.planning import planning_tools
from threadkeep.workspace.repo.github import GitHub
from threadkeep.workspace.sandbox.cell import SandboxLimits
from threadkeep.workspace.task.graph import build_task_graph
from threadkeep.workspace.workspace import Workspace

__all__ = ["GitHub", "SandboxLimits", "Workspace", "build_task_graph", "plan_in", "planning_tools"]
