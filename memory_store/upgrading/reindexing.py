"""Moving a collection to another embedder without a moment at which a crash could lose it.

Everything is embedded into a second collection, which is then marked ready. Only then is the first
one dropped and filled again. Opening a store finishes that second half.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, cast

from qdrant_client import models

from threadkeep.memory_store.documents.library import document_points
from threadkeep.memory_store.qdrant.collection import PAGE, Cluster, Collection, Progress, talking_to
from threadkeep.memory_store.qdrant.filters import INDEXES
from threadkeep.memory_store.qdrant.payloads import from_payload
from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.user_records import UserRecords


def reindex(collection: Collection, cluster: Cluster, progress: Progress | None) -> None:
    finish_reindex(collection, cluster)
    if not collection.exists():
        return
    collection.check_format()
    staging = _staging(collection)
    _drop(staging)
    staging.prepare(INDEXES, cluster)
    done, total = 0, collection.count()
    for page in _pages(collection.scan()):
        _embed_again(page, staging)
        done += len(page)
        if progress:
            progress(done, total)
    if staging.embedded:
        staging.embedded.flush()
    with talking_to(staging.client) as client:
        client.update_collection(staging.name, metadata={"ready": True})
    finish_reindex(collection, cluster)


def finish_reindex(collection: Collection, cluster: Cluster) -> None:
    staging = _staging(collection)
    if not staging.exists():
        return
    if staging.label().get("ready"):
        staging.prepare(INDEXES, cluster)  # refuses the wrong embedder before anything is dropped
        _drop(collection)
        collection.prepare(INDEXES, cluster)
        for page in _pages(staging.scan(with_vectors=True)):
            collection.upsert(
                [models.PointStruct(id=p.id, vector=cast(Any, p.vector or {}), payload=p.payload) for p in page]
            )
        if collection.embedded:
            collection.embedded.flush()
    # An unfinished copy goes too: nothing would ever erase a user from it.
    _drop(staging)


def _embed_again(page: list[models.Record], staging: Collection) -> None:
    records: dict[str, list[Fact | Message]] = defaultdict(list)
    documents = []
    for point in page:
        payload: Any = point.payload or {}
        metadata = payload.get("metadata") or {}
        if metadata.get("record") == "fact":
            records[metadata["user_id"]].append(from_payload(Fact, payload))
        elif metadata.get("record") == "message":
            records[metadata["user_id"]].append(from_payload(Message, payload))
        elif metadata.get("record") == "document":
            documents.append(payload)
        elif not (metadata.get("record") and metadata.get("parent")):  # a note, or a point added through `vector_store`
            text = payload.get("page_content")
            vector: Any = {"": staging.embedder.embed_documents([text])[0]} if text else {}
            staging.upsert([models.PointStruct(id=point.id, vector=vector, payload=payload)])
    staging.upsert(document_points(documents, staging.embedder))
    for user_id, theirs in records.items():
        UserRecords(staging, user_id).add(theirs)


def _staging(collection: Collection) -> Collection:
    return Collection(collection.client, f"{collection.name}_reindexing", collection.embedder)


def _drop(collection: Collection) -> None:
    if collection.exists():
        with talking_to(collection.client) as client:
            client.delete_collection(collection.name)


def _pages(points: Iterable[models.Record]) -> Iterator[list[models.Record]]:
    points = iter(points)
    while page := list(islice(points, PAGE)):
        yield page
