"""Searching indexed documents by meaning and by keyword, as a LangChain retriever."""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from qdrant_client import models

from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.qdrant.collection import KEYWORDS
from threadkeep.memory_store.qdrant.filters import of_documents
from threadkeep.memory_store.qdrant.owners import space_named_by
from threadkeep.memory_store.qdrant.payloads import Payload
from threadkeep.memory_store.search.question import read_question
from threadkeep.memory_store.text.keywords import query_vector

CANDIDATES = 40
MIN_SIMILARITY = 0.25
"""Below this closeness, a chunk is found only if it shares a word with the question."""


class DocumentRetriever(BaseRetriever):
    collection: Any
    owners: list[str]
    top_k: int

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        question = read_question(clean(query).replace("_", " "))
        if not question.has_subject:
            return []
        embedder = self.collection.embedder
        dense, words = embedder.embed_query(question.texts[0]), query_vector(question.topic, question.codes)
        least_cosine = embedder.cosine_at(MIN_SIMILARITY)
        limit, where = max(CANDIDATES, self.top_k), of_documents(self.owners)
        among_them = models.SearchParams(idf=models.IdfCorpusParams(corpus=where))
        rankings = self.collection.query(
            models.QueryRequest(
                query=dense, filter=where, limit=limit, score_threshold=least_cosine, with_payload=True
            ),
            models.QueryRequest(
                query=words, using=KEYWORDS, filter=where, params=among_them, limit=limit, with_payload=True
            ),
        )
        # Each ranking adds up to 1 to a chunk's score, scaled from its floor to its best hit.
        scores: dict[str, float] = {}
        for ranking, floor in zip(rankings, (embedder.cosine_at(MIN_SIMILARITY - 0.01), 0.0), strict=True):
            for point in ranking:
                scores[point.id] = scores.get(point.id, 0.0) + (point.score - floor) / (ranking[0].score - floor)
        payloads = {point.id: point.payload for ranking in rankings for point in ranking}
        return [
            _document(id, payloads[id]) for id in sorted(scores, key=scores.__getitem__, reverse=True)[: self.top_k]
        ]


def _document(point_id: str, payload: Payload) -> Document:
    stored = payload["metadata"]
    metadata = {name: stored[name] for name in ("source", "start_line", "end_line", "page") if name in stored}
    if owner := payload["metadata"].get("user_id"):
        metadata["space"] = space_named_by(owner)
    return Document(payload["page_content"], id=point_id, metadata=metadata)
