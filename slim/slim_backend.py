"""Builds threadkeep-slim: setuptools, run on a copy of the source whose pyproject.toml has fewer dependencies."""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from setuptools import build_meta
from slim_project import SOURCE, slim_settings


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    destination = Path(wheel_directory).resolve()
    with _in_slim_source():
        return build_meta.build_wheel(str(destination), config_settings)


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    destination = Path(sdist_directory).resolve()
    with _in_slim_source():
        return build_meta.build_sdist(str(destination), config_settings)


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
