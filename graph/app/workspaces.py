"""The workspace that the settings ask for: one folder for the CLI, or one for each user of a server."""

import logging
import os
import re
import shutil
import threading
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from threadkeep.graph.app.settings import Settings
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.locks import NamedLocks
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.qdrant.payloads import derived_id
from threadkeep.nodes.limits import Limits
from threadkeep.nodes.run import Run
from threadkeep.workspace import GitHub, Workspace, build_task_graph
from threadkeep.workspace.project import Project
from threadkeep.workspace.repo import git
from threadkeep.workspace.repo.folder import Folder
from threadkeep.workspace.repo.search import index_of
from threadkeep.workspace.tools.toolset import workspace_tools

log = logging.getLogger(__name__)

_CREATING = NamedLocks(threading.Lock)


class Workspaces:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self._settings, self._memory = settings, memory
        if settings.user_workspaces:
            self._top = Path(settings.user_workspaces).expanduser().resolve()
            self._top.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._github = _github(settings, settings.workspace or "")
        elif settings.workspace:
            self._top = Workspace(settings.workspace).path
            self._github = _github(settings, git.origin(Folder(self._top)) if settings.github_token else "")
        else:
            raise InvalidInputError("A workspace is needed: give --workspace, or set THREADKEEP_WORKSPACE.")

    def of(self, user_id: str) -> Workspace:
        if not self._settings.user_workspaces:
            return self._open(self._top, self._memory.space(self._settings.workspace_space or _space_for(self._top)))
        folder = self._top / derived_id(user_id)
        with _CREATING[folder]:
            if not folder.exists():
                self._create(folder)
        return self._open(folder, self._memory.space(_space_for(folder), author=user_id))

    def remove(self, user_id: str) -> None:
        """A user's own folder, with its search index and its own space."""
        folder = self._top / derived_id(user_id)
        if (index := index_of(Folder(folder), self._memory)).exists():
            index.drop()
        self._memory.space(_space_for(folder)).erase()
        if folder.exists():
            folder.chmod(0o700)
            with Folder(folder).locked(alone=True):
                _make_removable(folder)
                shutil.rmtree(folder)

    def tools(self) -> list[BaseTool]:
        def project_of(run: Run | None) -> Project:
            assert run, "these tools are only given to build_graph"
            return self.of(run.request.user_id)._project

        sample = self._open(self._top, self._memory.space(_space_for(self._top)))
        return workspace_tools(project_of, like=sample._project)

    def task_graph(self, llm: BaseChatModel, limits: Limits, checkpointer: Any = None) -> Any:
        agent = self._settings.agent
        return build_task_graph(llm, self._memory, self.of, checkpointer=checkpointer, limits=limits, agent=agent)

    def _open(self, folder: Path, space: LongTermMemory) -> Workspace:
        settings = self._settings
        threads = [settings.threads_location + ending for ending in ("", "-wal", "-shm")]
        return Workspace(
            folder,
            space=space,
            github=self._github,
            test_command=settings.test_command,
            network=settings.workspace_network,
            hidden=[
                Path(place).expanduser().resolve() for place in (settings.location, *threads) if "://" not in place
            ],
        )

    def _create(self, folder: Path) -> None:
        """Under another name first, so that a clone that is cut short is not taken for the user's folder."""
        draft = Path(mkdtemp(dir=self._top, prefix="new-"))
        try:
            if self._settings.workspace:
                Workspace.clone(self._settings.workspace, draft, github=self._github)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _make_removable(folder: Path) -> None:
    """A command may have left folders that cannot be written to."""
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(0o700)


def _space_for(folder: Path) -> str:
    return f"workspace-{derived_id(str(folder))[:13]}"


def _github(settings: Settings, origin: str) -> GitHub | None:
    if not settings.github_token and not settings.github_repository:
        return None
    site = (urlsplit(settings.github_url).hostname or "").removeprefix("api.")
    cloned_from = re.search(rf"[/@]{re.escape(site)}(?::\d+)?[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$", origin)
    if not (repository := settings.github_repository or (cloned_from and cloned_from[1])):
        log.warning("There are no GitHub tools, as the origin is not on %s. Set THREADKEEP_GITHUB_REPOSITORY.", site)
        return None
    token = settings.github_token.get_secret_value() if settings.github_token else None
    return GitHub(repository, token, settings.github_url)
