"""The embedded store's folder: its lock, its catalogue of collections, and a shard for each.

The catalogue is replaced atomically and is the only truth. A shard that it does not name is debris.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

import qdrant_edge as edge
from filelock import FileLock, Timeout
from qdrant_client import models

from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.qdrant.edge_types import to_config, to_index

_COPY_BATCH = 256


class EdgeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.shards: dict[str, edge.EdgeShard] = {}
        self.params: dict[str, models.CollectionParams] = {}
        self._root = path / "qdrant"
        self._lock = self._take_lock()
        try:
            self.catalogue: dict[str, dict[str, Any]] = self._load()
            self._remove_debris()
            self.scrub()
        except Exception as error:  # Edge raises nothing narrower
            self._release()
            raise StoreError(f"The store in {path} cannot be opened: {error}") from error

    def create(self, name: str, params: models.CollectionParams, metadata: dict[str, Any] | None) -> None:
        entry = {"params": params.model_dump(mode="json", exclude_none=True), "indexes": {}, "metadata": metadata}
        self.params[name] = params
        shard, self.shards[name] = self._new_shard(params, {})
        self.catalogue[name] = entry | {"shard": shard}
        self._save()

    def amend(self, name: str, **changes: Any) -> None:
        self.catalogue[name] |= changes
        self._save()

    def drop(self, name: str) -> None:
        del self.catalogue[name], self.params[name]
        self._save()
        self.shards.pop(name).close()
        self._remove_debris()

    def scrub(self) -> None:
        """Copy the live points of each tainted shard to a new one: deleted text stays in the log and payload pages."""
        for name, entry in self.catalogue.items():
            if entry.get("tainted"):
                old = self.shards[name]
                shard, new = self._new_shard(self.params[name], entry["indexes"])
                _copy(old, new)
                self.amend(name, shard=shard, tainted=False)
                self.shards[name] = new
                old.close()
                self._remove_debris()

    def close(self) -> None:
        try:
            self.scrub()
        finally:
            self._release()

    def _release(self) -> None:
        while self.shards:
            self.shards.popitem()[1].close()
        self._lock.release()

    def _take_lock(self) -> FileLock:
        lock, holder = FileLock(self._root / "lock", timeout=0, thread_local=False), self._root / "holder"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._root.mkdir(mode=0o700, exist_ok=True)
            lock.acquire()
            # Only the program's name: its arguments may be a user's words.
            holder.write_text(f"process {os.getpid()} ({Path(sys.argv[0]).name or 'python'})", errors="replace")
        except Timeout:
            name = holder.read_text(errors="replace") if holder.exists() else "another process"
            raise StoreError(
                f"The store in {self.path} is held by {name}: stop it, use --url if it is a server, choose another"
                " folder, or share a Qdrant server (THREADKEEP_STORE=http://localhost:6333)."
            ) from None
        except OSError as error:
            raise StoreError(f"{self.path} cannot be used as a store folder: {error.strerror}.") from error
        return lock

    def _load(self) -> dict[str, dict[str, Any]]:
        file = self._root / "catalogue.json"
        if not file.exists():
            if any(self._root.glob("shard-*")):
                raise FileNotFoundError(f"{file} is missing; restore it from a backup.")
            file.write_text("{}")
        catalogue = json.loads(file.read_text(encoding="utf-8"))
        for name, entry in catalogue.items():
            self.params[name] = models.CollectionParams(**entry["params"])
            self.shards[name] = edge.EdgeShard.load(str(self._root / entry["shard"]))
        return catalogue

    def _save(self) -> None:
        draft = self._root / "catalogue.draft"
        with draft.open("w", encoding="utf-8") as file:
            json.dump(self.catalogue, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._root / "catalogue.json")

    def _new_shard(self, params: models.CollectionParams, indexes: dict[str, Any]) -> tuple[str, edge.EdgeShard]:
        path = self._root / f"shard-{uuid4().hex[:8]}"
        path.mkdir()
        shard = edge.EdgeShard.create(str(path), to_config(params))
        for field, schema in indexes.items():
            shard.update(edge.UpdateOperation.create_field_index(field, to_index(schema)))
        return path.name, shard

    def _remove_debris(self) -> None:
        live = {entry["shard"] for entry in self.catalogue.values()}
        for path in self._root.glob("shard-*"):
            if path.name not in live:
                shutil.rmtree(path)


def _copy(old: edge.EdgeShard, new: edge.EdgeShard) -> None:
    offset = None
    while True:
        records, offset = old.scroll(edge.ScrollRequest(offset, _COPY_BATCH, with_payload=True, with_vector=True))
        new.update(edge.UpdateOperation.upsert_points([edge.Point(r.id, r.vector or {}, r.payload) for r in records]))
        if offset is None:
            break
    new.flush()
