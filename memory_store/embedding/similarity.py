"""How alike in meaning two statements are, as closeness: on one scale for every embedder."""

import math
from collections.abc import Sequence
from itertools import pairwise

import regex

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.kind_examples import EXAMPLES

STANDS_OUT = 2.0
"""In standard deviations."""

_LETTER, _LATIN = regex.compile(r"\p{L}"), regex.compile(r"\p{Latin}")


def similarities(embedder: Embedder, text: str, others: Sequence[str]) -> list[float]:
    """The closeness of the text to each of the others."""
    if embedder.calibration.understands == "English" and not can_read(embedder, text):
        # To such a model, any two texts in a script that it cannot read are alike.
        return [_shared_spelling(text, other) for other in others]
    vectors = embedder.unit_vectors([text, *others])
    return embedder.closeness(vectors[1:] @ vectors[0], between_statements=True).tolist()


def closeness_to_nearest(embedder: Embedder, text: str, examples: tuple[str, ...]) -> float:
    """`examples` are sentences that stand in the source."""
    cosines = embedder.examples(examples) @ embedder.unit_vectors([text])[0]
    return embedder.closeness(float(cosines.max()), between_statements=True)


def stand_out(embedder: Embedder, topic: str, facts: Sequence[str]) -> list[bool]:
    """Whether each fact is far nearer to the topic than facts in general are.

    To some embedders a few words such as "my shoe size" are fairly close to any short fact, so closeness is not enough.
    """
    if not facts or not can_read(embedder, topic):
        return [True] * len(facts)
    [asked] = embedder.unit_vectors([topic], as_queries=True)
    usual = embedder.examples(EXAMPLES["other"]) @ asked
    return (embedder.unit_vectors(facts) @ asked >= usual.mean() + STANDS_OUT * usual.std()).tolist()


def can_read(embedder: Embedder, text: str) -> bool:
    understands = embedder.calibration.understands
    if understands == "English":
        return 2 * len(_LATIN.findall(text)) >= len(_LETTER.findall(text))
    return understands == "many languages"


def _shared_spelling(text: str, other: str) -> float:
    """The cosine between their sets of adjacent letters."""
    ours, theirs = set(pairwise(text.casefold())), set(pairwise(other.casefold()))
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs)) if ours and theirs else 0.0
