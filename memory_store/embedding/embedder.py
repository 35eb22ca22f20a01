"""The embedder: loaded on first use, and asked once for each recent text."""

import math
import threading
from collections import OrderedDict
from functools import cached_property

from langchain_core.embeddings import Embeddings

from threadkeep.memory_store.embedding.local import DEFAULT_MODEL, LocalEmbeddings
from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.text.keywords import without_reading_aids

__all__ = ["DEFAULT_MODEL", "PROBE", "Embedder", "LocalEmbeddings"]

CACHED_TEXTS = 512
PROBE = "Threadkeep remembers."


class Embedder(Embeddings):
    """Any LangChain embeddings, with a cache of recent texts and a check that the vectors are finite."""

    def __init__(self, embeddings: Embeddings) -> None:
        self.inner = embeddings
        self._cache: OrderedDict[tuple[bool, str], list[float]] = OrderedDict()
        self._lock = threading.Lock()
        self._clearings = 0

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # Embedders have seen little text with vowel points, and take such a word for another.
        return self._embed([without_reading_aids(text) or text for text in texts], as_query=False)

    def embed_query(self, text: str) -> list[float]:
        return self._embed([text], as_query=not self._is_symmetric)[0]

    def clear_cache(self) -> None:
        with self._lock:
            self._cache.clear()
            self._clearings += 1

    @cached_property
    def _is_symmetric(self) -> bool:
        """Whether a stored message's vector can serve as its query. Some models put a prefix on queries."""
        if isinstance(self.inner, LocalEmbeddings):
            return True
        [query], [document] = self._embed([PROBE], as_query=True), self._embed([PROBE], as_query=False)
        return math.dist(query, document) <= 0.01 * math.hypot(*document)

    def _embed(self, texts: list[str], *, as_query: bool) -> list[list[float]]:
        with self._lock:
            clearings = self._clearings
            known = {text: self._cache[as_query, text] for text in texts if (as_query, text) in self._cache}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            try:
                vectors = map(self.inner.embed_query, missing) if as_query else self.inner.embed_documents(missing)
                known |= zip(missing, vectors, strict=True)
            except Exception as error:
                raise StoreError(f"The embedder failed: {error}") from error
            if not all(math.isfinite(sum(known[text])) for text in missing):
                raise StoreError("The embedder returned NaN or infinity.")
            with self._lock:
                if clearings == self._clearings:  # otherwise these may be the words of a user who was erased meanwhile
                    self._cache.update({(as_query, text): known[text] for text in missing})
                while len(self._cache) > CACHED_TEXTS:
                    self._cache.popitem(last=False)
        return [known[text] for text in texts]
