"""Commands that show and change a user's facts."""

from collections.abc import Sequence
from datetime import datetime
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from threadkeep.cli.filters import MetaOption, WhereOption, parse_metadata, parse_where
from threadkeep.cli.options import AgentName, AsJson, FactId, Space, Store, Url, User, open_user
from threadkeep.cli.output import aside, counted, print_json, print_table, say, shortened

if TYPE_CHECKING:
    from threadkeep.memory_store.records import Fact, Forgotten, Message


def facts(
    where: WhereOption = None,
    as_json: AsJson = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """List what is known."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        listed = memory.facts(where=parse_where(where))
    return print_json(listed) if as_json else print_facts(listed, is_filtered=bool(where))


def search(
    query: str,
    top_k: Annotated[int, typer.Option("--top-k", "-k", help="How many facts, and how many messages.")] = 5,
    where: WhereOption = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what each signal added to the rank.")] = False,
    as_json: AsJson = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Search facts and past messages."""
    from threadkeep.memory_store.search.where import is_for_facts_only

    wanted = parse_where(where)
    with open_user(user, store, url, space=space, agent=agent) as memory:
        found_facts = memory.query(query, top_k, where=wanted)
        messages = [] if is_for_facts_only(wanted) else memory.search_messages(query, top_k, where=wanted)
    if as_json:
        return print_json({"facts": found_facts, "messages": messages})
    rows = [["fact", *_result(fact, _described(fact), explain)] for fact in found_facts]
    rows += [[said.name or said.role, *_result(said, said.excerpt or said.text, explain)] for said in messages]
    columns = ["From", "Score", "Date", "Text", "Why"] if explain else ["From", "Score", "Date", "Text"]
    return print_table(columns, rows, "Nothing found.")


def history(
    as_json: AsJson = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """List facts that were replaced, have ended or have expired."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        past, current = memory.history(), memory.facts()
    if as_json:
        return print_json(past)
    texts = {fact.id: fact.text for fact in past + current}
    rows = [
        [f.id, f.at.date(), _day(f.replaced_at or f.expires_at), _described(f), texts.get(f.replaced_by or "", "")]
        for f in past
    ]
    return print_table(["Id", "From", "Until", "Fact", "Replaced by"], rows, "No fact has been replaced.")


def remember(
    text: str,
    pin: Annotated[bool, typer.Option("--pin", help="Put it in every prompt.")] = False,
    kind: Annotated[str | None, typer.Option(help="profile, preference, instruction, safety, event or other.")] = None,
    about: Annotated[str | None, typer.Option(help="The person or thing that it concerns, if not you.")] = None,
    expires: Annotated[
        str | None, typer.Option(help="When it stops being current, as 2025-03-10 or with a time.")
    ] = None,
    meta: MetaOption = None,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Store a fact as you word it, and print its id."""
    from threadkeep.memory_store.checks import checked_time

    metadata, expires_at = parse_metadata(meta), None if expires is None else checked_time(expires)
    with open_user(user, store, url, create=True, space=space, agent=agent, as_author=True) as memory:
        say(memory.store(text, metadata, kind=kind, pinned=pin, about=about, expires_at=expires_at))  # type: ignore[arg-type]


def edit(
    fact_id: FactId,
    text: str,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Reword a fact. The old wording joins the history."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        print_facts([memory.edit(fact_id, text)])


def pin(
    fact_id: FactId,
    off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Put a fact in every prompt, and keep chat from replacing it."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        print_facts([memory.pin(fact_id, not off)])


def restore(
    fact_id: FactId,
    keep_both: Annotated[bool, typer.Option("--keep-both", help="Keep the fact that replaced it, too.")] = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Make a replaced fact current again."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        print_facts([memory.restore(fact_id, keep_both=keep_both)])


def forget(
    fact_id: FactId,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")] = False,
    space: Space = None,
    agent: AgentName = None,
    user: User = None,
    store: Store = None,
    url: Url = None,
) -> None:
    """Remove a fact, its history and the sentences that state it."""
    with open_user(user, store, url, space=space, agent=agent) as memory:
        removed = memory.forget(fact_id, dry_run=dry_run)
    if dry_run:
        return _print_dry_run(removed)
    for fact in removed.facts:
        say(f"Forgot: {fact.text}")
    return say(f"Blanked it in {counted(removed.messages, 'message')}.")


def _print_dry_run(removed: "Forgotten") -> None:
    for fact in removed.facts:
        say(f"Would forget: {fact.text}")
    say(f"Would blank it in {counted(removed.messages, 'message')}.")
    for message in removed.blanked:
        say(f"\nThread {message.thread_id}, message {message.message_id}", "dim")
        say(indent(message.before, "- "), "red")
        say(indent(message.after, "+ "), "green")
    aside("Nothing was changed.")


def print_facts(listed: Sequence["Fact"], *, is_filtered: bool = False) -> None:
    rows = [
        [f.id, f.last_said_at.date(), f"{f.kind}, pinned" if f.pinned else f.kind, f.mentions, _described(f)]
        for f in listed
    ]
    print_table(["Id", "Said", "Kind", "Times", "Fact"], rows, "No fact matches." if is_filtered else "No facts yet.")


def _described(fact: "Fact") -> str:
    """Its text, and in brackets whichever of its optional fields are set."""
    fields = {
        "about": fact.about,
        "said by": fact.speaker,
        "expires": _day(fact.expires_at),
        "for the agent": fact.agent,
        "outdated for": ", ".join(fact.outdated_for),
        "added by": fact.author,
    }
    notes = "; ".join(f"{name} {value}" for name, value in fields.items() if value)
    return f"{fact.text} ({notes})" if notes else fact.text


def _day(at: datetime | None) -> str:
    return at.date().isoformat() if at else ""


def _result(found: "Fact | Message", text: str, explain: bool) -> list[object]:
    strongest = sorted(found.signals.items(), key=lambda signal: -abs(signal[1]))
    why = ", ".join(f"{name} {weight:+.2f}" for name, weight in strongest if round(weight, 2))
    row: list[object] = [f"{found.score:.2f}", found.at.date(), shortened(text)]
    return [*row, why] if explain else row
