"""Records as Qdrant points."""

from collections.abc import Sequence

from qdrant_client import models

from threadkeep.memory_store.collection import DENSE
from threadkeep.memory_store.embedder import Embedder
from threadkeep.memory_store.payloads import key_of, point_id, to_payload
from threadkeep.memory_store.records import Fact, Message


def index(user_id: str, records: Sequence[Fact | Message], embedder: Embedder) -> list[models.PointStruct]:
    """A point for each record. Any further point of a record has the record's key as `metadata.parent`."""
    vectors = embedder.embed_documents([record.text for record in records])
    return [
        models.PointStruct(
            id=point_id(user_id, type(record), key_of(record)),
            vector={DENSE: vector},
            payload=to_payload(user_id, record),
        )
        for record, vector in zip(records, vectors, strict=True)
    ]
