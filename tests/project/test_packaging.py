import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

REPO = Path(__file__).parents[2]
FOLDERS = ("api", "cli", "evals", "graph", "memory_store", "nodes", "server")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(REPO / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPO / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_the_whole_tree(wheel):
    files = [path.relative_to(REPO) for name in FOLDERS for path in (REPO / name).rglob("*") if path.is_file()]
    expected = {
        f"threadkeep/{file.as_posix().removeprefix('api/')}" for file in files if "__pycache__" not in file.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_type_checkers_see_the_whole_tree():
    expected = {path.name for path in (REPO / "api").iterdir() if path.is_file()} | set(FOLDERS) - {"api"}
    assert {path.name for path in (REPO / ".typing/threadkeep").iterdir() if path.is_symlink()} == expected


@pytest.mark.parametrize("lang", ["en", "ru"])
def test_installed_it_runs_the_demo_beside_an_apps_own_modules(wheel, endpoint, tmp_path, lang):
    wheel.extractall(tmp_path / "site")
    for name in ("graph.py", "nodes.py"):
        (tmp_path / name).write_text("raise SystemExit('the app was imported')")
    endpoint.reply = lambda messages: messages[0].text
    env = os.environ | endpoint.env | {"PYTHONPATH": str(tmp_path / "site")}
    code = "from threadkeep.cli import app; print(app.__file__); app.main()"
    out = subprocess.check_output(
        [sys.executable, "-c", code, "demo", "--lang", lang], cwd=tmp_path, env=env, text=True
    )
    assert out.startswith(str(tmp_path / "site"))
    assert "Memory survived the restart." in out
