"""The embedder: loaded on first use, and asked once for each recent text."""

import math
import threading
from collections import OrderedDict

from langchain_core.embeddings import Embeddings

from threadkeep.memory_store.errors import StoreError

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CACHED_TEXTS = 512


class LocalEmbeddings(Embeddings):
    """A sentence-transformers model that is not loaded until a text needs it."""

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self.model_name = model_name
        self._model: Embeddings | None = None
        self._lock = threading.Lock()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with self._lock:
            if self._model is None:
                from langchain_huggingface import HuggingFaceEmbeddings

                self._model = HuggingFaceEmbeddings(model_name=self.model_name)
            return self._model.embed_documents(texts)

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class Embedder(Embeddings):
    """Any LangChain embeddings, with a cache in front and a check behind."""

    def __init__(self, embeddings: Embeddings) -> None:
        self.inner = embeddings
        self._cache: OrderedDict[str, list[float]] = OrderedDict()
        self._lock = threading.Lock()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with self._lock:
            known = {text: self._cache[text] for text in texts if text in self._cache}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            try:
                known |= zip(missing, self.inner.embed_documents(missing), strict=True)
            except Exception as error:
                raise StoreError(f"The embedder failed: {error}") from error
            if not all(math.isfinite(sum(known[text])) for text in missing):
                raise StoreError("The embedder returned NaN or infinity.")
            with self._lock:
                self._cache.update(known)
                while len(self._cache) > CACHED_TEXTS:
                    self._cache.popitem(last=False)
        return [known[text] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def clear_cache(self) -> None:
        with self._lock:
            self._cache.clear()
