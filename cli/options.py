"""The options that many commands share, and what they open."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from threadkeep.memory_store.errors import InvalidInputError

if TYPE_CHECKING:
    from threadkeep.cli.remote import RemoteMemory
    from threadkeep.graph.app.settings import Settings
    from threadkeep.memory_store.long_term import LongTermMemory
    from threadkeep.memory_store.memory import Memory

    AnyMemory = LongTermMemory | RemoteMemory

User = Annotated[
    str | None, typer.Option("--user", "-u", help="Whose memory. Default: THREADKEEP_USER, or your login.")
]
Store = Annotated[str | None, typer.Option("--store", help="A folder or a Qdrant URL. Default: THREADKEEP_STORE.")]
Url = Annotated[str | None, typer.Option("--url", help="Go through this server. Default: THREADKEEP_URL.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FactId = Annotated[str, typer.Argument(help="The fact's id, as `threadkeep facts` shows it.")]


def read_settings(**overrides: Any) -> "Settings":
    from threadkeep.graph.app.settings import Settings

    if overrides.get("store") is None:
        return Settings.from_env(**overrides)
    if overrides.get("url"):
        raise InvalidInputError("Give --store or --url, not both.")
    return Settings.from_env(**overrides).model_copy(update={"url": None})  # the option beats THREADKEEP_URL


def open_store(settings: "Settings") -> "Memory":
    from threadkeep.graph.app.configured import open_memory

    return open_memory(settings)


@contextmanager
def open_user(user: str | None, store: str | None, url: str | None = None) -> Iterator["AnyMemory"]:
    settings = read_settings(user=user, store=store, url=url)
    if settings.url:
        from threadkeep.cli.remote import open_remote

        with open_remote(settings) as remote:
            yield remote
    else:
        with open_store(settings) as memory:
            yield memory.user(settings.local_user)
