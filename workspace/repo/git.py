"""Our own git calls. A repository's settings can name programs for git to run, so each such setting is overridden."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.workspace.programs import WorkspaceError, capture, require_program
from threadkeep.workspace.repo.folder import Folder, lines_of

MAX_COMMITS = 1_000
_SECONDS, _CLONE_SECONDS = 25, 600
_KEPT_CHARS = 4_000_000
_NO_PROGRAMS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "log.showSignature": "false"}
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all")
_REVISION = re.compile(r"\w[\w./~^@-]*")


def status(folder: Folder) -> list[str]:
    return _git(folder, "status", "--short", "--branch", "--ignore-submodules=all")


def log(folder: Folder, revision: str = "", path: str = ".") -> list[str]:
    layout = ["--no-color", "--date=short", "--format=%h %ad %an: %s", f"--max-count={MAX_COMMITS}"]
    only = [] if (name := folder.name_of(path)) == "." else [f":(literal){name}"]
    commits = _git(folder, "log", *layout, _checked(revision), "--", *only)
    return commits if len(commits) < MAX_COMMITS else [*commits, "[Older commits are left out.]"]


def diff(folder: Folder, revision: str = "", path: str = ".") -> list[str]:
    """From a revision to the files as they are, or between the two of `a..b`."""
    hidden = [f":(exclude,literal){other.relative_to(folder.root)}" for other in folder.hidden]
    hidden += [":(exclude,glob,icase)**/.env", ":(exclude,glob,icase)**/.env.*"]
    return _git(folder, "diff", *_PLAIN_DIFF, _checked(revision), "--", f":(literal){folder.name_of(path)}", *hidden)


def origin(folder: Folder) -> str:
    """The URL that the project was cloned from, or nothing."""
    try:
        return "".join(_git(folder, "config", "--get", "remote.origin.url"))
    except WorkspaceError:
        return ""


def clone(url: str, into: Path, headers: Mapping[str, str]) -> None:
    """`headers` are by URL, and are sent without being written to the clone."""
    parts = urlsplit(url)
    if parts.password or (parts.username and parts.scheme != "ssh"):
        raise InvalidInputError("Leave the credentials out of the URL, which is kept in the clone; pass github=.")
    settings = _NO_PROGRAMS | {f"http.{site}.extraHeader": header for site, header in headers.items()}
    # The user's own settings stay, for their proxy and their keys. The repository has none yet.
    env = os.environ | _environment(settings) | {"GIT_ALLOW_PROTOCOL": "https:http:ssh:file"}
    command = [require_program("git", into, "git"), "clone", "--quiet", "--template=", "--no-local"]
    result = capture([*command, "--no-recurse-submodules", "--", url, str(into)], env=env, timeout=_CLONE_SECONDS)
    if result.exit_code:
        raise WorkspaceError(f"{shown(url)} could not be cloned: {result.output.strip()[-500:]}")


def _git(folder: Folder, *arguments: str) -> list[str]:
    def run(settings: Mapping[str, str], *words: str) -> tuple[int, str]:
        # With no protocol allowed, a partial clone cannot fetch what it lacks through a program of its choice.
        env = _environment(settings) | {"GIT_ALLOW_PROTOCOL": "", "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0"}
        place = [f"--git-dir={folder.root / '.git'}", f"--work-tree={folder.root}"]
        command = [require_program("git", folder.root, "git"), "--no-pager", *place, *words]
        result = capture(command, env=env, cwd=folder.root, timeout=_SECONDS, keep=_KEPT_CHARS)
        return result.exit_code, result.output

    with folder.locked():
        _check_repository(folder.root)
        failed, names = run({}, "config", "--list", "--name-only")
        if failed or len(names) > _KEPT_CHARS // 2 or "\ufffd" in names:
            raise WorkspaceError("The repository's settings cannot be read, so git was not run.")
        filters = {name: "" for name in names.split("\n") if name.startswith("filter.")}
        failed, output = run(_NO_PROGRAMS | filters | {"core.quotePath": "false"}, *arguments)
    if failed:
        raise WorkspaceError(f"git {arguments[0]} failed: {output.strip()[-500:]}")
    return lines_of(output)


def _check_repository(root: Path) -> None:
    """`.git` may be a file that names another folder. That is accepted only for a worktree, which points back."""
    dot_git = root / ".git"
    if dot_git.is_symlink() or not dot_git.exists():
        raise WorkspaceError("The workspace is not the top folder of a git repository.")
    if dot_git.is_file():
        back = root / dot_git.read_text(errors="replace").removeprefix("gitdir:").strip() / "gitdir"
        if not back.is_file() or (back.parent / back.read_text(errors="replace").strip()).resolve() != dot_git:
            raise WorkspaceError("The workspace's .git leads to a repository that it is not a worktree of.")


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (name, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _checked(revision: str) -> str:
    if revision and not _REVISION.fullmatch(revision):
        raise InvalidInputError(f"{shown(revision)} is not a branch, a tag, a commit or a range of them.")
    return revision or "HEAD"
