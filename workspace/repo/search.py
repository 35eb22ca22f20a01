"""Listing and searching the project's files: by text with ripgrep, and by meaning with the document index."""

import re
from pathlib import Path

from threadkeep.memory_store.documents.library import Documents
from threadkeep.memory_store.errors import InvalidInputError, NotFoundError
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.qdrant.collection import Collection
from threadkeep.memory_store.qdrant.payloads import derived_id
from threadkeep.nodes.prompt.quoting import citation
from threadkeep.workspace.programs import capture, require_program
from threadkeep.workspace.repo.folder import Folder, lines_of

MAX_INDEXED_FILES = 5_000
PASSAGES = 6
_SECONDS = 25
_KEPT_CHARS = 4_000_000
_LEFT_OUT = (".git", ".env", ".env.*", ".venv", "node_modules", "__pycache__")


def list_files(folder: Folder, path: str = ".", glob: str = "") -> list[str]:
    return _ripgrep(folder, path, glob, "--files")


def search_text(folder: Folder, pattern: str, path: str = ".", glob: str = "") -> list[str]:
    """Each match as `path:line:text`. The pattern is a regular expression, of any case if it has no capitals."""
    layout = ["--line-number", "--with-filename", "--no-heading", "--max-columns=300", "--max-columns-preview"]
    return _ripgrep(folder, path, glob, *layout, "--smart-case", f"--regexp={pattern}")


def search_meaning(folder: Folder, memory: Memory, question: str) -> list[str]:
    """The passages that best answer a question, each under its citation. Files that have changed are indexed first."""
    if (count := len(names := list_files(folder))) > MAX_INDEXED_FILES:
        raise InvalidInputError(f"There are {count:,} files, and at most {MAX_INDEXED_FILES:,} can be indexed.")
    documents = Documents(index_of(folder, memory), memory._cluster, mask=memory._mask)
    with folder.locked():
        # A command may have run since the listing, and left a link in a file's place.
        listed = [folder.root / name for name in names]
        files = [file for file in listed if file.is_file() and file.resolve() == file and _is_shown(folder, file)]
        documents._index(folder.root, lambda root: files)
    found = documents.as_retriever(PASSAGES).invoke(question)
    return [f"{citation(passage)}\n{passage.page_content}" for passage in found]


def _is_shown(folder: Folder, file: Path) -> bool:
    """A name with a line break in it is listed as two lines, and the second could be any path."""
    return file.is_relative_to(folder.root) and not folder.is_hidden(file)


def index_of(folder: Folder, memory: Memory) -> Collection:
    """A collection of the folder's own, since every user is answered from `memory.documents`."""
    return memory._collection.sibling(f"{memory._collection.name}_workspace_{derived_id(str(folder.root))[:13]}")


def _ripgrep(folder: Folder, path: str, glob: str, *options: str) -> list[str]:
    """It follows no links, and honours the project's own `.gitignore`."""
    hidden = [re.sub(r"([^\w/])", r"\\\1", other.relative_to(folder.root).as_posix()) for other in folder.hidden]
    # Of two globs that match, the later wins.
    globs = [f"--glob={glob}"] if glob else []
    globs += [f"--iglob=!{name}" for name in _LEFT_OUT] + [f"--glob=!/{name}" for name in hidden]
    settings = ["--no-config", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-messages", "--sort=path"]
    with folder.locked():
        if not ((place := folder.resolve(path)).is_dir() or place.is_file()):
            raise NotFoundError(f"There is no file or folder {path!r}.")
        where = "./" if place == folder.root else f"./{folder.name_of(path)}"
        command = [require_program("rg", folder.root, "ripgrep"), *settings, *options, *globs, where]
        result = capture(command, env={}, cwd=folder.root, timeout=_SECONDS, keep=_KEPT_CHARS)
    if result.exit_code == 2 and result.output and not result.output.startswith("./"):
        raise InvalidInputError(f"The search is not valid: {result.output[:500]}")
    return [line.removeprefix("./") for line in lines_of(result.output)]
