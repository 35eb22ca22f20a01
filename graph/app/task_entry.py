"""The task graph that `langgraph.workspace.json` names. Servers load this file by path, so it holds no state."""

import asyncio
from typing import Any

from threadkeep.graph.app.served import served_task_graph


async def make_graph() -> Any:
    return await asyncio.to_thread(served_task_graph)
