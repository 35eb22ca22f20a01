"""Run a command in whichever sandbox this machine has. With none, it is refused."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.workspace.programs import Result, WorkspaceError, find_program
from threadkeep.workspace.repo.folder import OWN_FOLDER, Folder, is_env_file
from threadkeep.workspace.sandbox import bubblewrap, docker
from threadkeep.workspace.sandbox.cell import HOME, Cell, Mount, SandboxLimits
from threadkeep.workspace.sandbox.kinds import MAKE, kinds_of
from threadkeep.workspace.sandbox.toolchains import INSTALLED_IN_PROJECT, toolchain_for

MAX_COMMAND_BYTES = 16_000
_PROTECTED = (".git", OWN_FOLDER, ".env")
"""What is in these is acted on outside the sandbox: by git, by a task, and by Threadkeep's CLI as it starts."""
_ENV = {
    "HOME": str(HOME), "LANG": "C.UTF-8", "TERM": "dumb", "NO_COLOR": "1", "CI": "true",
    "PYTHONDONTWRITEBYTECODE": "1",  # Python would miss an edit of the same length within the same second
}  # fmt: skip
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@|^[ \t]*(extraheader|helper|password|token)\b.*$", re.I | re.MULTILINE)


@dataclass(frozen=True)
class Sandbox:
    folder: Folder
    network: bool
    limits: SandboxLimits
    image: str | None

    def run(self, command: str, timeout: float | None = None, *, copy: Folder | None = None) -> Result:
        """With a `copy`, that stands in the folder's place, and borrows what is installed in the folder."""
        timeout = self.limits.seconds if timeout is None else timeout
        _check(command, timeout)
        root, kinds = self.folder.root, kinds_of(self.folder)
        is_bubblewrap, program = _sandbox_program(root)
        with self.folder.locked(alone=not copy), _covers(self.folder, copy) as covers:
            cell = Cell(Mount((copy or self.folder).root, root), covers, _ENV, self.network, self.limits)
            if is_bubblewrap:
                return bubblewrap.run(program, cell, toolchain_for(root, kinds), command, timeout)
            return docker.run(program, cell, self.image or (kinds or [MAKE])[0].image, command, timeout)


def installed_in(folder: Folder) -> list[Path]:
    """The project's folders of installed packages."""
    return [path for name in INSTALLED_IN_PROJECT if (path := folder.root / name).is_dir() and not path.is_symlink()]


def _check(command: str, timeout: float) -> None:
    if not isinstance(command, str) or not command.strip() or re.search("[\0\ud800-\udfff]", command):
        raise InvalidInputError("A command is a line of text for the shell.")
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise InvalidInputError(f"A command can have at most {MAX_COMMAND_BYTES:,} bytes.")
    if not isinstance(timeout, int | float) or not 0 < timeout < float("inf"):
        raise InvalidInputError(f"The timeout must be a positive number of seconds, not {timeout!r}.")


def _sandbox_program(root: Path) -> tuple[bool, str]:
    """Whether it is bubblewrap, and where it is."""
    problems = ""
    for name, backend in (("bwrap", bubblewrap), ("docker", docker)):
        if program := find_program(name, root):
            if not (problem := backend.problem_with(program)):
                return backend is bubblewrap, program
            problems += f" {name} is installed, but says: {problem}"
    raise WorkspaceError(
        "Commands run only in a sandbox, and there is none. Install bubblewrap 0.8 or later (`apt install bubblewrap`),"
        f" or start Docker.{problems}"
    )


@contextmanager
def _covers(folder: Folder, copy: Folder | None) -> Iterator[list[Mount]]:
    """The mounts that make parts of the project read-only, and that hide its secrets."""
    root = folder.root
    if link := next((name for name in _PROTECTED if (root / name).is_symlink()), None):
        raise WorkspaceError(f"{link} is a link, which the sandbox cannot protect, so no command is run here.")
    with TemporaryDirectory(prefix="threadkeep-") as scratch:
        empty_folder, empty_file, git_settings = (Path(scratch, name) for name in ("folder", "file", "config"))
        empty_folder.mkdir()
        empty_file.touch()
        nearby = _near_the_top(root)
        read_only = [path for path in nearby if path.name == ".git"]
        read_only += [root / name for name in (OWN_FOLDER, ".env") if (root / name).is_dir()]
        if copy:
            read_only += installed_in(folder)
        elif (own := Path(sys.prefix).resolve()).is_relative_to(root):  # what is written there, Threadkeep would run
            read_only.append(own)
        covers = [Mount(path, path) for path in read_only]

        # What is missing must be covered too, or a command could create it.
        missing = [root / name for name in _PROTECTED if not (root / name).exists()]
        secret = [] if copy else [path for path in nearby if is_env_file(path) and path.is_file()]
        secret += [path for path in folder.hidden if path.exists() and path.resolve() == path and not copy]
        for path in [*missing, *secret]:
            covers.append(Mount(empty_file if path.is_file() or path.name == ".env" else empty_folder, path))
        if (settings := root / ".git/config").is_file() and not settings.is_symlink():
            git_settings.write_text(_CREDENTIALS.sub("", settings.read_text(errors="replace")))
            covers.append(Mount(git_settings, settings))
        try:
            yield covers
        finally:
            for path in [] if copy else missing:
                _remove_if_empty(path)


def _remove_if_empty(path: Path) -> None:
    """Mounting on a missing path leaves an empty file or folder there."""
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        elif not path.stat().st_size:
            path.unlink()


def _near_the_top(folder: Path, depth: int = 3) -> list[Path]:
    """The hidden files and folders in the first levels, without links. Walking a whole tree would slow each command."""
    found = []
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.is_symlink():
                continue
            if entry.name.startswith("."):
                found.append(Path(entry))
            if depth > 1 and entry.is_dir() and entry.name not in (".git", *INSTALLED_IN_PROJECT):
                found += _near_the_top(Path(entry), depth - 1)
    return found
