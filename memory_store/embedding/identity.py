"""Telling embedders apart, since vectors from two models cannot be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from langchain_core.embeddings import Embeddings

PROBE = "Threadkeep remembers."

_FINGERPRINT_SIZE = 12
_SAME_MODEL = 0.98  # hosted models and other backends wobble in the last digits


@dataclass(frozen=True)
class EmbedderIdentity:
    name: str
    size: int
    fingerprint: list[float]
    """The first numbers of the vector of `PROBE`, with no prompt before it.

    Models are not compared by name, because a wrapper hides the name and a fine-tuned model may keep it.
    """

    @classmethod
    def from_probe(cls, name: str, vector: Sequence[float]) -> Self:
        return cls(name, len(vector), [round(float(x), 5) for x in vector[:_FINGERPRINT_SIZE]])

    def __str__(self) -> str:
        return f"{self.name} ({self.size}-d)"

    def matches(self, other: "EmbedderIdentity") -> bool:
        if self.size != other.size:
            return False
        a, b = np.array(self.fingerprint), np.array(other.fingerprint)
        return bool(a @ b >= _SAME_MODEL * np.linalg.norm(a) * np.linalg.norm(b))


def name_of(embeddings: Embeddings) -> str:
    names = (getattr(embeddings, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), type(embeddings).__name__)
