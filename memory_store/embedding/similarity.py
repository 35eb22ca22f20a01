"""How alike in meaning texts are."""

from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings


def similarities(embeddings: Embeddings, text: str, others: Sequence[str]) -> list[float]:
    """The cosine between the text and each of the others."""
    vectors = np.array(embeddings.embed_documents([text, *others]))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    return [float(cosine) for cosine in vectors[1:] @ vectors[0]]
