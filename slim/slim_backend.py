"""Builds threadkeep-slim: setuptools, run on a copy of the source whose pyproject.toml has fewer dependencies."""

import re
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from setuptools import build_meta

SOURCE = Path(__file__).resolve().parents[1]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    destination = Path(wheel_directory).resolve()
    with _in_slim_source():
        return build_meta.build_wheel(str(destination), config_settings)


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    destination = Path(sdist_directory).resolve()
    with _in_slim_source():
        return build_meta.build_sdist(str(destination), config_settings)


def slim_settings() -> Any:
    """The content of the slim distribution's pyproject.toml."""
    settings = tomlkit.parse((SOURCE / "pyproject.toml").read_text(encoding="utf-8")).unwrap()
    project = settings["project"]
    project["name"] = "threadkeep-slim"
    extras = project["optional-dependencies"]
    del extras["dev"]  # it names the full distribution
    required = {re.split(r"[^\w.-]", line)[0]: line for line in project["dependencies"]}
    for extra, names in settings["tool"]["threadkeep"]["slim-extras"].items():
        extras[extra] = [required.pop(name) for name in names]
    project["dependencies"] = list(required.values())
    return settings


@contextmanager
def _in_slim_source() -> Iterator[None]:
    settings = slim_settings()
    with TemporaryDirectory() as copy, chdir(copy):
        for folder in settings["tool"]["setuptools"]["package-dir"].values():
            shutil.copytree(SOURCE / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
        for file in ("README.md", "LICENSE"):
            shutil.copy(SOURCE / file, file)
        Path("pyproject.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        yield
