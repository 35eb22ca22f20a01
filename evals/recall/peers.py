"""Threadkeep and the systems that it is measured beside, behind one interface and on one embedder."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, Protocol
from uuid import uuid4

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import BaseMessage
from langchain_qdrant import QdrantVectorStore
from qdrant_client import QdrantClient, models

from threadkeep._installed import install_command
from threadkeep.evals.recall.datasets import Thread
from threadkeep.memory_store.embedding.embedder import PROBE
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.qdrant.filters import of_user

MEM0_TOP_K = 200
"""mem0 only lets keywords reorder its dense candidates, so it does best when asked for many."""


class System(Protocol):
    def add(self, user_id: str, thread: Thread) -> None: ...

    def search(self, user_id: str, text: str, top_k: int, now: datetime) -> list[str]:
        """The ids of messages, best first."""


class Threadkeep:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def add(self, user_id: str, thread: Thread) -> None:
        self.memory.user(user_id).add_messages(thread.messages, thread.id, at=thread.at)

    def search(self, user_id: str, text: str, top_k: int, now: datetime) -> list[str]:
        return [message.id for message in self.memory.user(user_id).search_messages(text, top_k, now=now)]


class Dense:
    """A plain `QdrantVectorStore` in qdrant-client's local mode, with a point for each message."""

    def __init__(self, embeddings: Embeddings) -> None:
        client, size = QdrantClient(":memory:"), len(embeddings.embed_query(PROBE))
        client.create_collection("dense", models.VectorParams(size=size, distance=models.Distance.COSINE))
        self._store = QdrantVectorStore(client, "dense", embeddings, validate_collection_config=False)

    def add(self, user_id: str, thread: Thread) -> None:
        metadata = [{"user_id": user_id, "id": message.id} for message in thread.messages]
        self._store.add_texts([_with_speaker(message) for message in thread.messages], metadata)

    def search(self, user_id: str, text: str, top_k: int, now: datetime) -> list[str]:
        return [found.metadata["id"] for found in self._store.similarity_search(text, top_k, filter=of_user(user_id))]


class Mem0:
    """mem0 on its default store, qdrant-client's local mode. Messages are kept as said, with no model call."""

    def __init__(self, embeddings: Embeddings) -> None:
        os.environ["MEM0_TELEMETRY"] = "False"  # both are read on import
        os.environ.setdefault("MEM0_DIR", str(Path(gettempdir(), "threadkeep-mem0")))
        import mem0

        store = {"path": ":memory:", "embedding_model_dims": len(embeddings.embed_query(PROBE))}
        with warnings.catch_warnings(action="ignore"):  # that local mode has no payload indexes
            self._memory = mem0.Memory.from_config(
                {
                    "vector_store": {"provider": "qdrant", "config": store},
                    "embedder": {"provider": "langchain", "config": {"model": embeddings}},
                    "llm": {"provider": "langchain", "config": {"model": FakeListChatModel(responses=[""])}},
                    "history_db_path": ":memory:",
                }
            )
        self._memory.vector_store._bm25_encoder = _offline_bm25()

    def add(self, user_id: str, thread: Thread) -> None:
        for message in thread.messages:
            said = {"role": "user" if message.type == "human" else "assistant", "content": _with_speaker(message)}
            self._memory.add([said], user_id=user_id, metadata={"message_id": message.id}, infer=False)

    def search(self, user_id: str, text: str, top_k: int, now: datetime) -> list[str]:
        found = self._memory.search(text, filters={"user_id": user_id}, top_k=MEM0_TOP_K, threshold=0)
        return [result["metadata"]["message_id"] for result in found["results"][:top_k]]


class Mem0InBulk(Mem0):
    """For timing searches. `add` takes minutes over 10,000 messages, so these go straight into mem0's store."""

    def add(self, user_id: str, thread: Thread) -> None:
        texts = [str(message.text) for message in thread.messages]
        self._memory.vector_store.insert(
            vectors=[self._memory.embedding_model.embed(text, "add") for text in texts],
            ids=[str(uuid4()) for _ in texts],
            payloads=[{"data": m.text, "user_id": user_id, "message_id": m.id} for m in thread.messages],
        )


Peers = dict[str, Callable[[Embeddings], System]]


def available_peers(*, in_bulk: bool = False) -> tuple[Peers, list[str]]:
    """The peers that can run here, and a sentence on anything that is missing."""
    if not all(map(find_spec, ("mem0", "fastembed", "spacy"))):
        return {"dense": Dense}, [f"mem0 was left out. To compare with it: {install_command('evals')}."]
    if not find_spec("en_core_web_sm"):
        return {"dense": Dense}, ["mem0 was left out: its keywords need `python -m spacy download en_core_web_sm`."]
    return {"dense": Dense, "mem0": Mem0InBulk if in_bulk else Mem0}, []


@contextmanager
def scratch_memory(embeddings: Embeddings) -> Iterator[Memory]:
    with TemporaryDirectory() as scratch, Memory.open(Path(scratch, "memory"), embeddings=embeddings) as memory:
        yield memory


def _with_speaker(message: BaseMessage) -> str:
    """The text with its speaker's name in front, since the peers have no field for it."""
    return f"{message.name}: {message.text}" if message.name else str(message.text)


def _offline_bm25() -> Any:
    """mem0's encoder downloads a list of stop words, and drops keywords if it cannot. This has spaCy's list."""
    from fastembed import SparseTextEmbedding
    from spacy.lang.en.stop_words import STOP_WORDS

    with TemporaryDirectory() as empty:
        return SparseTextEmbedding("Qdrant/bm25", cache_dir=empty, specific_model_path=empty, stopwords=set(STOP_WORDS))
