"""Qdrant Edge behind the part of `QdrantClient`'s interface that Threadkeep and `QdrantVectorStore` use."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import qdrant_edge as edge
from pydantic_core import to_jsonable_python
from qdrant_client import models
from qdrant_client.http.models import QueryResponse

from threadkeep.memory_store.qdrant import edge_types as types
from threadkeep.memory_store.qdrant.edge_store import EdgeStore

_DELETES_PER_STEP = 256
_DONE = models.UpdateResult(operation_id=0, status=models.UpdateStatus.COMPLETED)


class EdgeClient(EdgeStore):
    """An argument that Edge cannot honour is refused, never ignored."""

    def collection_exists(self, collection_name: str) -> bool:
        self.refuse_if_forked()
        return collection_name in self._folder.catalogue

    def create_collection(
        self,
        collection_name: str,
        vectors_config: Any,
        sparse_vectors_config: Any = None,
        metadata: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        types.refuse_unknown(options)
        vectors = vectors_config if isinstance(vectors_config, dict) else {"": vectors_config}
        params = models.CollectionParams(vectors=vectors, sparse_vectors=sparse_vectors_config)
        with self._locked():
            if not self.collection_exists(collection_name):
                self._folder.create(collection_name, params, metadata)

    def get_collection(self, collection_name: str) -> SimpleNamespace:
        with self._using(collection_name) as shard:
            metadata, info = self._folder.catalogue[collection_name]["metadata"], shard.engine.info()
            config = SimpleNamespace(params=self._folder.params[collection_name], metadata=metadata)
            indexes = self._folder.catalogue[collection_name]["indexes"]
            return SimpleNamespace(config=config, payload_schema=indexes, points_count=info.points_count)

    def update_collection(self, collection_name: str, metadata: dict[str, Any]) -> None:
        with self._using(collection_name):
            known = self._folder.catalogue[collection_name]["metadata"] or {}
            self._folder.amend(collection_name, metadata=known | metadata)

    def delete_collection(self, collection_name: str) -> None:
        with self._between_scrubs():
            if self.collection_exists(collection_name):
                self._folder.drop(collection_name)

    def create_payload_index(self, collection_name: str, field_name: str, field_schema: Any, **options: Any) -> None:
        types.refuse_unknown(options)
        schema = to_jsonable_python(field_schema, exclude_none=True)
        with self._between_scrubs(), self._using(collection_name) as shard:
            self._folder.disk.require_room()
            shard.create_index(field_name, schema)
            known = self._folder.catalogue[collection_name]["indexes"]
            self._folder.amend(collection_name, indexes=known | {field_name: schema})

    def upsert(self, collection_name: str, points: Sequence[models.PointStruct], **options: Any) -> models.UpdateResult:
        types.refuse_unknown(options)
        if isinstance(points, models.Batch):
            raise types.UnsupportedError("a Batch of points")
        with self._using(collection_name):
            params = self._folder.params[collection_name]
        operation = edge.UpdateOperation.upsert_points([types.to_point(point, params) for point in points])
        assert isinstance(params.vectors, dict)
        dimensions = sum(dense.size for dense in params.vectors.values())
        self._write(collection_name, operation, _size_on_disk([point.payload for point in points], dimensions))
        return _DONE

    def set_payload(
        self, collection_name: str, payload: dict[str, Any], points: Any, key: str | None = None, **options: Any
    ) -> models.UpdateResult:
        types.refuse_unknown(options)
        types.check_depth(payload, key)
        operation = edge.UpdateOperation.set_payload_by_filter(types.to_selection(points), payload, key)
        self._write(collection_name, operation, _size_on_disk([payload]))
        return _DONE

    def delete(self, collection_name: str, points_selector: Any, **options: Any) -> models.UpdateResult:
        types.refuse_unknown(options)
        self._write(collection_name, edge.UpdateOperation.delete_points_by_filter(types.to_selection(points_selector)))
        return _DONE

    def delete_gradually(self, collection_name: str, where: models.Filter) -> None:
        """Delete any number of points without holding up other threads. A crash may leave some of them."""
        while True:
            with self._scrubber.step():
                page, more = self.scroll(collection_name, where, _DELETES_PER_STEP, with_payload=False)
                self.delete(collection_name, [point.id for point in page])
            if more is None:
                return

    def retrieve(
        self,
        collection_name: str,
        ids: Sequence[Any],
        with_payload: Any = True,
        with_vectors: Any = False,
        **options: Any,
    ) -> list[models.Record]:
        types.refuse_unknown(options)
        with self._using(collection_name) as shard:
            return [
                types.from_record(r)
                for r in shard.engine.retrieve(list(ids), types.to_selector(with_payload), with_vectors)
            ]

    def scroll(
        self,
        collection_name: str,
        scroll_filter: models.Filter | None = None,
        limit: int = 10,
        order_by: Any = None,
        offset: Any = None,
        with_payload: Any = True,
        with_vectors: Any = False,
        **options: Any,
    ) -> tuple[list[models.Record], str | int | None]:
        types.refuse_unknown(options)
        where, order = types.to_filter(scroll_filter or models.Filter()), order_by and types.to_order(order_by)
        request = edge.ScrollRequest(offset, limit, where, types.to_selector(with_payload), with_vectors, order)
        with self._using(collection_name) as shard:
            records, offset = shard.engine.scroll(request)
        return [types.from_record(record) for record in records], None if offset is None else types.from_id(offset)

    def count(
        self, collection_name: str, count_filter: models.Filter | None = None, **options: Any
    ) -> models.CountResult:
        types.refuse_unknown(options)
        request = edge.CountRequest(filter=types.to_filter(count_filter or models.Filter()))
        with self._using(collection_name) as shard:
            return models.CountResult(count=shard.engine.count(request))

    def facet(
        self, collection_name: str, key: str, facet_filter: models.Filter | None = None, limit: int = 10, **options: Any
    ) -> models.FacetResponse:
        types.refuse_unknown(options)
        request = edge.FacetRequest(key, limit, exact=True, filter=types.to_filter(facet_filter or models.Filter()))
        with self._using(collection_name) as shard:
            hits = shard.engine.facet(request).hits
        return models.FacetResponse(
            hits=[models.FacetValueHit(value=hit.value, count=hit.count) for hit in hits if hit.count]
        )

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
        types.refuse_unknown({name: value for name, value in options.items() if name not in known})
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
        self, collection_name: str, requests: Sequence[models.QueryRequest], **options: Any
    ) -> list[QueryResponse]:
        types.refuse_unknown(options)
        with self._using(collection_name) as shard:
            batches = [shard.engine.query(types.to_request(request)) for request in requests]
        return [
            QueryResponse.model_construct(points=[types.from_scored(point) for point in batch]) for batch in batches
        ]


def _size_on_disk(payloads: Sequence[Any], dimensions: int = 0) -> int:
    """A generous guess. Each point goes to the log and to the pages, and to two shards during a scrub."""
    return 4 * sum(len(str(payload).encode(errors="replace")) + 5 * dimensions + 1024 for payload in payloads)
