"""The command that takes a task through research, a plan and its implementation."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from threadkeep.cli.options import Store, User, read_settings
from threadkeep.cli.output import aside, say
from threadkeep.memory_store.errors import InvalidInputError

if TYPE_CHECKING:
    from langgraph.types import Command

WAITING = 3
"""The exit status of a task that has paused, as for a turn that has."""
_QUESTION = "Go on? (y; n to stop; or say what to change) "


def task(
    request: Annotated[str | None, typer.Argument(help="What to do. Leave it out to go on with --thread.")] = None,
    workspace: Annotated[
        str | None,
        typer.Option("--workspace", "-w", help="The project's folder. Default: THREADKEEP_WORKSPACE, or here."),
    ] = None,
    thread: Annotated[
        str | None, typer.Option("--thread", "-t", help="Go on with this task, or name a new one.")
    ] = None,
    user: User = None,
    store: Store = None,
) -> None:
    """Research, plan and make a change in a project. You approve the research and the plan."""
    from threadkeep.cli.agent import new_thread_id
    from threadkeep.graph.app.configured import configured_task_graph, open_memory, open_threads
    from threadkeep.graph.app.models import chat_model

    settings = read_settings(user=user, store=store, workspace=workspace)
    if not request and not thread:
        raise InvalidInputError('Say what to do, as in: threadkeep task "Fix the failing test"')
    if not settings.model:
        raise InvalidInputError("A task needs a model that can call tools: set THREADKEEP_MODEL.")
    folder, thread = settings.workspace or ".", thread or new_thread_id()
    settings = settings.model_copy(update={"workspace": folder})
    with open_memory(settings) as memory, open_threads(settings) as threads:
        graph = configured_task_graph(settings, memory, chat_model(settings), threads)
        again = shlex.join(["threadkeep", "task", "--workspace", folder, "--thread", thread])
        aside(f"If this stops, go on with: {again}")
        _carry_on(graph, request, thread, settings.local_user)


def _carry_on(graph: Any, request: str | None, thread: str, user: str) -> None:
    from threadkeep.graph.identity import check_owner
    from threadkeep.graph.threads import latest, owner_in

    config = {"configurable": {"thread_id": thread}}
    state = graph.get_state(config)
    check_owner(user, owner_in(graph.checkpointer.get_tuple(latest(thread))), [])
    if request and state.created_at:
        raise InvalidInputError(f"Thread {thread!r} is taken. Leave out the request to go on with it.")
    if not request and "status" not in state.values:
        raise InvalidInputError(f"There is no task in thread {thread!r}.")
    while request or state.interrupts or state.next:
        given: Any = None  # goes on with a phase that was cut short
        if request:
            given, request = {"messages": request}, None
        elif state.interrupts:
            given = _answer(state.interrupts[0].value)
        for event in graph.stream(given, config, context={"user_id": user}, stream_mode="tasks", durability="sync"):
            if "input" in event and event["name"] in ("research", "plan", "implement"):
                aside(f"{event['name'].capitalize()}…")
        state = graph.get_state(config)
    say(state.values["messages"][-1].text)
    if state.values["status"] != "done":
        raise typer.Exit(1)


def _answer(pause: dict[str, Any]) -> "Command[Any]":
    from threadkeep.cli.agent import answer_to

    [document] = pause["action_requests"]
    say(document["description"])
    aside(f"This is {document['args']['path']}. You can edit it there before you answer.")
    try:
        while not (answer := input(_QUESTION).strip()):
            pass
    except EOFError:
        raise typer.Exit(WAITING) from None
    return answer_to(pause, answer)
