"""In whose run the LangGraph store is being written."""

from collections.abc import Mapping

from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph_sdk.auth.types import StudioUser

from threadkeep.memory_store.checks import checked_id


def user_of_this_run() -> str | None:
    """As for the graph: the signed-in user, or else the context's `user_id`. None outside a run."""
    try:
        signed_in = get_config().get("configurable", {}).get("langgraph_auth_user")
    except RuntimeError:
        return None
    user_id = None if isinstance(signed_in, StudioUser) else _field(signed_in, "identity")
    if not user_id:
        user_id = _field(_context_of_this_run(), "user_id")
    return None if user_id in (None, "") else checked_id(user_id, "user id")


def _context_of_this_run() -> object:
    try:
        return getattr(get_runtime(), "context", None)
    except KeyError:  # a LangChain runnable that is not part of a graph
        return None


def _field(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
