"""How much processor time does a turn take in process, beside another checkout of Threadkeep?

Run it with `python evals/speed/turns.py OTHER`, where OTHER has a `.venv` of its own. Each side has the default store
and embedder, and a model that answers at once. They take the same turns, a round at a time in alternation.
"""

import argparse
import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from threadkeep.evals.speed import small_talk

USERS = 5
TURNS_PER_THREAD = 16
"""More than the window holds, so trimming and summarising are counted."""
TURNS_PER_ROUND = 4
"""Of each user."""
WARM_UP_ROUNDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout")
    parser.add_argument("--rounds", type=int, default=12)
    arguments = parser.parse_args()
    sides = {
        "the other checkout": (arguments.other / ".venv/bin/python", {}),
        "this one": (sys.executable, {}),
        'this one, learning="full"': (sys.executable, {"learning": "full"}),
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    with ExitStack() as stack:
        takers = {name: stack.enter_context(_start(*side)) for name, side in sides.items()}
        for number in range(WARM_UP_ROUNDS + arguments.rounds):
            turns = _round(number)
            for name, taker in takers.items():
                assert taker.stdin and taker.stdout
                print(json.dumps(turns), file=taker.stdin, flush=True)
                times[name].append(1000 * float(taker.stdout.readline()) / len(turns))
    measured = {name: taken[WARM_UP_ROUNDS:] for name, taken in times.items()}
    other = sum(measured["the other checkout"])
    for name, taken in measured.items():
        mean = sum(taken) / len(taken)
        print(f"{name:28} {mean:6.1f} ms a turn (median round {median(taken):.1f}), ratio {sum(taken) / other:.2f}")


def _start(python: Path | str, options: dict[str, str]) -> "subprocess.Popen[str]":
    command = [python, Path(__file__).with_name("turn_taker.py"), small_talk.FACT_MARKER, json.dumps(options)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _round(number: int) -> list[tuple[str, str, str, str]]:
    turns = []
    for turn in range(number * TURNS_PER_ROUND, (number + 1) * TURNS_PER_ROUND):
        for user in range(USERS):
            said = small_talk.message(user, turn)
            turns.append((f"user{user}", f"{user}-{turn // TURNS_PER_THREAD}", said, small_talk.reply_to(said)))
    return turns


if __name__ == "__main__":
    main()
