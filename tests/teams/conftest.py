import shutil
from uuid import uuid4

import pytest

from threadkeep import Memory


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teams")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def memory(shared_folder, embeddings):
    """One store for a whole module. Each test has its own user and space."""
    with Memory.open(shared_folder, embeddings=embeddings) as memory:
        yield memory


@pytest.fixture
def ana(memory):
    return memory.user(f"ana {uuid4().hex}")


@pytest.fixture
def acme(memory):
    return memory.space(f"acme {uuid4().hex}")
