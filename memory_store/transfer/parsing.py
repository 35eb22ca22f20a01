"""A file of any kind that can be imported, as plain values."""

import re
from pathlib import Path
from typing import Any

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.transfer import archives, columns, tables
from threadkeep.memory_store.transfer.files import decode, read_text
from threadkeep.memory_store.transfer.json_text import read_json
from threadkeep.memory_store.transfer.rows import BadRowError, Row, at_place

_BULLET = re.compile(r"^(?:[-*•–+]|\d{1,4}[.)])\s+")
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```", re.DOTALL)
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"\[])')
_DOCUMENT = re.compile(r"\s*(%PDF-|<!doctype|<html|<\?xml|\{\\rtf)", re.IGNORECASE)
_SPEAKER = re.compile(r"(?:\[[^]]{1,40}\] ?)?\**(\w+)(?: said)?\**:")


def parse_file(path: Path) -> list[Any]:
    if archives.is_zip(path):
        files = archives.conversation_files(path)
        return [value for name, data in files for value in read_json(decode(data, f"{path}, {shown(name)}"), name)]
    text, suffix = read_text(path), path.suffix.lower()
    if "\0" in text or _DOCUMENT.match(text):
        raise BadRowError("", "it is not plain text, CSV, JSON, JSON Lines or a zip of conversations")
    if fenced := _FENCED.fullmatch(text.rstrip()):  # copied out of a chat or a README
        text = fenced[1] + fenced[2]
    text = _COLOUR.sub("", text)
    if suffix in (".csv", ".tsv"):
        return list(tables.read_table(text))
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return list(read_json(text))
    if tables.starts_with_chat_header(text):
        return list(tables.read_table(text))
    return _lines(text)


def _lines(text: str) -> list[Row]:
    numbered = enumerate((line.strip() for line in text.split("\n")), 1)
    rows = [
        at_place(f"line {number}", {"text": _BULLET.sub("", line)})
        for number, line in numbered
        if not tables.HEADING_OR_RULE.fullmatch(line)
    ]
    replies = [row for row in rows if columns.ROLES.get(_speaker(row)) == "assistant"]
    if replies and any(_speaker(row) in ("user", "human", "customer", "you", "me") for row in rows):
        advice = "save it as CSV or JSON with `role` and `content`"
        raise BadRowError(replies[0].place(), f"this reads like a conversation, not a list of facts; {advice}")
    return rows


def _speaker(row: Row) -> str:
    """Who a line such as "User: hello" is by."""
    return found[1].lower() if (found := _SPEAKER.match(row["text"])) else ""
