"""Guessing the kind of a fact that came without one, so that an allergy added by hand still reaches every prompt."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.records import Kind

# A fact takes the kind of the nearest of these. With a multilingual embedder they serve every language.
EXAMPLES: dict[Kind, tuple[str, ...]] = {
    "safety": (
        "I have an allergy",
        "Is allergic to a food",
        "Has a severe allergic reaction to a drug",
        "Has a food intolerance and must not eat it",
        "Has a chronic medical condition",
        "Was diagnosed with a disease",
        "Takes prescription medication, 50 mg every day",
        "Has a heart condition and high blood pressure",
        "Has seizures",
        "Has a breathing disorder and uses an inhaler",
        "Needs insulin for blood sugar",
        "Is pregnant",
        "Has a disability and uses a wheelchair",
    ),
    "instruction": (
        "Always answer me this way",
        "Wants replies to be short",
        "Reply in my language",
        "Never use jargon in your responses",
        "Format your answers as a table",
        "Address me formally when you write to me",
    ),
    "other": (
        "Likes a kind of food",
        "Does not like a vegetable",
        "Loves fruit and nuts",
        "Drinks something every morning",
        "Cooks dinner and bakes",
        "Lives in a city",
        "Has a job at a company",
        "Works in a hospital as a doctor",
        "Studies a subject at university",
        "Speaks a foreign language",
        "Has a pet",
        "Has a brother and children",
        "Is married",
        "Is thirty years old",
        "My name is Sam",
        "Plays a sport and exercises",
        "Enjoys music, films and books",
        "Writes as a hobby",
        "Collects things",
        "Owns a car",
        "Has a phone number and an address",
        "Uses a computer and software",
        "Went on a trip",
        "Has a meeting next week",
        "Has a favourite colour",
        "Wakes up early and sleeps well",
        "Is afraid of an animal",
        "Grows plants in the garden",
    ),
}
MIN_SIMILARITY = 0.42

_KINDS = [kind for kind, examples in EXAMPLES.items() for _ in examples]
_VECTORS: WeakKeyDictionary[object, np.ndarray] = WeakKeyDictionary()


def guess_kinds(texts: Sequence[str], embedder: Embedder) -> list[Kind]:
    if not texts:
        return []
    if embedder not in _VECTORS:
        _VECTORS[embedder] = _unit_vectors([text for examples in EXAMPLES.values() for text in examples], embedder)
    similarities = _unit_vectors(texts, embedder) @ _VECTORS[embedder].T
    return [_KINDS[row.argmax()] if row.max() >= MIN_SIMILARITY else "other" for row in similarities]


def _unit_vectors(texts: Sequence[str], embedder: Embedder) -> np.ndarray:
    vectors = np.array(embedder.embed_documents(list(texts)))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
