"""Throwaway real servers on free loopback ports: PostgreSQL, Redis, `langgraph dev` and Aegra."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

REPO = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
QUIET = {"LANGGRAPH_NO_VERSION_CHECK": "true", "LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGSMITH_TRACING": "false"}
START_SECONDS = 300


class DidNotStartError(AssertionError):
    """Its message is the program's output."""


def program(*names):
    """The first of these that is installed. With none the test is skipped, except in CI, where it fails."""
    folders = [BIN, *os.get_exec_path(), *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
            return found
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def postgres():
    """Yields the URL of an empty database."""
    initdb, port = Path(program("initdb")).resolve(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        account = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if account:
            shutil.chown(folder, "postgres")
        create = [initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **account)
        serve = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        probe = [initdb.with_name("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running(serve, folder, lambda: subprocess.call(probe) == 0, **account):
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"


@contextmanager
def redis():
    """Yields its URL."""
    server, port = program("redis-server"), free_port()
    command = [server, "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with tempfile.TemporaryDirectory() as folder, running(command, folder, lambda: _listens(port)):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def dev_server(env, folder=None, *options):
    """Yields the URL of `langgraph dev` on the repository's langgraph.json.

    It runs in `folder`, away from the developer's .env, and leaves there its output.log, its .langgraph_api and,
    unless `env` names another, its store.
    """
    port = free_port()
    command = [program("langgraph"), "dev", "--no-browser", "--no-reload", "--port", port, *options]
    with _project(folder) as project, _serving(command, project, env, port) as url:
        yield url


@contextmanager
def aegra(env, database_url, folder=None):
    """The same for Aegra, started as the Dockerfile starts it."""
    port = free_port()
    command = [program("uvicorn"), "aegra_api.main:app", "--port", port]
    with _project(folder) as project, _serving(command, project, env | {"DATABASE_URL": database_url}, port) as url:
        yield url


@contextmanager
def running(command, folder, is_ready, **options):
    """Yields the process once it is ready, and ends it and its children afterwards."""
    log = Path(folder) / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise DidNotStartError(log.read_text(errors="replace")[-8_000:])
            time.sleep(0.1)
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def _project(folder):
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(folder or scratch)
        text = (REPO / "langgraph.json").read_text().replace('"./', json.dumps(f"{REPO}/")[:-1])
        (project / "langgraph.json").write_text(text)
        yield project


@contextmanager
def _serving(command, project, env, port):
    url = f"http://127.0.0.1:{port}"
    env = os.environ | QUIET | {"THREADKEEP_STORE": str(project / "memory")} | env
    with running(command, project, lambda: _listens(port) and _answers(url), env=env):
        yield url


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/info").is_success
    return False
