"""Qdrant Edge behind the part of `QdrantClient`'s interface that Threadkeep and `QdrantVectorStore` use."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import qdrant_edge as edge
from pydantic_core import to_jsonable_python
from qdrant_client import models
from qdrant_client.http.models import QueryResponse

from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.qdrant import edge_types as types
from threadkeep.memory_store.qdrant.edge_folder import EdgeFolder

# A write survives the process at once, through Edge's log. A flush makes it survive the machine,
# but holds the GIL for a tenth of a second or more.
FLUSH_SECONDS = 5.0

_DONE = models.UpdateResult(operation_id=0, status=models.UpdateStatus.COMPLETED)


class EdgeClient:
    """Thread-safe, and shared by everyone in the process who opens the same folder."""

    _open: ClassVar[dict[Path, "EdgeClient"]] = {}
    _opening = threading.RLock()

    def __init__(self, path: Path) -> None:
        self._folder = EdgeFolder(path)
        self._lock = threading.RLock()
        self._holders = 0
        self._flusher: threading.Timer | None = None
        atexit.register(self._shut)

    @classmethod
    def open(cls, path: Path) -> "EdgeClient":
        path = path.expanduser().resolve()
        with cls._opening:
            if path not in cls._open:
                cls._open[path] = cls(path)
            cls._open[path]._holders += 1
            return cls._open[path]

    def close(self) -> None:
        with self._opening:
            self._holders -= 1
            if not self._holders:
                self._shut()

    def mark_for_scrub(self, collection_name: str) -> None:
        """Call before deleting what must not linger on disk. `scrub`, `close` or the next open then clears it."""
        with self._shard(collection_name):
            self._folder.amend(collection_name, tainted=True)

    def scrub(self) -> None:
        with self._lock:
            self._folder.scrub()

    def collection_exists(self, collection_name: str) -> bool:
        return collection_name in self._folder.catalogue

    def create_collection(
        self,
        collection_name: str,
        vectors_config: Any,
        sparse_vectors_config: Any = None,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> None:
        vectors = vectors_config if isinstance(vectors_config, dict) else {"": vectors_config}
        params = models.CollectionParams(vectors=vectors, sparse_vectors=sparse_vectors_config)
        with self._lock:
            if not self.collection_exists(collection_name):
                self._folder.create(collection_name, params, metadata)

    def get_collection(self, collection_name: str) -> SimpleNamespace:
        with self._shard(collection_name) as shard:
            metadata, info = self._folder.catalogue[collection_name]["metadata"], shard.info()
            config = SimpleNamespace(params=self._folder.params[collection_name], metadata=metadata)
            indexes = self._folder.catalogue[collection_name]["indexes"]
            return SimpleNamespace(config=config, payload_schema=indexes, points_count=info.points_count)

    def update_collection(self, collection_name: str, metadata: dict[str, Any]) -> None:
        with self._shard(collection_name):
            known = self._folder.catalogue[collection_name]["metadata"] or {}
            self._folder.amend(collection_name, metadata=known | metadata)

    def delete_collection(self, collection_name: str) -> None:
        with self._lock:
            if self.collection_exists(collection_name):
                self._folder.drop(collection_name)

    def create_payload_index(self, collection_name: str, field_name: str, field_schema: Any, **_: Any) -> None:
        schema = to_jsonable_python(field_schema, exclude_none=True)
        with self._shard(collection_name):
            self._update(collection_name, edge.UpdateOperation.create_field_index(field_name, types.to_index(schema)))
            known = self._folder.catalogue[collection_name]["indexes"]
            self._folder.amend(collection_name, indexes=known | {field_name: schema})

    def upsert(self, collection_name: str, points: Sequence[models.PointStruct], **_: Any) -> models.UpdateResult:
        converted = [types.to_point(point, self._folder.params[collection_name]) for point in points]
        return self._update(collection_name, edge.UpdateOperation.upsert_points(converted))

    def set_payload(
        self, collection_name: str, payload: dict[str, Any], points: Any, key: str | None = None, **_: Any
    ) -> models.UpdateResult:
        operation = edge.UpdateOperation.set_payload_by_filter(_selected(points), payload, key)
        return self._update(collection_name, operation)

    def delete(self, collection_name: str, points_selector: Any, **_: Any) -> models.UpdateResult:
        return self._update(collection_name, edge.UpdateOperation.delete_points_by_filter(_selected(points_selector)))

    def retrieve(
        self, collection_name: str, ids: Sequence[Any], with_payload: Any = True, with_vectors: Any = False, **_: Any
    ) -> list[models.Record]:
        with self._shard(collection_name) as shard:
            return [_record(r) for r in shard.retrieve(list(ids), types.to_selector(with_payload), with_vectors)]

    def scroll(
        self,
        collection_name: str,
        scroll_filter: models.Filter | None = None,
        limit: int = 10,
        order_by: Any = None,
        offset: Any = None,
        with_payload: Any = True,
        with_vectors: Any = False,
        **_: Any,
    ) -> tuple[list[models.Record], str | int | None]:
        where, order = types.to_filter(scroll_filter or models.Filter()), order_by and types.to_order(order_by)
        request = edge.ScrollRequest(offset, limit, where, types.to_selector(with_payload), with_vectors, order)
        with self._shard(collection_name) as shard:
            records, offset = shard.scroll(request)
        return [_record(record) for record in records], None if offset is None else _id(offset)

    def count(self, collection_name: str, count_filter: models.Filter | None = None, **_: Any) -> models.CountResult:
        request = edge.CountRequest(filter=types.to_filter(count_filter or models.Filter()))
        with self._shard(collection_name) as shard:
            return models.CountResult(count=shard.count(request))

    def query_points(
        self,
        collection_name: str,
        query: Any = None,
        *,
        query_filter: models.Filter | None = None,
        search_params: models.SearchParams | None = None,
        with_payload: Any = True,
        with_vectors: Any = False,
        **options: Any,
    ) -> QueryResponse:
        known = {name: value for name, value in options.items() if name in models.QueryRequest.model_fields}
        request = models.QueryRequest.model_construct(
            query=query,
            filter=query_filter,
            params=search_params,
            with_payload=with_payload,
            with_vector=with_vectors,
            **known,
        )
        return self.query_batch_points(collection_name, [request])[0]

    def query_batch_points(
        self, collection_name: str, requests: Sequence[models.QueryRequest], **_: Any
    ) -> list[QueryResponse]:
        with self._shard(collection_name) as shard:
            batches = [shard.query(types.to_request(request)) for request in requests]
        return [QueryResponse.model_construct(points=[_scored(point) for point in batch]) for batch in batches]

    @contextmanager
    def _shard(self, name: str) -> Iterator[edge.EdgeShard]:
        with self._lock:
            if name not in self._folder.shards:
                raise StoreError(f"The store in {self._folder.path} is closed, or has no collection {name!r}.")
            yield self._folder.shards[name]

    def _update(self, name: str, operation: edge.UpdateOperation) -> models.UpdateResult:
        with self._shard(name) as shard:
            shard.update(operation)
            if self._flusher is None:
                self._flusher = threading.Timer(FLUSH_SECONDS, self.flush)
                self._flusher.daemon = True
                self._flusher.start()
        return _DONE

    def flush(self) -> None:
        with self._lock:
            self._flusher = None
            for shard in self._folder.shards.values():
                shard.flush()

    def _shut(self) -> None:
        with self._opening, self._lock:
            atexit.unregister(self._shut)
            self._open.pop(self._folder.path, None)
            if self._flusher:
                self._flusher.cancel()
            self._folder.close()


def _selected(points: Any) -> edge.Filter:
    match points:
        case models.Filter():
            return types.to_filter(points)
        case models.FilterSelector():
            return types.to_filter(points.filter)
        case models.PointIdsList():
            return _selected(points.points)
    return edge.Filter(must=[edge.HasIdCondition(set(points))])


def _id(point_id: Any) -> str | int:
    return point_id if isinstance(point_id, int) else str(point_id)


def _record(record: edge.Record) -> models.Record:
    vector = types.from_vectors(record.vector)
    return models.Record(id=_id(record.id), payload=record.payload, vector=vector)


def _scored(point: edge.ScoredPoint) -> models.ScoredPoint:
    vector = types.from_vectors(point.vector)
    return models.ScoredPoint(
        id=_id(point.id), version=point.version, score=point.score, payload=point.payload, vector=vector
    )
