"""How many turns a second does one server take from fifty users at once, and does a kill lose any?

Run it with `python evals/speed/served.py OTHER`, where OTHER is another checkout with a `.venv` of its own. It needs
the `aegra` extra and PostgreSQL, or with `--server dev` the `server` extra. Three servers with API keys take the same
turns, a round at a time in alternation: the other checkout, this one, and the floor. The store and the embedder are
the default ones, and the model answers at once.

Then this checkout's server gets `kill -9` in the middle of a round. Every acknowledged message is looked for in its
user's export, and every export and prompt is searched for another user's words.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from threadkeep.evals.speed import servers, small_talk
from threadkeep.evals.speed.instant_model import InstantModel

USERS = 50
TURNS_PER_ROUND = 4
"""Of each user."""
HERE = Path(__file__).resolve().parents[2]
SERVERS = {
    "aegra": ["uvicorn", "aegra_api.main:app"],
    "dev": ["langgraph_cli", "dev", "--no-browser", "--no-reload", "--n-jobs-per-worker", str(USERS)],
}
_TAG = re.compile(r"\bu(\d+)x\d+")


@dataclass
class Contender:
    """One server, and what its users have seen of it."""

    checkout: Path
    python: Path
    graph: str
    folder: Path
    env: dict[str, str]
    server: str
    threads: dict[int, str] = field(default_factory=dict)
    turns_sent: int = 0
    """By each user."""
    acknowledged: list[tuple[int, str, float]] = field(default_factory=list)
    """The user, their message, and the seconds that it took."""

    @contextmanager
    def started(self) -> Iterator[None]:
        config = json.loads((self.checkout / "langgraph.json").read_text())
        config["graphs"] = {"threadkeep": f"{self.checkout / self.graph}:make_graph"}
        (self.folder / "langgraph.json").write_text(json.dumps(config))
        command = [self.python, "-m", *SERVERS[self.server]]
        with servers.serving(command, self.folder, self.env) as (self.url, self.process):
            yield

    def call(self, user: int, method: str, path: str, body: object = None) -> Any:
        """With the standard library's client, which takes the least from the server's processors."""
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=300)
        headers = {"Authorization": f"Bearer {_key_of(user)}", "Content-Type": "application/json"}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def play_round(self, turns: int, *, kill_midway: bool = False) -> tuple[float, float]:
        """The seconds that it took, and the server's processor time."""
        numbers, self.turns_sent = range(self.turns_sent, self.turns_sent + turns), self.turns_sent + turns
        halfway, process = len(self.acknowledged) + USERS * turns // 2, psutil.Process(self.process.pid)
        started, cpu_before = time.perf_counter(), sum(process.cpu_times()[:2])
        with ThreadPoolExecutor(USERS) as pool:
            users = [pool.submit(self._converse, user, numbers) for user in range(USERS)]
            while kill_midway and len(self.acknowledged) < halfway and not all(user.done() for user in users):
                time.sleep(0.01)
            if kill_midway:
                self.process.kill()
        for user in users:
            if not (kill_midway and isinstance(user.exception(), OSError | HTTPException)):
                user.result()
        return time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu_before

    def _converse(self, user: int, numbers: range) -> None:
        if user not in self.threads:
            self.threads[user] = self.call(user, "POST", "/threads", {})["thread_id"]
        for number in numbers:
            said, started = small_talk.message(user, number), time.perf_counter()
            run = {"assistant_id": "threadkeep", "input": {"messages": [{"role": "user", "content": said}]}}
            out = self.call(user, "POST", f"/threads/{self.threads[user]}/runs/wait", run)
            assert out["messages"][-1]["content"] == small_talk.reply_to(said), out
            if report := out.get("memory_report"):
                assert not report["failed"], report
                assert bool(report["stored"]) == (small_talk.FACT_MARKER in said), report
            self.acknowledged.append((user, said, time.perf_counter() - started))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout")
    parser.add_argument("--server", choices=SERVERS, default="aegra")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    other, python = arguments.other.resolve(), Path(sys.executable)
    with ExitStack() as stack:
        model = stack.enter_context(InstantModel())
        prepare = partial(contender, stack, model, arguments.server)
        ours = prepare(HERE, python, "graph/entry.py")
        contenders = {
            "the other checkout": prepare(other, other / ".venv/bin/python", "graph/entry.py"),
            "this one": ours,
            "the floor": prepare(HERE, python, "evals/speed/floor.py"),
        }
        with ExitStack() as running:
            for one in contenders.values():
                running.enter_context(one.started())
            compare(contenders, arguments.rounds)
            ours.play_round(TURNS_PER_ROUND, kill_midway=True)
        with ours.started():
            ours.threads.clear()  # `langgraph dev` may have lost them
            ours.play_round(1)
            sys.exit(not is_all_kept(ours, model))


def contender(
    stack: ExitStack, model: InstantModel, server: str, checkout: Path, python: Path, graph: str
) -> Contender:
    keys = ",".join(f"{user}:{_key_of(user)}" for user in range(USERS))
    env = model.env | {"THREADKEEP_API_KEYS": keys, "THREADKEEP_RATE_LIMIT": "6000/minute"}
    if server == "aegra":
        initdb = servers.find_program("initdb") or sys.exit("Aegra needs PostgreSQL.")
        env["DATABASE_URL"] = stack.enter_context(servers.postgres(initdb))
    return Contender(checkout, python, graph, Path(stack.enter_context(TemporaryDirectory())), env, server)


def compare(contenders: dict[str, Contender], rounds: int) -> None:
    for one in contenders.values():
        one.play_round(1)  # to warm up
    taken = [{name: one.play_round(TURNS_PER_ROUND) for name, one in contenders.items()} for _ in range(rounds)]
    turns = rounds * TURNS_PER_ROUND * USERS
    rates = {}
    for name, one in contenders.items():
        seconds, cpu = map(sum, zip(*(times[name] for times in taken), strict=True))
        cuts = quantiles([waited for *_, waited in one.acknowledged[-turns:]], n=20)
        rates[name] = turns / seconds
        print(
            f"{name:18} {rates[name]:5.1f} turns a second, {1000 * cpu / turns:5.1f} ms of processor time a turn,"
            f" p50 {cuts[9]:.1f} s, p95 {cuts[18]:.1f} s",
        )
    ours = rates.pop("this one")
    print(", ".join(f"{ours / rate:.2f} times {name}" for name, rate in rates.items()), flush=True)


def is_all_kept(ours: Contender, model: InstantModel) -> bool:
    exports = [ours.call(user, "GET", "/memory/export") for user in range(USERS)]
    lost = 0
    for user, said, _ in ours.acknowledged:
        messages = {message["text"] for message in exports[user]["messages"]}
        lost += len({said, small_talk.reply_to(said)} - messages)
        if small_talk.FACT_MARKER in said:
            lost += not any(fact["text"] in said for fact in exports[user]["facts"])
    leaks = sum(set(_TAG.findall(json.dumps(export))) != {str(user)} for user, export in enumerate(exports))
    leaks += sum(len(set(_TAG.findall(prompt))) > 1 for prompt in model.prompts)
    print(f"across a kill: {len(ours.acknowledged)} turns acknowledged, {lost} messages or facts lost, {leaks} leaks")
    return not lost and not leaks


def _key_of(user: int) -> str:
    return f"benchmark-key-{user:04}"


if __name__ == "__main__":
    main()
