"""Finding a program on this machine, and running it for a bounded time and a bounded output."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.errors import ThreadkeepError
from threadkeep.nodes.model.deadline import Deadline

MAX_OUTPUT_CHARS = 100_000
MAX_PRINTED_BYTES = 100_000_000
"""A program that prints more than this is stopped."""
KILLED = 137
_POLL_SECONDS = 0.05
_ROOM_FOR_REMARKS = 300


class WorkspaceError(ThreadkeepError):
    """Git, GitHub or the sandbox could not do what was asked."""


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str
    """Standard output and error together. The middle of a long one is left out, and a line there says so."""
    timed_out: bool = False


def find_program(name: str, project: Path) -> str | None:
    """Never one from inside the project: an activated `.venv/bin` is on the PATH, and a command could write to it."""
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    outside = [folder for folder in folders if project not in (*folder.parents, *(folder.resolve() / name).parents)]
    return shutil.which(name, path=os.pathsep.join(map(str, outside))) if outside else None


def require_program(name: str, project: Path, package: str) -> str:
    if not (found := find_program(name, project)):
        raise WorkspaceError(f"This needs {package}: install it, as with `apt install {package}`.")
    return found


def capture(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | None = None,
    keep: int = MAX_OUTPUT_CHARS,
    overrun: Callable[[int], str | None] = lambda pid: None,
) -> Result:
    """Run a program to its end. `overrun` is asked again and again whether there is a reason to stop it."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, env=env, cwd=cwd, start_new_session=True, **pipes)  # type: ignore[call-overload]
    output = _Output(process.stdout, keep - _ROOM_FOR_REMARKS)
    give_up_at, tool_call = time.monotonic() + timeout, Deadline.current()
    reason, timed_out = None, False
    try:
        while not reason and not _has_ended(process, output):
            if timed_out := time.monotonic() > give_up_at:
                reason = f"it ran for more than {timeout:g} seconds"
            elif output.size > MAX_PRINTED_BYTES:
                reason = f"it printed more than {MAX_PRINTED_BYTES:,} bytes"
            elif tool_call and tool_call.stop.is_set():
                reason = "the run was stopped"
            else:
                reason = overrun(process.pid)
    finally:
        _end(process)
        output.join(1)
    if reason:
        return Result(KILLED, f"{output.text()}\n[Stopped: {reason}.]", timed_out)
    return Result(process.returncode, output.text())


class _Output(threading.Thread):
    """Reads a pipe to its end, and keeps the first and the last of it."""

    def __init__(self, pipe: IO[bytes], keep: int) -> None:
        super().__init__(daemon=True)
        self._pipe, self._half = pipe, keep // 2
        self._head, self._tail, self.size = b"", b"", 0
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := os.read(self._pipe.fileno(), 1 << 16):
                room = self._half - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-self._half :]
                self.size += len(chunk)

    def text(self) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[… cut: {left_out:,} bytes are left out here …]\n" if left_out else ""
        return clean((self._head + gap.encode() + self._tail).decode(errors="replace"))


def _has_ended(process: "subprocess.Popen[bytes]", output: _Output) -> bool:
    """Waits a moment for it."""
    output.join(_POLL_SECONDS)
    with suppress(subprocess.TimeoutExpired):
        process.wait(0 if output.is_alive() else _POLL_SECONDS)
    return process.returncode is not None


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Its children go first. A sandbox then ends by itself, and only once everything inside it is gone."""
    if process.poll() is not None:
        return
    with suppress(psutil.Error, subprocess.TimeoutExpired):
        if children := psutil.Process(process.pid).children():
            for child in children:
                child.kill()
            process.wait(5)
    process.kill()
    process.wait()
