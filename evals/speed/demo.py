"""How long does `threadkeep demo` take on the starter model, and how much memory, beside another checkout?

Run it with `python evals/speed/demo.py OTHER`, where OTHER has a `.venv` of its own. Run the demo once in each
beforehand, so that their models are downloaded. This checkout starts from an empty cache, so its first run prepares
the model.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from huggingface_hub.constants import HF_HOME

SECONDS_BETWEEN_SAMPLES = 0.05


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Resident, of all the demo's processes together."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="another checkout")
    parser.add_argument("--lang", default="en")
    arguments = parser.parse_args()
    runs = {}
    with TemporaryDirectory() as cache:
        if arguments.other:
            runs["the other checkout"] = _run(arguments.other.resolve() / ".venv/bin/python", arguments.lang, cache)
        runs["this one, preparing"] = _run(Path(sys.executable), arguments.lang, cache)
        runs["this one, prepared"] = _run(Path(sys.executable), arguments.lang, cache)
    other = runs.get("the other checkout")
    for name, run in runs.items():
        ratio = f", {other.seconds / run.seconds:.1f} times as fast" if other else ""
        print(f"{name:20} {run.peak_bytes / 1e9:5.2f} GB, {run.seconds:.0f} s ({run.cpu_seconds:.0f} s of CPU){ratio}")


def _run(python: Path, lang: str, cache: str) -> Run:
    """The demo checks its own answers, and fails if one is wrong."""
    unconfigured = {
        name: value for name, value in os.environ.items() if not name.startswith(("THREADKEEP_", "OPENAI_"))
    }
    env = unconfigured | {"XDG_CACHE_HOME": cache, "HF_HOME": HF_HOME}
    started, cpu_before, peak = time.perf_counter(), _cpu_of_children(), 0
    with subprocess.Popen([python, "-m", "threadkeep", "demo", "--lang", lang], cwd=cache, env=env) as demo:
        while demo.poll() is None:
            peak = max(peak, _resident(demo.pid))
            time.sleep(SECONDS_BETWEEN_SAMPLES)
    if demo.returncode:
        raise SystemExit(f"The demo failed on {python}.")
    return Run(time.perf_counter() - started, _cpu_of_children() - cpu_before, peak)


def _resident(pid: int) -> int:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return sum(process.memory_info().rss for process in [parent, *parent.children(recursive=True)])
    return 0


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    main()
