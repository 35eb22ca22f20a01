"""Edge's write-ahead log, read from outside: to measure it, and to mend an entry that Edge cannot read back.

A file of the log is "wal", a zero byte and a 4-byte seed, then entries. An entry is an 8-byte length, that much CBOR,
padding that makes the entry a multiple of 8 bytes, and a CRC-32C that continues from the entry before.
"""

import os
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from threadkeep.memory_store.qdrant.edge_disk import write_atomically

FILE_SIZE = 32 * 2**20
_HEADER, _LENGTH, _CHECKSUM = 8, 8, 4

# Levels of nesting, counted from the top of an entry. A caller's metadata begins at the seventh.
_READABLE_DEPTH = 124
_KEPT_DEPTH = 36

_BYTES, _TEXT, _ARRAY, _MAP = 2, 3, 4, 5  # CBOR's major types
_INDEFINITE, _BREAK = 31, 0xFF


def log_files(shard: Path) -> list[Path]:
    return [*shard.glob("wal/closed-*"), *shard.glob("wal/open-*")]


def log_length(shard: Path) -> int:
    """How many operations the shard has ever logged. A closed file is named after the number of its first."""
    closed = {int(file.name.removeprefix("closed-")): file for file in shard.glob("wal/closed-*")}
    length = max(closed) + _count_entries(closed[max(closed)]) if closed else 0
    return length + sum(map(_count_entries, shard.glob("wal/open-*")))


def cut_deep_values(shard: Path) -> None:
    """Put an empty string in place of each value that is nested too deeply. Every entry keeps its place and size."""
    for file in log_files(shard):
        data = bytearray(file.read_bytes())
        checksum, changed = data[_HEADER - _CHECKSUM : _HEADER], False  # the seed
        for start, end in _entries(BytesIO(data)):
            stored = data[end : end + _CHECKSUM]
            if _crc32c(data[start:end], checksum) != stored:
                break  # torn by a crash, and so never acknowledged
            previous, checksum = data[start - _CHECKSUM : start], stored
            for first, last in _deep_values(data, start + _LENGTH):
                data[first:last] = _empty_string(last - first)
                changed = True
            if changed:
                data[end : end + _CHECKSUM] = _crc32c(data[start:end], previous)
        if changed:
            write_atomically(file, data, draft=shard / "log.draft")


def _count_entries(file: Path) -> int:
    with file.open("rb") as opened:
        return sum(1 for _ in _entries(opened))


def _entries(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Where each entry starts, and where its checksum does."""
    size, start = file.seek(0, os.SEEK_END), file.seek(_HEADER)
    while length := int.from_bytes(file.read(_LENGTH), "little"):
        padding = -(length + _CHECKSUM) % 8
        end = start + _LENGTH + length + padding
        if end + _CHECKSUM > size:
            return
        yield start, end
        start = file.seek(end + _CHECKSUM)


def _deep_values(data: bytearray, at: int) -> list[tuple[int, int]]:
    """The spans of the values just below `_KEPT_DEPTH` that reach below `_READABLE_DEPTH`, in the CBOR item at `at`."""
    spans, start, too_deep = [], at, False
    items_left: list[float] = [1]  # for the entry itself, then for each array or map that is open
    while items_left:
        if not items_left[-1] or data[at] == _BREAK:
            if items_left.pop():
                at += 1
            if too_deep and len(items_left) == _KEPT_DEPTH + 1:
                spans.append((start, at))
                too_deep = False
            continue
        if len(items_left) == _KEPT_DEPTH + 1:
            start = at
        items_left[-1] -= 1
        kind, size, at = _item_head(data, at)
        if size is None:
            items_left.append(float("inf"))
        elif kind in (_ARRAY, _MAP):
            items_left.append(2 * size if kind == _MAP else size)
        elif kind in (_BYTES, _TEXT):
            at += size
        too_deep |= len(items_left) > _READABLE_DEPTH + 1
    return spans


def _item_head(data: bytearray, at: int) -> tuple[int, int | None, int]:
    """A CBOR item's major type, its size (None if it runs up to a break), and where its head ends."""
    kind, size = divmod(data[at], 32)
    if size == _INDEFINITE:
        return kind, None, at + 1
    width = {24: 1, 25: 2, 26: 4, 27: 8}.get(size, 0)
    end = at + 1 + width
    return kind, int.from_bytes(data[at + 1 : end], "big") if width else size, end


def _empty_string(size: int) -> bytes:
    """In CBOR, as a text made of as many empty pieces as it takes to fill `size` bytes."""
    return b"\x7f" + b"\x60" * (size - 2) + b"\xff"


def _crc32c(data: bytearray, previous: bytearray) -> bytes:
    """Edge starts from the previous checksum with its bits reversed."""
    bits = f"{int.from_bytes(previous, 'little'):032b}"
    table, crc = _crc_table(), int(bits[::-1], 2)
    for byte in data:
        crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return (crc ^ 0xFFFFFFFF).to_bytes(_CHECKSUM, "little")


@cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [(crc >> 1) ^ 0x82F63B78 if crc & 1 else crc >> 1 for crc in table]
    return table
