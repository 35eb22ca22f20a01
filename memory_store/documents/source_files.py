"""The text files under a folder, as git sees it, and their chunks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

MAX_DOCUMENT_BYTES = 1_000_000
CHUNK_CHARS = 800

_LANGUAGES = {
    ".md": "markdown", ".markdown": "markdown", ".rst": "rst", ".tex": "latex", ".html": "html", ".py": "python",
    ".js": "js", ".jsx": "js", ".ts": "ts", ".tsx": "ts", ".go": "go", ".rs": "rust", ".java": "java", ".kt": "kotlin",
    ".c": "c", ".h": "c", ".cpp": "cpp", ".cs": "csharp", ".rb": "ruby", ".php": "php", ".swift": "swift",
}  # fmt: skip

Rules = list[tuple[Path, GitIgnoreSpec]]


@dataclass(frozen=True)
class Chunk:
    text: str
    start_line: int
    end_line: int


def files_under(root: Path) -> list[Path]:
    """Not what `.gitignore` names, not hidden files such as `.env`, and not what a link points to."""
    if root.is_file():
        return [root]
    top = next((folder for folder in [root, *root.parents] if (folder / ".git").exists()), root)
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
    return list(_walk(root, [rule for folder in above for rule in _rules_in(folder)]))


def chunks_of(text: str, suffix: str) -> list[Chunk]:
    from langchain_text_splitters import Language, RecursiveCharacterTextSplitter

    language = _LANGUAGES.get(suffix.lower())
    separators = RecursiveCharacterTextSplitter.get_separators_for_language(Language(language)) if language else None
    splitter = RecursiveCharacterTextSplitter(
        separators, is_separator_regex=True, chunk_size=CHUNK_CHARS, chunk_overlap=0
    )
    chunks, end, line = [], 0, 1
    for piece in splitter.split_text(text):
        start = text.index(piece, end)
        line += text.count("\n", end, start)
        chunks.append(Chunk(piece, line, line := line + piece.count("\n")))
        end = start + len(piece)
    return chunks


def _walk(folder: Path, rules: Rules) -> Iterator[Path]:
    rules = rules + _rules_in(folder)
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_symlink() or _is_ignored(path, rules):
            continue
        if path.is_dir():
            yield from _walk(path, rules)
        elif path.is_file():
            yield path


def _rules_in(folder: Path) -> Rules:
    file = folder / ".gitignore"
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines() if file.is_file() else []
    return [(folder, GitIgnoreSpec.from_lines(lines))] if lines else []


def _is_ignored(path: Path, rules: Rules) -> bool:
    """The nearest `.gitignore` that has a say decides."""
    slash = "/" if path.is_dir() else ""
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + slash).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
