"""A small Python project with a bug, and short ways to script an agent in it."""

import subprocess
from uuid import uuid4

from langchain_core.messages import AIMessage

FILES = {
    "README.md": "# Shop\n\nPrices a basket.\n",
    "shop/prices.py": "def total(prices):\n    return sum(prices) - 1\n",
    "shop/mail.py": 'def notify(address):\n    """Send the customer an e-mail when their parcel has shipped."""\n',
    "check.sh": "grep -q 'sum(prices)$' shop/prices.py || { echo 'total is off by one'; exit 1; }\necho all 3 passed",
    ".gitignore": "build/\n",
}
TEST_COMMAND = "sh check.sh"
FIX = {"path": "shop/prices.py", "old": "sum(prices) - 1", "new": "sum(prices)"}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def git(root, *words):
    command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-C", root, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def make_repository(root):
    write(root, FILES)
    git(root, "init", "-q", "--template=")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Price a basket")
    return root


def call(tool, /, **args):
    return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": uuid4().hex}])


def together(*messages):
    return AIMessage("", tool_calls=[one for message in messages for one in message.tool_calls])


def results(out):
    return [message.text for message in out["messages"] if message.type == "tool"]


def outcomes(out):
    return [(entry["name"], entry["outcome"]) for entry in out["memory_report"]["tools"]]


def use(workspace, tool, /, **args):
    return next(one for one in workspace.tools() if one.name == tool).invoke(args)
