"""Telling embedders apart, since vectors from two models cannot be compared."""

from dataclasses import dataclass

import numpy as np

from threadkeep.memory_store.embedding.embedder import PROBE, Embedder
from threadkeep.memory_store.embedding.local import DEFAULT_MODEL

_FINGERPRINT_SIZE = 12
_SAME_MODEL = 0.98  # hosted models and other backends wobble in the last digits


@dataclass(frozen=True)
class EmbedderIdentity:
    name: str
    size: int
    fingerprint: list[float]
    """The first numbers of the vector of a fixed probe text.

    Models are not compared by name, because a wrapper hides the name and a fine-tuned model may keep it.
    """

    def __str__(self) -> str:
        return f"{self.name} ({self.size}-d)"

    def matches(self, other: "EmbedderIdentity") -> bool:
        if self.size != other.size:
            return False
        a, b = np.array(self.fingerprint), np.array(other.fingerprint)
        return bool(a @ b >= _SAME_MODEL * np.linalg.norm(a) * np.linalg.norm(b))


# Written down so that opening a store need not load the model. A test keeps it true.
DEFAULT_IDENTITY = EmbedderIdentity(
    DEFAULT_MODEL,
    384,
    [-0.345, 0.131, -0.019, -0.044, -0.447, -0.026, 0.307, 0.369, -0.123, -0.193, 0.064, 0.166],
)


def identify(embedder: Embedder) -> EmbedderIdentity:
    names = (getattr(embedder.inner, attribute, None) for attribute in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str)), type(embedder.inner).__name__)
    return DEFAULT_IDENTITY if name == DEFAULT_MODEL else measure(name, embedder)


def measure(name: str, embedder: Embedder) -> EmbedderIdentity:
    vector = embedder.embed_documents([PROBE])[0]
    return EmbedderIdentity(name, len(vector), [round(float(x), 5) for x in vector[:_FINGERPRINT_SIZE]])
