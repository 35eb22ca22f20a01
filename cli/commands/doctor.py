"""The command that checks that the store, the embedder and the model can be used."""

from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from threadkeep.cli.failures import explain
from threadkeep.cli.options import Store, User, open_store, read_settings
from threadkeep.cli.output import counted, say
from threadkeep.memory_store.errors import ThreadkeepError

if TYPE_CHECKING:
    from threadkeep.graph.app.settings import Settings


def doctor(user: User = None, store: Store = None) -> None:
    """Show the settings in force, and try the store, the embedder and the model."""
    settings = read_settings(user=user, store=store)
    for name, value in settings.in_force().items():
        say(f"{name}={value}", "dim")
    healthy = True
    checks = {"store": _store, "threads": _threads, "embedder": _embedder, "model": _model, "learning": _learning}
    for name, check in checks.items():
        try:
            say(f"ok      {name}: {check(settings)}", "green")
        except Exception as error:  # noqa: BLE001 - one failure should not hide the next
            say(f"FAILED  {name}: {explain(error)}", "red")
            healthy = False
    raise typer.Exit(0 if healthy else 1)


def _store(settings: "Settings") -> str:
    with open_store(settings, create=True) as memory:
        mine = memory.user(settings.local_user)
        return f"{counted(len(mine.facts()), 'fact')} and {counted(len(mine.backlog()), 'waiting message')} of yours"


def _threads(settings: "Settings") -> str:
    from threadkeep.graph.app.configured import open_threads

    with open_threads(settings) as saver:
        return type(saver).__name__


def _embedder(settings: "Settings") -> str:
    from threadkeep.memory_store.embedding.embedder import DEFAULT_MODEL, Embedder, LocalEmbeddings

    embedder = Embedder(LocalEmbeddings(settings.embedder or DEFAULT_MODEL))
    # A store keeps the embedder that it was made with. If it cannot be opened, its own check says why.
    with suppress(ThreadkeepError), open_store(settings, create=True) as memory:
        embedder = memory.user(settings.local_user).embeddings
    return f"{embedder.name}, {len(embedder.embed_query('Hello'))} dimensions"


def _model(settings: "Settings") -> str:
    from threadkeep.graph.app.models import chat_model, window_warning
    from threadkeep.graph.app.starter import StarterModel

    if isinstance(llm := chat_model(settings), StarterModel):
        llm.check()
        return llm.notice
    from threadkeep.nodes.model.chat_call import with_settings

    names = list(dict.fromkeys(filter(None, [settings.model, settings.memory_model])))
    for name in names:
        llm = chat_model(settings, name)
        with_settings(llm, None, 256).invoke("Reply with the word OK.")
        if warning := window_warning(settings, llm):
            say(f"warning model: {warning}", "yellow")
    return f"{' and '.join(names)} answered"


def _learning(settings: "Settings") -> str:
    from threadkeep.graph.app.models import chat_model
    from threadkeep.nodes.facts.choice import Chooser

    with open_store(settings, create=True) as memory:
        return str(Chooser(settings.learning, chat_model(settings, settings.memory_model), memory).settle())
