"""Edits: worked out in full before anything is written, so that they can be shown, tried in a copy, or applied."""

import difflib
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, Field

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.workspace.repo.folder import OWN_FOLDER, Folder

MAX_DIFF_CHARS = 18_000
"""A longer diff would be cut in the request for approval."""
MAX_COPY_BYTES = 1_000_000_000


class Edit(BaseModel):
    path: str
    old: str = Field(description="Exact text that is in the file once, without line numbers. Empty for a new file.")
    new: str


@dataclass(frozen=True)
class Change:
    before: str | None
    """None for a new file."""
    after: str


def work_out(folder: Folder, edits: Sequence[Edit]) -> dict[str, Change]:
    """By path, what the edits would make of each file. Nothing is written."""
    changes: dict[str, Change] = {}
    for edit in edits:
        name = folder.name_of(edit.path)
        if name.lower().split("/")[0] == OWN_FOLDER:
            raise InvalidInputError(f"Only a person may edit what is in {OWN_FOLDER}.")
        if name in changes:
            before, text = changes[name].before, changes[name].after
        else:
            before = folder.read(name) if edit.old or folder.resolve(name).exists() else None
            text = before or ""
        changes[name] = Change(before, _edited(text, edit))
    if not (size := len(diff_of(changes))):
        raise InvalidInputError("These edits change nothing.")
    if size > MAX_DIFF_CHARS:
        raise InvalidInputError(f"The diff has {size:,} characters; make it in parts of at most {MAX_DIFF_CHARS:,}.")
    return changes


def diff_of(changes: Mapping[str, Change]) -> str:
    lines: list[str] = []
    for name, change in changes.items():
        source = "/dev/null" if change.before is None else f"a/{name}"
        changed = difflib.unified_diff(_with_ends(change.before or ""), _with_ends(change.after), source, f"b/{name}")
        lines += list(changed) or ([f"--- {source}\n+++ b/{name}\n"] if change.before is None else [])
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def apply(folder: Folder, changes: Mapping[str, Change]) -> None:
    """If one file cannot be written, those before it are put back."""
    written: list[str] = []
    try:
        for name, change in changes.items():
            folder.write(name, change.after)
            written.append(name)
    except InvalidInputError:
        for name in written:
            if (before := changes[name].before) is None:
                folder.resolve(name).unlink()
            else:
                folder.write(name, before)
        raise


@contextmanager
def copy_of(folder: Folder, without: Sequence[Path]) -> Iterator[Folder]:
    """A copy to try things in, removed afterwards. Links are copied as links, and hidden files not at all."""
    size = 0

    def left_out(parent: str, names: list[str]) -> list[str]:
        nonlocal size
        paths = [Path(parent, name) for name in names]
        kept = [path for path in paths if path not in without and not folder.is_hidden(path) and _is_ordinary(path)]
        if (size := size + sum(path.lstat().st_size for path in kept)) > MAX_COPY_BYTES:
            raise InvalidInputError(f"The workspace has over {MAX_COPY_BYTES:,} bytes, which is too much to copy.")
        return list(set(names) - {path.name for path in kept})

    with TemporaryDirectory(prefix="threadkeep-") as scratch:
        root = Path(scratch).resolve() / "copy"
        with folder.locked():
            shutil.copytree(folder.root, root, symlinks=True, ignore=left_out)
        yield Folder(root)


def _edited(text: str, edit: Edit) -> str:
    old, new = edit.old, edit.new
    if not old:
        if text:
            raise InvalidInputError(f"{edit.path} exists already: say in `old` which text to replace.")
        return new
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):  # the model was shown the lines without their ends
        old, new = (re.sub(r"\r?\n", "\r\n", part) for part in (old, new))
    if (count := text.count(old)) != 1:
        raise InvalidInputError(f"The text to replace is in {edit.path} {count} times, and must be there exactly once.")
    return text.replace(old, new)


def _with_ends(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _is_ordinary(path: Path) -> bool:
    return path.is_symlink() or path.is_dir() or path.is_file()
