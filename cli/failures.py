"""Whatever goes wrong ends in one plain sentence and a non-zero exit."""

import os
from typing import Any

import typer
from typer.core import TyperGroup

from threadkeep.cli.output import complain
from threadkeep.memory_store.errors import ThreadkeepError


class PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            is_typers = type(error).__module__.partition(".")[0] in ("typer", "click")
            if is_typers or isinstance(error, BrokenPipeError) or os.environ.get("THREADKEEP_LOG") == "debug":
                raise
            complain(explain(error))
            raise typer.Exit(1) from error


def explain(error: BaseException) -> str:
    if isinstance(error, ThreadkeepError):
        return " ".join(str(error).split())
    detail = " ".join(str(_provider_message(error) or error).split())[:300].rstrip(".")
    if request := getattr(error, "request", None):
        endpoint = f"The model endpoint at {request.url.netloc.decode()}"
        match getattr(error, "status_code", None):
            case None if "timed out" in detail:
                return f"{endpoint} did not answer in time; raise THREADKEEP_MODEL_TIMEOUT if it is only slow."
            case None:
                return f"{endpoint} cannot be reached; check OPENAI_BASE_URL, and that it is running."
            case 401 | 403:
                return f"{endpoint} refused the API key; check OPENAI_API_KEY."
            case 404:
                return f"{endpoint} answered 404 ({detail}); check THREADKEEP_MODEL and OPENAI_BASE_URL."
            case status:
                return f"{endpoint} answered {status}: {detail}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {detail} (THREADKEEP_LOG=debug shows where)."


def _provider_message(error: BaseException) -> str | None:
    body = getattr(error, "body", None)
    return body.get("message") if isinstance(body, dict) else None
