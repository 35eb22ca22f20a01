"""The store that holds every user's long-term memory."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from langchain_core.embeddings import Embeddings
from qdrant_client import QdrantClient

from threadkeep.memory_store import pending
from threadkeep.memory_store.checks import checked_id
from threadkeep.memory_store.documents.library import Documents
from threadkeep.memory_store.embedding.embedder import Embedder, LocalEmbeddings
from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.qdrant.collection import Cluster, Collection, Progress
from threadkeep.memory_store.qdrant.connection import check_version, connect, is_server, server_name
from threadkeep.memory_store.qdrant.filters import INDEXES, of_anyone
from threadkeep.memory_store.qdrant.names import DEFAULT_COLLECTION, checked_collection_name, documents_of, staging_of
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.removal.erasing import ClearThreads, Eraser
from threadkeep.memory_store.upgrading import migrating, reindexing
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.memory_store.worker import Worker

if TYPE_CHECKING:
    from langchain_qdrant import QdrantVectorStore

MESSAGES_PER_VISIT = 8
"""How many of one user's messages the worker takes before it turns to the next user."""


class Memory:
    """Every user's long-term memory. Get one from `Memory.open`; it is safe to share between threads."""

    def __init__(self, collection: Collection, cluster: Cluster, *, owns_client: bool, mask_secrets: bool) -> None:
        self._collection, self._owns_client, self._mask = collection, owns_client, mask_secrets
        self._cluster = cluster
        self._eraser = Eraser(collection)
        self._learn: pending.Learn | None = None
        self._worker: Worker | None = None

    @classmethod
    def open(
        cls,
        location: str | Path | QdrantClient,
        *,
        embeddings: Embeddings | None = None,
        api_key: str | None = None,
        mask_secrets: bool = True,
        shards: int | None = None,
        replicas: int | None = None,
        collection: str = DEFAULT_COLLECTION,
        must_exist: bool = False,
    ) -> Self:
        """Open the store in a folder, at a Qdrant URL or behind a client of yours.

        A missing store is created, unless `must_exist`. One of an earlier format is upgraded.
        """
        cluster = Cluster(shards, replicas)
        memory = cls._connect(
            location, embeddings, api_key, cluster, collection, mask_secrets=mask_secrets, must_exist=must_exist
        )
        try:
            check_version(memory._collection.client)
            if must_exist:
                memory._check_exists(location)
            memory._prepare()
        except BaseException:
            memory.close()
            raise
        return memory

    @classmethod
    def reindex(
        cls,
        location: str | Path | QdrantClient,
        *,
        embeddings: Embeddings | None = None,
        api_key: str | None = None,
        shards: int | None = None,
        replicas: int | None = None,
        progress: Progress | None = None,
        collection: str = DEFAULT_COLLECTION,
    ) -> None:
        """Embed a whole store again with `embeddings`. Nothing else may be using it. A crash loses nothing."""
        cluster = Cluster(shards, replicas)
        with cls._connect(location, embeddings, api_key, cluster, collection) as memory:
            reindexing.reindex(memory._collection, cluster, progress)
            if not (documents := documents_of(memory._collection)).is_someone_elses():
                reindexing.reindex(documents, cluster, progress)

    @property
    def vector_store(self) -> "QdrantVectorStore":
        """The collection as a LangChain vector store. It spans all users: filter on `metadata.user_id`."""
        from langchain_qdrant import QdrantVectorStore

        client, embedder = self._collection.client, self._collection.embedder
        return QdrantVectorStore(client, self._collection.name, embedder, validate_collection_config=False)

    @property
    def documents(self) -> Documents:
        """Public documents, to index and to retrieve from. They have their own collection."""
        return Documents(documents_of(self._collection), self._cluster, mask=self._mask)

    def user(self, user_id: str) -> LongTermMemory:
        return LongTermMemory(self._records(checked_id(user_id, "user id")), self._eraser, self._wake)

    def users(self) -> list[str]:
        """The id of everyone who has a fact or a message."""
        return self._users(record=["fact", "message"])

    def backlog(self) -> dict[str, list[Message]]:
        """By user, the messages whose `extraction` is pending or has failed."""
        return {user_id: pending.backlog(self._records(user_id)) for user_id in self._users_with_backlog()}

    def flush(self, *, retry_failed: bool = False) -> list[Message]:
        """Try all pending extraction now, and return the messages left undone: all, if no graph is attached."""
        if self._learn:
            for records in map(self._records, self._users_with_backlog()):
                if retry_failed:
                    pending.revive_failed(records)
                for message in records.all(Message, status="pending"):
                    pending.attempt(records, message, self._learn)
        return [message for messages in self.backlog().values() for message in messages]

    def close(self) -> None:
        """Pending extraction is not waited for: it stays in the store. Call `flush` first to finish it."""
        if self._worker:
            worker, self._worker = self._worker, None
            worker.stop()
        if self._owns_client:
            self._owns_client = False
            self._collection.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @classmethod
    def _connect(
        cls,
        location: str | Path | QdrantClient,
        embeddings: Embeddings | None,
        api_key: str | None,
        cluster: Cluster,
        name: str,
        *,
        mask_secrets: bool = False,
        must_exist: bool = False,
    ) -> Self:
        name = checked_collection_name(name)
        client = connect(location, api_key, must_exist=must_exist) if isinstance(location, str | Path) else location
        embedder = Embedder(LocalEmbeddings() if embeddings is None else embeddings)
        return cls(
            Collection(client, name, embedder),
            cluster,
            owns_client=client is not location,
            mask_secrets=mask_secrets,
        )

    def _prepare(self) -> None:
        """Finish whatever a crash cut short, and bring both collections to the current format."""
        reindexing.finish_reindex(self._collection, self._cluster)
        migrating.prepare(self._collection, INDEXES, self._cluster)
        documents = documents_of(self._collection)
        reindexing.finish_reindex(documents, self._cluster)
        if documents.is_ours():
            migrating.migrate(documents)
        self._eraser.resume()

    def _check_exists(self, location: object) -> None:
        collection, client = self._collection, self._collection.client
        if not collection.exists() and not staging_of(collection).is_ours():
            place = server_name(client) if is_server(client) else location
            raise StoreError(f"There is no store in {place}: it has no collection {collection.name!r}.")

    def _extract_with(self, learn: pending.Learn, *, background: bool) -> None:
        self._learn = learn
        if background and not self._worker:
            self._worker = Worker(self._serve, lambda: self._users(record="message", status="pending"))

    def _clear_threads_with(self, place: object, clear_threads: ClearThreads) -> None:
        self._eraser.attach(place, clear_threads)

    def _wake(self, user_id: str) -> None:
        if self._worker:
            self._worker.wake(user_id)

    def _serve(self, user_id: str) -> float | None:
        assert self._learn
        records = self._records(user_id)
        for message in pending.due(records, MESSAGES_PER_VISIT):
            if self._worker:  # not closing
                pending.attempt(records, message, self._learn)
        return pending.seconds_until_due(records)

    def _records(self, user_id: str) -> UserRecords:
        return UserRecords(self._collection, user_id, mask=self._mask)

    def _own_notes(self) -> UserRecords:
        """For what Threadkeep must remember of no user. No user can have the empty id."""
        return self._records("")

    def _users_with_backlog(self) -> list[str]:
        return self._users(record="message", status=["pending", "failed"])

    def _users(self, **where: str | list[str]) -> list[str]:
        points = self._collection.scan(of_anyone(**where), with_payload=["metadata.user_id"])
        return sorted({point.payload["metadata"]["user_id"] for point in points if point.payload})
