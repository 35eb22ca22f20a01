import os
import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from projects import FILES, FIX, TEST_COMMAND, call
from talk import config

from threadkeep import ThreadkeepError
from threadkeep.testing import ScriptedModel
from threadkeep.workspace import Workspace, build_task_graph
from threadkeep.workspace.task.prompts import steps_in

pytestmark = pytest.mark.slow

RESEARCH = "The cause is at shop/prices.py:2."
PLAN = "Mend it.\n## Step 1: Fix shop/prices.py\n## Step 2: Say so in CHANGES.md"


def engineer(messages):
    instructions, assignment, is_fresh = messages[0].text, messages[1].text, len(messages) == 2
    if "You are researching" in instructions:
        return call("read_file", path="README.md") if is_fresh else RESEARCH
    if "You are planning" in instructions:
        return PLAN
    if not is_fresh:
        return messages[-1].text
    is_first = "Step 1" in assignment.partition("<your_step>")[2]
    return call("apply_edits", edits=[FIX if is_first else {"path": "CHANGES.md", "old": "", "new": "Fixed.\n"}])


@pytest.fixture
def task(shared_memory, repo, sandbox, user):
    work = Workspace(repo, space=shared_memory.space(user), test_command=TEST_COMMAND)
    model, saver = ScriptedModel(replies=[engineer]), InMemorySaver()

    def go(given, as_user=user):
        graph = build_task_graph(model, shared_memory, work, checkpointer=saver)
        return graph.invoke(given, config(), context={"user_id": as_user})

    go.model, go.saver = model, saver
    go.answer = lambda answer, **options: go(Command(resume=answer), **options)
    go.first = go({"messages": "Fix the total"})
    return go


def document(out):
    return Path(out["__interrupt__"][0].value["action_requests"][0]["args"]["path"])


def test_each_phase_has_a_fresh_context_and_ends_in_a_file(task, repo, shared_memory, user):
    assert (document(task.first).name, document(task.first).read_text()) == ("research.md", f"{RESEARCH}\n")
    out = task.answer("approve")
    assert (document(out).name, document(out).read_text()) == ("plan.md", f"{PLAN}\n")
    assert RESEARCH in task.model.prompts[-1][1].text
    assert "Prices a basket" not in str(task.model.prompts[-1])
    assert (repo / "shop/prices.py").read_text() == FILES["shop/prices.py"]

    out = task.answer("approve")
    assert out["status"] == "done"
    assert [step["changed"] for step in out["steps"]] == [["shop/prices.py"], ["CHANGES.md"]]
    assert [len(prompt) for prompt in task.model.prompts[-4:]] == [2, 4, 2, 4]
    assert "all 3 passed" in shared_memory.user(user).messages()[-1].text
    lessons = {fact.text: fact.metadata["output"] for fact in shared_memory.space(user).facts()}
    assert lessons["The tests can be run with `sh check.sh`."] == lessons["Changed shop/prices.py."] == "all 3 passed"
    shared_memory.user(user).erase()
    assert list(task.saver.list(None)) == []


def test_a_person_can_send_back_or_edit_and_only_named_files_change(task, repo):
    out = task.answer("Look at rounding too")
    assert document(out).name == "research.md"
    assert "Look at rounding too" in task.model.prompts[-1][1].text
    document(out).write_text("My own research")
    task.answer("yes")
    assert "My own research" in task.model.prompts[-1][1].text
    out = task.answer({"type": "edit", "text": "## Step 1: Fix old/shop/prices.py and shop/prices.pyi"})
    assert "does not name shop/prices.py" in out["steps"][0]["output"]
    assert out["status"] == "failed"
    assert "the tests fail. Changed: nothing" in out["messages"][-1].text
    assert (repo / "shop/prices.py").read_text() == FILES["shop/prices.py"]


def test_only_the_owners_answer_to_this_pause_counts_and_no_ends_the_task(task, repo):
    first = {"id": task.first["__interrupt__"][0].value["id"], "decisions": ["approve"]}
    task.answer(first)
    with pytest.raises(ThreadkeepError, match="already answered"):
        task.answer(first)
    with pytest.raises(ThreadkeepError, match="another user"):
        task.answer("approve", as_user="stranger")
    with pytest.raises(ThreadkeepError, match="another user"):
        task({"messages": "Do mine"}, as_user="stranger")
    assert document(task(None)).name == "plan.md"
    assert task.answer("no")["status"] == "rejected"
    assert (repo / "shop/prices.py").read_text() == FILES["shop/prices.py"]


def test_after_a_failure_a_finished_step_is_not_taken_again(task):
    task.answer("yes")
    task.model.replies = [lambda m: 1 / 0 if "<done>" in m[1].text and len(m) > 2 else engineer(m)]
    with pytest.raises(ZeroDivisionError):
        task.answer("yes")
    task.model.replies, calls = [engineer], len(task.model.prompts)
    out = task(None)
    assert (out["status"], out["steps"][1]["changed"]) == ("done", ["CHANGES.md"])
    assert len(task.model.prompts) == calls + 2


def test_a_task_whose_tests_cannot_be_run_is_not_done(task, repo):
    task.answer("yes")
    (repo / ".env").symlink_to("README.md")
    out = task.answer("yes")
    assert out["status"] == "untested"
    assert "The tests were not run" in out["messages"][-1].text


def test_a_link_among_the_tasks_files_is_not_written_through(task, repo):
    (repo / ".threadkeep/.gitignore").unlink()
    (repo / ".threadkeep/.gitignore").symlink_to("../README.md")
    with pytest.raises(ThreadkeepError, match="is a link"):
        task({"messages": "Another task"})
    assert (repo / "README.md").read_text() == FILES["README.md"]


@pytest.mark.parametrize(
    ("plan", "steps"),
    [
        (
            "## Step 1: a\n1. x\n```\n## Step 9\n```\n## Step 2: b",
            ["## Step 1: a\n1. x\n```\n## Step 9\n```", "## Step 2: b"],
        ),
        ("Ziel\n## Schritt 1\n## Schritt 2", ["## Schritt 1", "## Schritt 2"]),
        ("Do this:\n1. a\n2) b", ["1. a", "2) b"]),
        ("Just fix it", ["Just fix it"]),
        (" \n", []),
    ],
)
def test_the_steps_of_a_plan(plan, steps):
    assert steps_in(plan) == steps


def test_the_command_mends_the_bug_across_a_kill_at_each_pause(repo, sandbox, endpoint, folder):
    endpoint.reply = engineer
    env = os.environ | endpoint.env | {"THREADKEEP_TEST_COMMAND": TEST_COMMAND, "PYTHONUNBUFFERED": "1"}

    def start(*words):
        command = [sys.executable, "-m", "threadkeep", "task", "--store", folder, "--thread", "t", *words]
        return subprocess.Popen(command, cwd=repo, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    for words, typed, last_line in ((["Fix the total"], "", RESEARCH), ([], "y\n", "Step 2")):
        with start(*words) as process:
            try:
                print(typed, end="", file=process.stdin, flush=True)
                assert any(last_line in line for line in process.stdout)
            finally:
                process.kill()
    with start() as process:
        assert "Changed: CHANGES.md, shop/prices.py" in process.communicate("y\n")[0]
    assert process.returncode == 0
    assert len(endpoint.requests) == 7  # 2 to research, 1 to plan and 2 for each step: nothing was done twice
