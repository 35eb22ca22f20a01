"""Kinds of project, and how each runs its tests."""

import json
import re
import shlex
from dataclasses import dataclass, replace

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError, ThreadkeepError
from threadkeep.workspace.repo.folder import Folder


@dataclass(frozen=True)
class Kind:
    program: str
    test_command: str
    only: str
    """What to add to run only some tests, with {} for their name. Empty if there is no common way."""
    image: str
    """For Docker."""


PYTEST = Kind("pytest", "python -m pytest -q", "{}", "python:3")
NPM = Kind("npm", "npm test", "", "node:lts")
GRADLE = Kind("gradle", "gradle --offline --no-daemon test", "--tests {}", "gradle")
MAVEN = Kind("mvn", "mvn --offline --batch-mode test", "-Dtest={}", "maven")
CARGO = Kind("cargo", "cargo test --offline", "{}", "rust")
GO = Kind("go", "go test ./...", "-run {}", "golang")
MAKE = Kind("make", "make test", "", "buildpack-deps")


def kinds_of(folder: Folder) -> list[Kind]:
    """The kinds that the folder is of. The first is the one whose tests are offered."""

    def text(name: str) -> str:
        try:
            return folder.read(name)
        except ThreadkeepError:
            return ""

    def has(*patterns: str) -> bool:
        return any(next(folder.root.glob(pattern), None) for pattern in patterns)

    make_target = re.search(r"^(test|check) *:(?!=)", text("Makefile") or text("makefile"), re.MULTILINE)
    signs: list[tuple[Kind, object]] = [
        (PYTEST, has("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/conftest.py")),
        (NPM, _has_test_script(text("package.json"))),
        (GRADLE, has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")),
        (MAVEN, has("pom.xml")),
        (CARGO, has("Cargo.toml")),
        (GO, has("go.mod")),
        (replace(MAKE, test_command=f"make {make_target[1]}") if make_target else MAKE, make_target),
        # Last, since projects of other kinds also have these files, for their Python tools.
        (PYTEST, has("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")),
    ]
    return list(dict.fromkeys(kind for kind, is_shown in signs if is_shown))


def narrowed(command: str, only: str) -> str:
    """The test command for some of the tests. It runs unapproved, so `only` can be neither an option nor a command."""
    if not only:
        return command
    if not re.fullmatch(r"\w[\w./:\[\]-]*", only):
        raise InvalidInputError(f"{shown(only)} is not the name of a test, or of a file of tests.")
    for kind in (PYTEST, GRADLE, MAVEN, CARGO, GO):
        if re.search(rf"(^|[ /]){kind.program}( [^;&|\n]*)?$", command):
            return f"{command} {kind.only.format(shlex.quote(only))}"
    raise InvalidInputError(f"`{command}` can only be run whole.")


def _has_test_script(package: str) -> bool:
    try:
        return "no test specified" not in json.loads(package)["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
