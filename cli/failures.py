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
    from threadkeep.graph.app.models import explain_model_error

    if sentence := explain_model_error(error):
        return sentence
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    detail = " ".join(str(error).split())[:300].rstrip(".")
    return f"{type(error).__name__}: {detail} (THREADKEEP_LOG=debug shows where)."
