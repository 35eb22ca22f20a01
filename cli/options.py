"""The options that many commands share, and what they open."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from threadkeep.graph.settings import Settings
    from threadkeep.memory_store.long_term import LongTermMemory
    from threadkeep.memory_store.memory import Memory

User = Annotated[
    str | None, typer.Option("--user", "-u", help="Whose memory. Default: THREADKEEP_USER, or your login.")
]
Store = Annotated[str | None, typer.Option("--store", help="A folder or a Qdrant URL. Default: THREADKEEP_STORE.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FactId = Annotated[str, typer.Argument(help="The fact's id, as `threadkeep facts` shows it.")]


def read_settings(**overrides: Any) -> "Settings":
    from threadkeep.graph.settings import Settings

    return Settings.from_env(**overrides)


def open_store(settings: "Settings") -> "Memory":
    from threadkeep.graph.configured import open_memory

    return open_memory(settings)


@contextmanager
def open_user(user: str | None, store: str | None) -> Iterator["LongTermMemory"]:
    settings = read_settings(user=user, store=store)
    with open_store(settings) as memory:
        yield memory.user(settings.local_user)
