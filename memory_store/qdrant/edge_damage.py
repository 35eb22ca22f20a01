"""Noticing that a shard's files are cut short or missing. Edge would open it with part of its points, or panic.

After each flush the sizes of the shard's files are noted in its inventory. Those files only ever grow, so a crash
cannot leave one smaller than noted. A shard that has no inventory is checked against what Edge's format requires.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.qdrant.edge_disk import MEGABYTE, write_json
from threadkeep.memory_store.qdrant.edge_log import FILE_SIZE, log_files, log_length

_INVENTORY = "inventory.json"
_MAPPINGS, _VERSIONS = "mutable_id_tracker.mappings", "mutable_id_tracker.versions"
_VERSION_SIZE = 8
# The mappings file is a list of changes. Each is a type, a point's id and, for an insertion, a 4-byte slot number.
_ID_SIZES = {1: 8, 2: 16, 3: 8, 4: 16}
_INSERTIONS = (1, 2)


class DamagedError(StoreError):
    def __init__(self, store: Path, fault: object) -> None:
        super().__init__(f"The store in {store} is damaged and cannot be opened ({fault}); restore it from a backup.")


def take_inventory(shard: Path, points_at_close: int | None = None) -> None:
    files = (file for file in shard.glob("segments/*/**/*") if file.is_file() and "journal" not in file.name)
    # A JSON file is rewritten whole, and may get shorter.
    sizes = {file.relative_to(shard).as_posix(): 1 if file.suffix == ".json" else file.stat().st_size for file in files}
    inventory: dict[str, Any] = {"sizes": {name: size for name, size in sizes.items() if "/." not in name}}
    if points_at_close is not None:
        inventory["points"] = points_at_close
    write_json(shard / _INVENTORY, inventory)


def note_packing(shard: Path, points: int) -> None:
    """Until the next inventory, segments come and go, and a crash may leave half of one for Edge to clear away."""
    write_json(shard / _INVENTORY, {"sizes": {}, "points": points, "packing": True})


def unpacked_points(shard: Path) -> int:
    """In a closed shard. Deleted ones count too."""
    return sum(file.stat().st_size for file in shard.glob(f"segments/*/{_VERSIONS}")) // _VERSION_SIZE


def forget_point_count(shard: Path) -> None:
    """Call before the first write to a shard that was closed."""
    inventory = _read_json(shard / _INVENTORY)
    write_json(shard / _INVENTORY, {"sizes": inventory["sizes"]})


def check_files(shard: Path) -> int | None:
    """Raises ValueError or OSError for a damaged shard. Returns how many points it must have, if that is known."""
    segments = [path for path in shard.glob("segments/*") if not path.name.startswith(".")]
    if not segments:
        raise ValueError(f"{shard.name} has no segments")
    inventory = _read_json(shard / _INVENTORY) if (shard / _INVENTORY).exists() else {}
    if inventory.get("packing"):
        return inventory["points"]
    operations = log_length(shard)
    for name, size in inventory.get("sizes", {}).items():
        _require_size(shard / name, size)
    for file in shard.glob("segments/*/**/*.json"):
        _read_json(file)
    for file in log_files(shard):
        if file.stat().st_size:  # a crash can leave the next file empty
            _require_size(file, FILE_SIZE)
    for segment in segments:
        last_flushed = _read_json(segment / "segment.json")["version"] or 0
        if last_flushed and last_flushed >= operations:
            raise ValueError(f"the log of {shard.name} is incomplete")
        if not inventory:
            for file, size in _required_sizes(segment):
                _require_size(file, size)
            _check_ids(segment, all_flushed=last_flushed == operations - 1)
    return inventory.get("points")


def _required_sizes(segment: Path) -> Iterator[tuple[Path, int]]:
    yield segment / "version.info", len("0.0.0")
    for vectors in segment.glob("vector_storage*/vectors"):
        yield vectors / "status.dat", 8
        config = _read_json(vectors / "config.json")
        stored = int.from_bytes((vectors / "status.dat").read_bytes(), "little")
        for number, _ in enumerate(range(0, stored, config["chunk_size_vectors"])):
            yield vectors / f"chunk_{number}.mmap", config["chunk_size_bytes"]
    for flags in [*segment.glob("vector_storage*/deleted"), *segment.glob("payload_index/*-null/*")]:
        yield flags / "status.dat", 16
        yield flags / "flags_a.dat", MEGABYTE
    indexes = [page.parent for page in segment.glob("payload_index/*/page_0.dat")]
    for store in [segment / "payload_storage", *segment.glob("vector_storage*/store"), *indexes]:
        yield from ((store / "tracker.dat", MEGABYTE), (store / "bitmask.dat", 32768), (store / "gaps.dat", 192))
        page_size = _read_json(store / "config.json")["page_size_bytes"]
        for page in {store / "page_0.dat", *(page for page in store.glob("page_*.dat") if page.stat().st_size)}:
            yield page, page_size


def _check_ids(segment: Path, *, all_flushed: bool) -> None:
    """A flush writes the points' ids and then their versions, so no crash leaves a version without an id."""
    mappings, versions = segment / _MAPPINGS, segment / _VERSIONS
    changes = mappings.read_bytes() if mappings.exists() else b""
    versioned = versions.stat().st_size // _VERSION_SIZE if versions.exists() else 0
    live: dict[bytes, int] = {}
    slots, at = 0, 0
    while at < len(changes) and (kind := changes[at]) in _ID_SIZES:
        id_end = at + 1 + _ID_SIZES[kind]
        point, at = changes[at + 1 : id_end], id_end + 4 if kind in _INSERTIONS else id_end
        if kind not in _INSERTIONS:
            live.pop(point, None)
        elif at <= len(changes):
            live[point] = int.from_bytes(changes[id_end:at], "little")
            slots = max(slots, live[point] + 1)
    if slots < versioned or (all_flushed and at != len(changes)):
        raise ValueError(f"{mappings} is cut short")
    if all_flushed and any(slot >= versioned for slot in live.values()):
        raise ValueError(f"{versions} is cut short")


def _require_size(file: Path, size: int) -> None:
    if not file.exists():
        raise ValueError(f"{file} is missing")
    if file.stat().st_size < size:
        raise ValueError(f"{file} is cut short")


def _read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError:
        raise ValueError(f"{file} is not JSON") from None
