"""The `auth` hook of `langgraph.json`: who is calling, and which of the server's own resources they may touch."""

from typing import Any

from langgraph_sdk import Auth
from starlette.exceptions import HTTPException

from threadkeep.server.guards.credentials import NOBODY, credentials

auth = Auth()


@auth.authenticate
async def authenticate(headers: dict[Any, Any]) -> dict[str, Any]:
    named = {_text(name): _text(value) for name, value in headers.items()}
    try:
        signed_in = await credentials().asign_in(named)
    except HTTPException as refusal:
        raise Auth.exceptions.HTTPException(refusal.status_code, refusal.detail) from None
    if signed_in is None:
        return {"identity": NOBODY}
    return {"identity": signed_in.user_id, "spaces": list(signed_in.spaces)}


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: dict[str, Any]) -> Auth.types.HandlerResult:
    """A user has their own threads and runs, and may read the assistants.

    All else is refused: a cron would run outside the rate limit, and erasure does not reach the key-value store.
    """
    if ctx.user.identity == NOBODY:
        return True
    if ctx.resource == "threads":
        owner = {"owner": ctx.user.identity}
        if ctx.action in ("create", "create_run", "update"):
            if value.get("metadata") is None:
                value["metadata"] = {}
            value["metadata"].update(owner)  # in place: the server keeps its own reference
        return owner
    return ctx.resource == "assistants" and ctx.action in ("read", "search")


def _text(part: str | bytes) -> str:
    """LangGraph's server passes bytes, and Aegra text."""
    return part.decode("latin-1") if isinstance(part, bytes) else part
