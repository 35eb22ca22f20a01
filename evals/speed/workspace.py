"""What does the sandbox add to a command, and how many tokens does delegating a search save the parent?

Run it with `python -m threadkeep.evals.speed.workspace`. The files are 100 modules of Python's standard library. The
model is scripted to read them all and then to answer, so this measures what the prompts hold, not a model's judgement.
"""

import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import AIMessage

from threadkeep import Limits, Memory, build_graph
from threadkeep.evals.scripted import Reply, ScriptedModel
from threadkeep.workspace import Workspace

FILES = 100
FILES_A_ROUND = 25
LINES_READ = 60
COMMANDS = 50
QUESTION = "Which of these modules deal with time zones?"
ANSWER = "It is in module.py:12, which holds the rule and the two cases that it covers. " * 15


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def measure_sandbox(work: Workspace) -> None:
    assert work.run("true").exit_code == 0
    added = [
        milliseconds(lambda: work.run("true"))
        - milliseconds(lambda: subprocess.run(["bash", "-c", "true"], check=True))
        for _ in range(COMMANDS)
    ]
    print(f"The sandbox adds {median(added):.0f} ms to a command (95th percentile {quantiles(added, n=20)[-1]:.0f} ms)")


def calling(tool: str, arguments: list[dict[str, Any]]) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": None} for args in arguments])


def parent_tokens(work: Workspace, memory: Memory, user_id: str, replies: list[Reply]) -> int:
    """The prompts and completions of the turn's own model calls. The budget is large enough that nothing is cut."""
    limits = Limits(max_prompt_tokens=500_000)
    graph = build_graph(ScriptedModel(replies=replies), memory, tools=work.tools(), limits=limits, learning="cautious")
    report = graph.invoke({"messages": QUESTION}, context={"user_id": user_id})["memory_report"]
    assert {call["outcome"] for call in report["tools"]} == {"done"}
    if delegated := report["tokens"].get("delegated"):
        print(f"The sub-agent used {delegated:,} tokens")
    return report["tokens"]["prompt"] + report["tokens"]["completion"]


def measure_delegation(work: Workspace, memory: Memory) -> None:
    reads = [{"path": file.name, "lines": LINES_READ} for file in sorted(work.path.iterdir())]
    rounds = [calling("read_file", reads[start : start + FILES_A_ROUND]) for start in range(0, FILES, FILES_A_ROUND)]
    inline = parent_tokens(work, memory, "inline", [*rounds, ANSWER])
    asking = calling("delegate", [{"question": QUESTION}])
    delegated = parent_tokens(work, memory, "delegated", [asking, *rounds, ANSWER, ANSWER])
    print(f"The parent used {inline:,} tokens inline, and {delegated:,} delegating: {delegated / inline:.1%}")


def main() -> None:
    with TemporaryDirectory() as project, TemporaryDirectory() as store:
        for module in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))[:FILES]:
            shutil.copy(module, project)
        work = Workspace(project)
        measure_sandbox(work)
        with Memory.open(store) as memory:
            measure_delegation(work, memory)


if __name__ == "__main__":
    main()
