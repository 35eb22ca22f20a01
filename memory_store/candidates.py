"""The messages worth ranking for a question, fetched in two round trips: matches, then what stands around them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Any

from qdrant_client import models

from threadkeep.memory_store import filters
from threadkeep.memory_store.collection import KEYWORDS
from threadkeep.memory_store.keywords import query_vector
from threadkeep.memory_store.passages import Span
from threadkeep.memory_store.payloads import Payload, point_id
from threadkeep.memory_store.question import Question
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.shelf import Shelf

DEPTH = {"user": 50, "assistant": 20}
"""How many points each index gives. The roles are searched apart, or long answers would crowd out the user's words."""
PERIOD_DEPTH = 25
SEEDS = 15
"""How many of the best matches bring their neighbours."""
NEIGHBOURS = (-1, 1, 2)

Place = tuple[str, int]
"""A thread and a position in it."""


@dataclass
class Hit:
    """A message and its best scores, from any of its passages or from a fact that it stated."""

    payload: Payload | None = None
    cosine: float = -1.0
    bm25: float = 0.0
    spans: dict[Span, float] = field(default_factory=dict)
    """The passages that matched, and how well."""

    @property
    def metadata(self) -> dict[str, Any]:
        return self.payload["metadata"] if self.payload else {}

    @property
    def passage(self) -> str:
        """The passage that matched best."""
        text = self.payload["page_content"] if self.payload else ""
        return text[slice(*max(self.spans, key=self.spans.__getitem__))] if self.spans else text


def gather(shelf: Shelf, question: Question, vector: list[float], top_k: int, hidden: Collection[str]) -> list[Hit]:
    """`hidden` holds the keys of messages to leave out."""
    requests = _first_requests(shelf.user_id, question, vector, top_k, hidden)
    hits: dict[str, Hit] = {}
    places: dict[str, Place] = {}
    strength: dict[str, float] = {}
    for request, points in zip(requests, shelf.collection.query(*requests), strict=True):
        for point, share in zip(points, _shares(points), strict=True):
            for key in _note(hits, point, share, by_keywords=request.using == KEYWORDS):
                strength[key] = strength.get(key, 0) + share
                if place := _place(point):
                    places[key] = place

    seeds = (places[key] for key in nlargest(SEEDS, places, key=strength.__getitem__))
    around = {(thread, position + step) for thread, position in seeds for step in NEIGHBOURS} - set(places.values())
    unread = [key for key, hit in hits.items() if hit.payload is None and key not in hidden]
    if around or unread:
        where = filters.messages_at(shelf.user_id, around, [point_id(shelf.user_id, Message, key) for key in unread])
        request = models.QueryRequest(query=vector, filter=where, limit=len(around) + len(unread), with_payload=True)
        for point in shelf.collection.query(request)[0]:
            _note(hits, point, 0.0, by_keywords=False)
    return [hit for key, hit in hits.items() if hit.payload and key not in hidden]


def keyword_request(question: Question, where: models.Filter, corpus: models.Filter, limit: int) -> models.QueryRequest:
    """A word is as rare as it is in `corpus`, so that one user's words do not shift another's ranking."""
    return models.QueryRequest(
        query=query_vector(question.keywords, question.codes),
        using=KEYWORDS,
        filter=where,
        params=models.SearchParams(idf=models.IdfCorpusParams(corpus=corpus)),
        limit=limit,
        with_payload=True,
    )


def _first_requests(
    user_id: str, question: Question, vector: list[float], top_k: int, hidden: Collection[str]
) -> list[models.QueryRequest]:
    hidden_points = [point_id(user_id, Message, key) for key in hidden]
    everything = filters.of_user(user_id)
    scopes = [
        (filters.of_user(user_id, role=role, except_points=hidden_points, except_parents=hidden), max(depth, top_k))
        for role, depth in DEPTH.items()
    ]
    if period := question.period:
        scopes.append((filters.of_user(user_id, between=(period.start, period.end)), PERIOD_DEPTH))
    requests = []
    for where, limit in scopes:
        requests.append(models.QueryRequest(query=vector, filter=where, limit=limit, with_payload=True))
        if question.keywords:
            requests.append(keyword_request(question, where, everything, limit))
    return requests


def _shares(points: Sequence[models.ScoredPoint]) -> list[float]:
    """Scores from 1 for the best of a list to 0 for its last."""
    if not points:
        return []
    best, last = points[0].score, points[-1].score
    return [(point.score - last) / (best - last) if best > last else 1.0 for point in points]


def _note(hits: dict[str, Hit], point: models.ScoredPoint, share: float, *, by_keywords: bool) -> Iterable[str]:
    """Credit a point's score to the messages that it stands for, and return their keys."""
    metadata = (point.payload or {})["metadata"]
    record = metadata["record"]
    keys = metadata["sources"] if record == "fact" else [metadata["parent" if record == "passage" else "key"]]
    for key in keys:
        hit = hits.setdefault(key, Hit())
        if by_keywords:
            hit.bm25 = max(hit.bm25, point.score)
        else:
            hit.cosine = max(hit.cosine, point.score)
        if record == "message":
            hit.payload = point.payload
        if "span" in metadata:
            span = tuple(metadata["span"])
            hit.spans[span] = hit.spans.get(span, 0) + share
    return keys


def _place(point: models.ScoredPoint) -> Place | None:
    metadata = (point.payload or {})["metadata"]
    return (metadata["thread_id"], metadata["position"]) if "position" in metadata else None
