"""Finding a user's facts and messages."""

from datetime import datetime

from qdrant_client import models

from threadkeep.memory_store.filters import of_user
from threadkeep.memory_store.payloads import R, from_payload
from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.shelf import Shelf


def search_facts(shelf: Shelf, text: str, top_k: int, include_replaced: bool) -> list[Fact]:
    status = ["current", "replaced"] if include_replaced else ["current"]
    return _nearest(shelf, Fact, text, top_k, of_user(shelf.user_id, record="fact", status=status))


def search_messages(shelf: Shelf, text: str, top_k: int, now: datetime) -> list[Message]:
    return _nearest(shelf, Message, text, top_k, of_user(shelf.user_id, record="message"))


def _nearest(shelf: Shelf, kind: type[R], text: str, top_k: int, where: models.Filter) -> list[R]:
    vector = shelf.collection.embedder.embed_query(text)
    [points] = shelf.collection.query(models.QueryRequest(query=vector, filter=where, limit=top_k, with_payload=True))
    return [from_payload(kind, point.payload or {}, score=point.score) for point in points]
