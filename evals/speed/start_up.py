"""How much processor time does a command that needs no model take, beside another checkout of Threadkeep?

Run it with `python evals/speed/start_up.py OTHER`, where OTHER has a `.venv` of its own. Each side has a store with one
fact, and they run each command in alternation.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as theirs, TemporaryDirectory() as ours:
        sides = [Side(arguments.other.resolve() / ".venv/bin/python", theirs), Side(Path(sys.executable), ours)]
        for command in (["--help"], ["facts"], ["export"], ["pin", "{fact}"]):
            rounds = [[side.cpu_seconds(command) for side in sides] for _ in range(arguments.rounds)]
            other, this = map(median, zip(*rounds, strict=True))
            print(f"{command[0]:8} the other checkout {other:.2f} s, this one {this:.2f} s, ratio {this / other:.2f}")


class Side:
    def __init__(self, python: Path, folder: str) -> None:
        self._python, self._folder = python, folder
        self._fact = self._run(["remember", "I love cyberpunk"]).strip()

    def cpu_seconds(self, command: list[str]) -> float:
        before = os.times()
        self._run([word.format(fact=self._fact) for word in command])
        after = os.times()
        return after.children_user + after.children_system - before.children_user - before.children_system

    def _run(self, command: list[str]) -> str:
        env = {name: value for name, value in os.environ.items() if not name.startswith("THREADKEEP_")}
        env |= {"THREADKEEP_STORE": str(Path(self._folder, "memory")), "PYTHONDONTWRITEBYTECODE": ""}
        whole = [str(self._python), "-m", "threadkeep", *command]
        return subprocess.check_output(whole, cwd=self._folder, env=env, text=True)


if __name__ == "__main__":
    main()
