"""One Qdrant collection, embedded or remote: created if missing, refused if it is not ours to read."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.identity import EmbedderIdentity, identify
from threadkeep.memory_store.errors import InvalidInputError, StoreError
from threadkeep.memory_store.qdrant.edge import EdgeClient

FORMAT = 1
DENSE, KEYWORDS = "", "keywords"
PAGE = 256
TIMEOUT_SECONDS = 10

Progress = Callable[[int, int], None]
"""Called with how many things are done, and how many there are."""

_LOCAL_MODE_LOCK = threading.RLock()  # qdrant-client's local mode loses writes under threads


@dataclass(frozen=True)
class Cluster:
    """How a server spreads a new collection. None leaves it to the server."""

    shards: int | None = None
    replicas: int | None = None


def connect(location: str | Path, api_key: str | None = None) -> QdrantClient:
    if not str(location).strip():
        raise InvalidInputError("The store must be a folder or a Qdrant URL, not an empty string.")
    if isinstance(location, str) and "://" in location:
        if urlsplit(location).scheme not in ("http", "https"):
            raise InvalidInputError("A Qdrant URL must begin with http:// or https://.")
        return QdrantClient(url=location, api_key=api_key, timeout=TIMEOUT_SECONDS, check_compatibility=False)
    return cast(QdrantClient, EdgeClient.open(Path(location)))


@contextmanager
def talking_to(client: QdrantClient) -> Iterator[QdrantClient]:
    """Use the client, with its failures put into plain words."""
    options = getattr(client, "init_options", {})
    is_local_mode = options.get("location") == ":memory:" or options.get("path")
    try:
        with _LOCAL_MODE_LOCK if is_local_mode else nullcontext():
            yield client
    except (ResponseHandlingException, UnexpectedResponse) as error:
        server = "Qdrant at " + urlsplit(options.get("url") or options.get("location") or "").netloc.split("@")[-1]
        if isinstance(error, ResponseHandlingException):
            raise StoreError(f"{server} cannot be reached ({error.source}); is it running?") from error
        if error.status_code in (401, 403):
            raise StoreError(f"{server} refused the API key; check QDRANT_API_KEY.") from error
        detail = " ".join(error.content[:300].decode(errors="replace").split())
        raise StoreError(f"{server} answered {error.status_code}: {detail}") from error


class Collection:
    def __init__(self, client: QdrantClient, name: str, embedder: Embedder) -> None:
        self.client, self.name, self.embedder = client, name, embedder
        self.embedded = client if isinstance(client, EdgeClient) else None

    def exists(self) -> bool:
        with talking_to(self.client) as client:
            return client.collection_exists(self.name)

    def label(self) -> dict[str, Any]:
        """What the collection says of itself: its format and its embedder."""
        with talking_to(self.client) as client:
            return client.get_collection(self.name).config.metadata or {}

    def prepare(self, indexes: Mapping[str, models.PayloadFieldSchema], cluster: Cluster) -> None:
        ours = identify(self.embedder)
        if not self.exists():
            self._create(ours, cluster)
        self.check_format()
        theirs = EmbedderIdentity(**self.label()["embedder"])
        if not ours.matches(theirs):
            raise StoreError(
                f"This store was built with {theirs} but opened with {ours}:"
                " go back to the first, or run `threadkeep reindex` to move to the second."
            )
        with talking_to(self.client) as client:
            for field in sorted(indexes.keys() - client.get_collection(self.name).payload_schema.keys()):
                client.create_payload_index(self.name, field, indexes[field])

    def check_format(self) -> None:
        found = self.label().get("threadkeep_format")
        if found is None:
            raise StoreError(f"The collection {self.name!r} was not made by Threadkeep, which will not write to it.")
        if found > FORMAT:
            raise StoreError(f"This store has format {found} and this Threadkeep reads up to {FORMAT}: upgrade it.")

    def upsert(self, points: Sequence[models.PointStruct]) -> None:
        if points:
            with talking_to(self.client) as client:
                client.upsert(self.name, points)

    def set_metadata(self, point_id: str, metadata: dict[str, Any]) -> None:
        with talking_to(self.client) as client:
            client.set_payload(self.name, metadata, [point_id], key="metadata")

    def delete(self, points: models.Filter | list[Any]) -> None:
        with talking_to(self.client) as client:
            client.delete(self.name, points)

    def retrieve(self, ids: Sequence[str], **options: Any) -> list[models.Record]:
        with talking_to(self.client) as client:
            return client.retrieve(self.name, ids, **options) if ids else []

    def count(self, where: models.Filter | None = None) -> int:
        with talking_to(self.client) as client:
            return client.count(self.name, where).count

    def query(self, *requests: models.QueryRequest) -> list[list[models.ScoredPoint]]:
        """Several searches in one round trip."""
        with talking_to(self.client) as client:
            return [response.points for response in client.query_batch_points(self.name, requests)]

    def scan(self, where: models.Filter | None = None, **options: Any) -> Iterator[models.Record]:
        """Every matching point, a page at a time."""
        offset = None
        while True:
            with talking_to(self.client) as client:
                page, offset = client.scroll(self.name, where, limit=PAGE, offset=offset, **options)
            yield from page
            if offset is None:
                return

    def _create(self, identity: EmbedderIdentity, cluster: Cluster) -> None:
        try:
            with talking_to(self.client) as client:
                client.create_collection(
                    self.name,
                    vectors_config={DENSE: models.VectorParams(size=identity.size, distance=models.Distance.COSINE)},
                    sparse_vectors_config={KEYWORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                    shard_number=cluster.shards,
                    replication_factor=cluster.replicas,
                    write_consistency_factor=cluster.replicas,  # a read from any replica then sees the last write
                    metadata={"threadkeep_format": FORMAT, "embedder": asdict(identity)},
                )
        except StoreError:
            if not self.exists():  # else another worker was quicker
                raise
