"""Commands that show and delete a user's conversations."""

from typing import TYPE_CHECKING, Annotated

import typer

from threadkeep.cli.options import AsJson, Store, Url, User, open_user
from threadkeep.cli.output import counted, print_json, print_table, say, shortened

if TYPE_CHECKING:
    from threadkeep.memory_store.records import Forgotten

ThreadId = Annotated[str, typer.Argument(help="The thread, as `threadkeep threads` shows it or as you named it.")]
MessageId = Annotated[str, typer.Argument(help="The message's id, as `threadkeep messages` shows it.")]
_MINUTE = "%Y-%m-%d %H:%M"


def threads(as_json: AsJson = False, user: User = None, store: Store = None, url: Url = None) -> None:
    """List conversations, newest first."""
    with open_user(user, store, url) as memory:
        listed = memory.threads()
    if as_json:
        return print_json(listed)
    rows = [[thread.id, thread.at.strftime(_MINUTE), thread.messages, thread.title] for thread in listed]
    return print_table(["Thread", "Last message", "Messages", "Title"], rows, "No threads yet.")


def messages(
    thread: Annotated[str | None, typer.Argument(help="Only this thread. Default: all.")] = None,
    as_json: AsJson = False,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """List stored messages with their ids, oldest first."""
    with open_user(user, store, url) as memory:
        listed = memory.messages(thread)
    if as_json:
        return print_json(listed)
    rows = [[m.thread_id, m.id, m.at.strftime(_MINUTE), m.name or m.role, shortened(m.text)] for m in listed]
    return print_table(["Thread", "Id", "At", "From", "Text"], rows, "No messages.")


def delete_message(
    thread: ThreadId, message_id: MessageId, user: User = None, store: Store = None, url: Url = None
) -> None:
    """Remove a message for good, with the facts that rest on it alone."""
    with open_user(user, store, url, with_checkpoints=True) as memory:
        removed = memory.delete_message(thread, message_id)
    _print_lost_facts(removed)
    say("Deleted the message.")


def delete_thread(thread: ThreadId, user: User = None, store: Store = None, url: Url = None) -> None:
    """Remove a conversation for good, with the facts that rest on it alone."""
    with open_user(user, store, url, with_checkpoints=True) as memory:
        removed = memory.delete_thread(thread)
    _print_lost_facts(removed)
    say(f"Deleted the thread, with {counted(removed.messages, 'stored message')}.")


def _print_lost_facts(removed: "Forgotten") -> None:
    for fact in removed.facts:
        say(f"Forgot: {fact.text}")
