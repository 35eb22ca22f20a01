"""Random work by users, spaces, agents and threads. Each text has a serial number, which must stay in its bounds."""

import random
import re
from dataclasses import dataclass, field
from itertools import product

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from talk import calling, say

from threadkeep import Limits, build_graph, memory_tools
from threadkeep.testing import ScriptedModel

AGENTS = (None, "hr", "it")
QUESTIONS = ("What is my locker code?", "What do you know about me?", "What did we talk about today?", "Search, please")
STEPS = 45


class Listener(ScriptedModel):
    """Keeps every request, those of the memory's own calls too."""

    heard: list[str]

    def _answer(self, messages):
        self.heard.extend(str(message.text) for message in messages)
        return super()._answer(messages)


@dataclass
class Ledger:
    """The test's own record of where each serial number was put."""

    places: dict[str, dict] = field(default_factory=dict)

    def new_text(self, **place):
        serial = f"K{7000 + len(self.places)}X"
        self.places[serial] = {"user": None, "space": None, "agent": None, "author": None} | place
        return f"My locker code is {serial}"

    def allowed(self, user=None, spaces=(), agents=AGENTS):
        mine = lambda place: place["space"] in spaces if place["space"] else place["user"] == user  # noqa: E731
        return {serial for serial, place in self.places.items() if mine(place) and place["agent"] in agents}


def serials(*things):
    return set(re.findall(r"K7\d{3}X", repr(things)))


def reply(messages):
    return calling("search_memory", query="locker code") if messages[-1].text == QUESTIONS[-1] else "Noted."


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "learning"), [(1, "full"), (2, "cautious")])
def test_nothing_crosses(memory, seed, learning):
    rng, ledger, recalled = random.Random(seed), Ledger(), set()
    users, spaces = [f"ana{seed}", f"acme{seed}"], [f"acme{seed}", f"rival{seed}"]  # one name is in both
    models = {name: Listener(replies=[reply], facts=["locker code is"], heard=[]) for name in AGENTS}
    options = {"tools": memory_tools(memory), "learning": learning, "limits": Limits(window=4)}
    # Every graph has the same thread ids, in a checkpointer of its own.
    graphs = {
        (user, name): build_graph(models[name], memory, agent=name, checkpointer=InMemorySaver(), **options)
        for user, name in product(users, AGENTS)
    }
    for _ in range(STEPS):
        user, agent, space = rng.choice(users), rng.choice(AGENTS), rng.choice(spaces)
        # A thread keeps its spaces: what a tool once found is in its history.
        thread = rng.randrange(3)
        named = spaces[:thread]
        action = rng.choice(["tell", "tell", "ask", "ask", "ask", "store", "share", "queue"])
        if action == "store":
            memory.user(user).store(ledger.new_text(user=user, agent=agent), agent=agent, pinned=rng.random() < 0.3)
        elif action == "share":
            memory.space(space, author=user).store(ledger.new_text(space=space, author=user, agent=agent), agent=agent)
        elif action == "queue":
            text = ledger.new_text(user=user, agent=agent)
            memory.user(user, agent=agent).add_messages([text], str(thread), extract=True)
        else:
            text = ledger.new_text(user=user, agent=agent) if action == "tell" else rng.choice(QUESTIONS)
            report = say(graphs[user, agent], text, str(thread), user, memory_spaces=named)["memory_report"]
            assert report["failed"] == []
            assert serials(report, [model.heard for model in models.values()]) <= ledger.allowed(
                user, named, (None, agent)
            )
            recalled |= serials(report["recalled"])
            models[agent].heard.clear()

    memory.flush()
    assert {bool(ledger.places[serial]["space"]) for serial in recalled} == {True, False}
    for user, agent in product(users, AGENTS[1:]):
        view = memory.user(user, agent=agent)
        found = view.query("locker", 99), view.search_messages("locker", 99), view.messages(), view.history()
        assert serials(found) == ledger.allowed(user, agents=(None, agent))
    for user in users:
        authored = {serial for serial, place in ledger.places.items() if place["author"] == user}
        assert serials(memory.user(user).export()) == ledger.allowed(user) | authored

    memory.user(users[0]).erase()
    for space in spaces:
        left = {serial for serial in ledger.allowed(spaces=[space]) if ledger.places[serial]["author"] != users[0]}
        assert serials(memory.space(space).export()) == left
