"""A project's folder, with a sandbox to run its commands in and a memory of what was learned there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from langchain_core.tools import BaseTool

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.workspace.lessons import Lessons
from threadkeep.workspace.programs import Result
from threadkeep.workspace.project import Project
from threadkeep.workspace.repo import git
from threadkeep.workspace.repo.folder import Folder
from threadkeep.workspace.repo.github import GitHub, clone_headers
from threadkeep.workspace.sandbox.cell import SandboxLimits
from threadkeep.workspace.sandbox.runner import Sandbox
from threadkeep.workspace.tools.toolset import workspace_tools


class Workspace:
    def __init__(
        self,
        path: str | Path,
        *,
        space: LongTermMemory | None = None,
        github: GitHub | None = None,
        test_command: str | None = None,
        network: bool = False,
        limits: SandboxLimits | None = None,
        hidden: Sequence[str | Path] = (),
        image: str | None = None,
    ) -> None:
        """`hidden` are paths in the folder that neither tools nor commands may see. `image` is used only by Docker."""
        root = Path(path).expanduser().resolve()
        if not str(path) or not root.is_dir():
            raise InvalidInputError(f"There is no folder {str(path)!r}. For a URL, use Workspace.clone(url, folder).")
        if Path.home().resolve().is_relative_to(root):
            raise InvalidInputError(f"{root} holds your whole home folder. Choose the folder of one project.")
        paths = [(root / other).resolve() for other in ([hidden] if isinstance(hidden, str | Path) else hidden)]
        folder = Folder(root, [other for other in paths if root in other.parents])
        sandbox = Sandbox(folder, network, limits or SandboxLimits(), image)
        self._project = Project(folder, sandbox, None if space is None else Lessons(space), github, test_command)

    @classmethod
    def clone(cls, url: str, path: str | Path, **options: Any) -> Self:
        """Clone a repository into a new or empty folder, and open it. The options are those of `Workspace`."""
        git.clone(url, Path(path).expanduser().resolve(), clone_headers(options.get("github")))
        return cls(path, **options)

    @property
    def path(self) -> Path:
        return self._project.folder.root

    @property
    def test_command(self) -> str | None:
        return self._project.test_command()

    def run(self, command: str, timeout: float | None = None) -> Result:
        """Run a shell command in the sandbox. It may write to the folder, and nobody is asked."""
        return self._project.sandbox.run(command, timeout)

    def tools(self) -> list[BaseTool]:
        """For `build_graph(tools=...)`. They include `planning_tools()`."""
        return workspace_tools(lambda run: self._project, like=self._project)
