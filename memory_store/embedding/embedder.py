"""The embedder: loaded on first use, and asked once for each recent text."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from langchain_core.embeddings import Embeddings

from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.text.keywords import without_reading_aids

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CACHED_TEXTS = 512
PROBE = "Threadkeep remembers."

Embed = Callable[[list[str]], list[list[float]]]


class LocalEmbeddings(Embeddings):
    """A sentence-transformers model that is not loaded until a text needs it.

    langchain-huggingface fetches and runs it. Once the default model is on disk, `BertEncoder` runs that one instead.
    """

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self.model_name = model_name
        self._embed: Embed | None = None
        self._lock = threading.Lock()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with self._lock:
            self._embed = self._embed or _fast_path(self.model_name) or _stock(self.model_name)
        return self._embed(texts)

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def keep_no_words(tokenizer: "Tokenizer") -> None:
    """Turn off a tokenizer's cache, which would hold a user's words after they were erased. WordPiece has none."""
    if resize := getattr(tokenizer.model, "_resize_cache", None):
        resize(0)


def _stock(model_name: str) -> Embed:
    from langchain_huggingface import HuggingFaceEmbeddings

    model, lock = HuggingFaceEmbeddings(model_name=model_name), threading.Lock()
    tokenizer = getattr(getattr(model, "_client", None), "tokenizer", None)
    if backend := getattr(tokenizer, "backend_tokenizer", None):
        keep_no_words(backend)

    def embed(texts: list[str]) -> list[list[float]]:
        with lock:  # its tokenizer is reconfigured by each call
            return model.embed_documents(texts)

    return _fast_path(model_name) or embed


def _fast_path(model_name: str) -> Embed | None:
    if model_name != DEFAULT_MODEL:
        return None
    from huggingface_hub import try_to_load_from_cache

    from threadkeep.memory_store.embedding.bert import FILES, BertEncoder

    paths = [try_to_load_from_cache(model_name, name) for name in FILES]
    if not all(isinstance(path, str) for path in paths):
        return None
    encoder = BertEncoder(Path(str(paths[0])).parent)
    keep_no_words(encoder.tokenizer)
    return lambda texts: encoder.encode([text.replace("\n", " ") for text in texts]).tolist()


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
