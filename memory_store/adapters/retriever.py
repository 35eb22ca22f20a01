"""The memory of a user or a space as a LangChain retriever."""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from threadkeep.memory_store.qdrant.payloads import NAMES, to_json


class MemoryRetriever(BaseRetriever):
    memory: Any
    top_k: int
    include_messages: bool

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        found = self.memory.query(query, self.top_k)
        if self.include_messages:
            found += self.memory.search_messages(query, self.top_k)
        return [
            Document(
                id=record.id,
                page_content=record.text,
                metadata={key: value for key, value in to_json(record).items() if key != "text"}
                | {"record": NAMES[type(record)], "score": record.score, "space": record.space},
            )
            for record in found
        ]
