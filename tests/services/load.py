"""Fifty users at once on a real server, with one kill -9 midway: is any acknowledged message lost or leaked?

Run it with `PYTHONPATH=tests/support python tests/services/load.py`. It starts PostgreSQL, Aegra with API keys, and a
scripted model endpoint, all on loopback. The store and the embedder are real.
"""

import json
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import httpx
import psutil
from endpoint import Endpoint
from services import aegra, postgres

from threadkeep import Memory

USERS, TURNS_EACH = 50, 40
GIVE_UP_SECONDS = 1_200
TAG = re.compile(r"u(\d+)x\d+")


@dataclass
class Load:
    url: str = ""
    is_up: threading.Event = field(default_factory=threading.Event)
    acknowledged: list[tuple[int, str, float]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    deadline: float = field(default_factory=lambda: time.monotonic() + GIVE_UP_SECONDS)

    def converse(self, user: int) -> None:
        """A turn that is not acknowledged is sent again, as a new message."""
        done, thread_id = 0, None
        with httpx.Client(headers={"Authorization": f"Bearer {key_of(user)}"}, timeout=120) as client:
            for attempt in range(2 * TURNS_EACH):
                if done == TURNS_EACH or not self.is_up.wait(self.deadline - time.monotonic()):
                    return
                tag = f"u{user}x{attempt}"
                text = f"I own a ticket marked {tag}." if done % 4 == 0 else f"What happened to ticket {tag}?"
                run = {"assistant_id": "threadkeep", "input": {"messages": [{"role": "user", "content": text}]}}
                started = time.perf_counter()
                try:
                    thread_id = thread_id or client.post(f"{self.url}/threads", json={}).json()["thread_id"]
                    out = client.post(f"{self.url}/threads/{thread_id}/runs/wait", json=run).json()
                    assert out["messages"][-1]["content"] == f"Noted: {text}"
                except (httpx.HTTPError, ValueError, KeyError, AssertionError) as error:
                    self.errors.append(type(error).__name__)
                else:
                    self.acknowledged.append((user, text, time.perf_counter() - started))
                    done += 1


def key_of(user: int) -> str:
    return f"load-test-key-{user:04}"


def kill_9(url: str) -> None:
    port = str(httpx.URL(url).port)
    for child in psutil.Process().children(recursive=True):
        if "aegra_api.main:app" in child.cmdline() and port in child.cmdline():
            child.kill()


def main() -> None:
    load, serving = Load(), 0.0
    with (
        TemporaryDirectory() as folder,
        postgres() as database,
        Endpoint() as endpoint,
        ThreadPoolExecutor(USERS) as pool,
    ):
        endpoint.reply = lambda messages: f"Noted: {messages[-1].text}"
        keys = ",".join(f"{user}:{key_of(user)}" for user in range(USERS))
        env = endpoint.env | {"THREADKEEP_API_KEYS": keys, "THREADKEEP_RATE_LIMIT": "6000/minute"}
        users = [pool.submit(load.converse, user) for user in range(USERS)]
        for stop_at in (USERS * TURNS_EACH // 2, None):
            with aegra(env, database, folder) as load.url:
                started = time.perf_counter()
                load.is_up.set()
                while not all(user.done() for user in users) and len(load.acknowledged) < (stop_at or sys.maxsize):
                    time.sleep(0.05)
                serving += time.perf_counter() - started
                load.is_up.clear()
                if stop_at:
                    kill_9(load.url)
        with Memory.open(Path(folder, "memory")) as memory:
            held = {user: json.dumps(memory.user(str(user)).export()) for user in range(USERS)}

    lost = sum(
        f'"{said}"' not in held[user] for user, text, _ in load.acknowledged for said in (text, f"Noted: {text}")
    )
    leaks = sum(set(TAG.findall(export)) != {str(user)} for user, export in held.items())
    leaks += sum(len(set(TAG.findall(json.dumps(request)))) > 1 for request in endpoint.requests)
    cuts = quantiles([seconds for *_, seconds in load.acknowledged], n=20)
    print(f"{len(load.acknowledged)} turns acknowledged, {len(load.errors)} not; {lost} messages lost, {leaks} leaks")
    print(f"{len(load.acknowledged) / serving:.1f} turns a second; p50 {cuts[9]:.1f} s, p95 {cuts[18]:.1f} s")
    sys.exit(bool(lost or leaks or len(load.acknowledged) < USERS * TURNS_EACH))


if __name__ == "__main__":
    main()
