import os
import shutil

import pytest
from projects import TEST_COMMAND, make_repository

from threadkeep import Memory
from threadkeep.workspace import Workspace
from threadkeep.workspace.sandbox import bubblewrap


@pytest.fixture(scope="session")
def sandbox():
    """Without bubblewrap these tests must not go on to a Docker that the machine may have."""
    program = shutil.which("bwrap")
    if problem := bubblewrap.problem_with(program) if program else "it is not installed":
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"bubblewrap: {problem}")


@pytest.fixture(scope="session")
def shared_memory(tmp_path_factory, embeddings):
    folder = tmp_path_factory.mktemp("workspace-store")
    with Memory.open(folder, embeddings=embeddings) as memory:
        yield memory
    shutil.rmtree(folder)


@pytest.fixture
def user(request):
    """An id of the test's own, in the shared store."""
    return request.node.name


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "shop")


@pytest.fixture
def work(repo, sandbox):
    return Workspace(repo, test_command=TEST_COMMAND)
