"""The one memory and graph of a server process, which its runs and its routes share."""

import logging
import os
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from threadkeep.graph.app.configured import configured_graph, configured_task_graph, open_memory
from threadkeep.graph.app.models import chat_model
from threadkeep.graph.app.settings import Settings
from threadkeep.graph.identity import DEFAULT_USER
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.memory import Memory

log = logging.getLogger(__name__)

_STARTING = threading.Lock()


@dataclass(frozen=True)
class Served:
    settings: Settings
    memory: Memory
    graph: CompiledStateGraph[Any, Any, Any, Any]
    default_user: str | None
    """Only `langgraph dev` without auth has one."""


def served() -> Served:
    """Blocks on first use, so call it from a thread."""
    with _STARTING:
        return _start()


@cache
def served_task_graph() -> CompiledStateGraph[Any, Any, Any, Any]:
    server = served()
    graph = configured_task_graph(server.settings, server.memory, chat_model(server.settings))
    return graph.with_config(configurable={DEFAULT_USER: server.default_user})


def is_dev_server() -> bool:
    """`langgraph dev` sets this, and has no public way to tell. If it stops, the server refuses to run without auth."""
    return os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev"


@cache
def _start() -> Served:
    settings = Settings.from_env()
    if not (settings.has_auth or settings.no_auth or is_dev_server()):
        raise InvalidInputError(
            "A deployed server needs THREADKEEP_API_KEYS, THREADKEEP_JWT_SECRET or THREADKEEP_JWKS_URL; "
            "if every caller may act as any user, set THREADKEEP_NO_AUTH=true."
        )
    default_user = settings.local_user if is_dev_server() and not settings.has_auth else None
    if settings.workspace and not settings.user_workspaces and default_user is None:
        log.warning("THREADKEEP_WORKSPACE is not used, as users would share it. Set THREADKEEP_USER_WORKSPACES too.")
        settings = settings.model_copy(update={"workspace": None})
    llm = chat_model(settings)
    if notice := getattr(llm, "notice", None):
        log.warning(notice)
    memory = open_memory(settings)
    graph = configured_graph(settings, memory, llm)
    return Served(settings, memory, graph.with_config(configurable={DEFAULT_USER: default_user}), default_user)
