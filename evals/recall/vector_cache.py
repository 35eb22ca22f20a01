"""Embeddings remembered in SQLite, so that every system in a run, and every later run, embeds a text once."""

import sqlite3
import threading
from hashlib import sha256
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from threadkeep.memory_store.embedding.embedder import LocalEmbeddings
from threadkeep.memory_store.errors import InvalidInputError


class CachedEmbeddings(Embeddings):
    """With no file, the cache lasts as long as the object."""

    def __init__(self, inner: LocalEmbeddings, file: Path | None = None) -> None:
        self.model_name, self._inner, self._lock = inner.model_name, inner, threading.Lock()
        try:
            self._db = sqlite3.connect(file or ":memory:", check_same_thread=False)
            self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        except sqlite3.Error as error:
            raise InvalidInputError(f"{file} cannot be used as a cache of vectors: {error}.") from error

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        keys = {text: sha256(f"{self.model_name}\n{text.strip()}".encode(errors="replace")).digest() for text in texts}
        with self._lock, self._db:
            select = "SELECT vector FROM vectors WHERE key = ?"
            known = {text: row[0] for text, key in keys.items() if (row := self._db.execute(select, [key]).fetchone())}
            if missing := [text for text in keys if text not in known]:
                for text, vector in zip(missing, self._inner.embed_documents(missing), strict=True):
                    known[text] = np.array(vector, np.float32).tobytes()
                    self._db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", [keys[text], known[text]])
        return [np.frombuffer(known[text], np.float32).tolist() for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]
