"""What threadkeep-slim is: the project of ../pyproject.toml, with some of its dependencies turned into extras.

Run as a script, it prints the dependencies that are left, which is all that `make demo` installs.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]


def slim_settings() -> dict[str, Any]:
    """The content of the slim distribution's pyproject.toml."""
    settings = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    project["name"] = "threadkeep-slim"
    extras = project["optional-dependencies"]
    del extras["dev"]  # it names the full distribution
    required = {re.split(r"[^\w.-]", line)[0]: line for line in project["dependencies"]}
    for extra, names in settings["tool"]["threadkeep"]["slim-extras"].items():
        extras[extra] = [required.pop(name) for name in names]
    project["dependencies"] = list(required.values())
    return settings


if __name__ == "__main__":
    print(*slim_settings()["project"]["dependencies"], sep="\n")
