"""Keeping a model's quantised copy in the user's cache folder. It is there whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock
from platformdirs import user_cache_path

from threadkeep.graph.app.starter.files import PublishedModel
from threadkeep.graph.app.starter.llama import LlamaWriter, Shape

FORMAT = 1
"""Raise it when `LlamaWriter` writes something else, so that older copies are made again."""

Progress = Callable[[int, int], None]


def cache_folder() -> Path:
    return user_cache_path("threadkeep") / "starter"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class PreparedModel:
    def __init__(self, model: PublishedModel, shape: Shape) -> None:
        self._model, self._shape = model, shape
        source = model.path("").resolve() if model.is_local else Path(model.name)
        self._versions = cache_folder() / f"{source.name}-{digest(source.as_posix())}"
        files = [(file.stat().st_size, file.stat().st_mtime_ns) for file in model.weight_files()]
        self.folder = self._versions / digest(FORMAT, shape, files)
        self.graph, self._weights = self.folder / "model.onnx", self.folder / "weights.bin"

    @property
    def exists(self) -> bool:
        return self.graph.exists() and self._weights.exists()

    def prepare(self, progress: Progress) -> None:
        """If another process is at it, this waits for that one's result."""
        self._versions.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._versions}.lock"):
            if self.exists:
                return
            shutil.rmtree(self._versions, ignore_errors=True)  # copies of older weights, and any that was cut short
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                with self._weights.open("wb") as weights:
                    graph = LlamaWriter(self._shape, self._model.weight_files(), weights).write(progress)
                    _flush(weights)
                with whole_or_absent(self.graph) as file:
                    file.write(graph)
            except BaseException:
                self.discard()
                raise

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def whole_or_absent(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes its name only once it is complete and on disk."""
    draft = Path(f"{path}.partial")
    with FileLock(f"{path}.lock"):
        with draft.open("wb") as file:
            yield file
            _flush(file)
        draft.replace(path)


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
