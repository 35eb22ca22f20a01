"""A text, CSV, JSON or JSON Lines file as plain values, with each row knowing its line."""

import csv
import io
import json
import re
from bisect import bisect
from collections.abc import Iterator
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer.files import read_text

TEXT_COLUMNS = ("fact", "facts", "memory", "text", "content")

_BULLET = re.compile(r"^(?:[-*•–+]|\d{1,4}[.)])\s+")
_HEADING_OR_RULE = re.compile(r"#+\s.*|[-=*_#\s]*")
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```", re.DOTALL)
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_BLANK = re.compile(r"\s*")


class Row(dict[str, Any]):
    line = 0


class BadLineError(ValueError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)


def read_rows(path: Path) -> list[Any]:
    text, suffix = read_text(path), path.suffix.lower()
    if "\0" in text:
        raise InvalidInputError(f"{path} is not a text file; import takes text, CSV, JSON and JSON Lines.")
    if fenced := _FENCED.fullmatch(text.rstrip()):  # copied out of a chat or a README
        text = fenced[1] + fenced[2]
    text = _COLOUR.sub("", text)
    if suffix in (".csv", ".tsv"):
        return list(_table(text))
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*[{"\[])', text):
        return list(_json_values(text))
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [_row(n, text=_BULLET.sub("", line)) for n, line in lines if not _HEADING_OR_RULE.fullmatch(line)]


def _row(line: int, /, **cells: Any) -> Row:
    row = Row(cells)
    row.line = line
    return row


def _json_values(text: str) -> Iterator[Any]:
    """One value, or one after another."""
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def parse_object(text_and_start: tuple[str, int], strict: bool, scan: Any, *_: Any) -> tuple[Row, int]:
        pairs, end = JSONObject(text_and_start, strict, scan, None, list)
        row = _row(bisect(line_starts, text_and_start[1] - 1), **dict(pairs))
        if len(row) < len(pairs):
            raise BadLineError(row.line, "the object has the same key twice")
        return row, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    position = 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, blank.end())
        except json.JSONDecodeError as error:
            raise BadLineError(error.lineno, f"not valid JSON ({error.msg.removesuffix(' at')})") from None
        except RecursionError:
            raise BadLineError(bisect(line_starts, blank.end()), "the JSON is nested too deeply") from None
        yield value


def _table(text: str) -> Iterator[Row]:
    declared = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)
    if declared:
        text = text[declared.end() - 1 :]
    readings = [_cells(text, delimiter) for delimiter in (declared[1] if declared else ",;\t|")]
    headed = [(rows, start) for rows in readings if (start := _header(rows)) is not None]
    if not headed:
        yield from _one_column(readings)
        return
    rows, start = max(headed, key=lambda found: (len(found[0][found[1]][1]), -found[1]))
    header_line, header = rows[start]
    names = [name.lower().replace(" ", "_") for name in header]
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise BadLineError(header_line, f"the column {min(twice)!r} is there twice")
    for line, cells in rows[start + 1 :]:
        if isinstance(cells, csv.Error):
            raise BadLineError(line, f"not valid CSV ({cells}); check its quotes")
        if len(cells) > len(names):
            raise BadLineError(line, "more cells than the header has; put quotes around text that holds the separator")
        if cells != header:
            yield _row(line, **{name: cell for name, cell in zip(names, cells, strict=False) if name and cell})


def _cells(text: str, delimiter: str) -> list[tuple[int, Any]]:
    """The rows that are not empty, each with its line. A broken row ends them, as an error."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[tuple[int, Any]] = []
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _HEADING_OR_RULE.fullmatch(" ".join(cells)):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        rows.append((line, error))
    return rows


def _header(rows: list[tuple[int, Any]]) -> int | None:
    """Where the header is: a title or two may stand above it."""
    tops = ((index, cells) for index, (_, cells) in enumerate(rows[:10]) if isinstance(cells, list))
    found = [(len(cells), -index) for index, cells in tops if any(cell.lower() in TEXT_COLUMNS for cell in cells)]
    return -max(found)[1] if found else None


def _one_column(readings: list[list[tuple[int, Any]]]) -> Iterator[Row]:
    """Without a header, only a single column can be understood."""
    for rows in readings[1:]:
        if len(wide := [line for line, cells in rows if isinstance(cells, list) and len(cells) > 1]) > len(rows) / 2:
            raise BadLineError(wide[0], "several columns, and no header that names one of them `fact` or `text`")
    for line, cells in readings[0]:
        if isinstance(cells, csv.Error) or len(cells) > 1:
            raise BadLineError(line, "several columns, and no header that names one of them `fact` or `text`")
        yield _row(line, text=cells[0])
