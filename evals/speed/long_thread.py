"""Does turn 500 of a thread cost what turn 50 does, and how large does SQLite get?

Run it with `python evals/speed/long_thread.py`. The store and embedder are real; the model is scripted.
"""

import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from threadkeep import Memory, build_graph
from threadkeep.evals.scripted import ScriptedModel

TURNS = 500
SUBJECTS = ["the garden", "the budget", "the trip", "the printer", "the recipe", "the exam", "the lease", "the bike"]
ADVICE = ["write down what you know about", "set a date for", "ask a friend about", "compare two options for"]


def main() -> None:
    dice = random.Random(0)

    def reply(_: object) -> str:
        return " ".join(f"Then {dice.choice(ADVICE)} {dice.choice(SUBJECTS)}, step {n}." for n in range(8))

    turns: list[tuple[float, int]] = []
    with TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        with SqliteSaver.from_conn_string(f"{scratch}/threads.sqlite") as saver:
            graph: Any = build_graph(ScriptedModel(replies=[reply]), memory, checkpointer=saver)
            for number in range(TURNS):
                text = f"What is the next thing to do about {dice.choice(SUBJECTS)}, now that part {number} is done?"
                started = time.perf_counter()
                out = graph.invoke({"messages": text}, {"configurable": {"thread_id": "t"}}, context={"user_id": "a"})
                turns.append((time.perf_counter() - started, out["memory_report"]["tokens"]["prompt"]))
        print(f"SQLite after {TURNS} turns: {Path(scratch, 'threads.sqlite').stat().st_size / 1e6:.1f} MB")
    for first, last in ((41, 60), (TURNS - 19, TURNS)):
        seconds, tokens = map(median, zip(*turns[first - 1 : last], strict=True))
        print(f"Turns {first}-{last}, median: {1000 * seconds:.0f} ms, {tokens:.0f} prompt tokens")


if __name__ == "__main__":
    main()
