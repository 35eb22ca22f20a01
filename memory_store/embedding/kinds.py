"""Guessing the kind of a fact that came without one, so that an allergy added by hand still reaches every prompt."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.kind_examples import EXAMPLES
from threadkeep.memory_store.embedding.similarity import can_read
from threadkeep.memory_store.records import Kind

ALLERGY = re.compile(
    r"\bal+[eé]r[gj]|allergie|ал+ерг|αλλεργ|אלרג|حساسية من|एलर्जी"
    r"|过敏|過敏|アレルギ|알레르기|알러지|dị ứng",
    re.IGNORECASE,
)
"""An allergy is too important to be left to an embedder, which may not know the language."""
RIDGE = 0.3
"""How much the fit is smoothed, as a share of the examples' variance."""
MIN_CLOSENESS = 0.3
"""A fact that is not this close to any example of a kind is not of that kind."""

_KINDS = list(EXAMPLES)
_TEXTS = tuple(text for examples in EXAMPLES.values() for text in examples)
_IS_OF_KIND = np.array([[kind == column for column in _KINDS] for kind in _KINDS for _ in EXAMPLES[kind]])
"""A row for each example, and a column for each kind."""


class _Classifier:
    """A ridge regression from the examples' vectors to their kinds.

    It learns which directions matter. The nearest example, with many embedders, is merely the one worded most alike.
    """

    def __init__(self, examples: np.ndarray) -> None:
        self._centre, self._shares = examples.mean(axis=0), _IS_OF_KIND.mean(axis=0)
        centred = examples - self._centre
        products = centred @ centred.T
        smoothing = RIDGE * products.diagonal().mean() * np.eye(len(products))
        self._weights = centred.T @ np.linalg.solve(products + smoothing, _IS_OF_KIND - self._shares)

    def likeliest(self, vector: np.ndarray) -> int:
        return int(((vector - self._centre) @ self._weights + self._shares).argmax())


_CLASSIFIERS: WeakKeyDictionary[Embedder, _Classifier] = WeakKeyDictionary()


def guess_kinds(texts: Sequence[str], embedder: Embedder) -> list[Kind]:
    readable = [text for text in texts if can_read(embedder, text)]
    by_meaning = dict(zip(readable, _by_meaning(readable, embedder), strict=True)) if readable else {}
    return ["safety" if ALLERGY.search(text) else by_meaning.get(text, "other") for text in texts]


def _by_meaning(texts: Sequence[str], embedder: Embedder) -> list[Kind]:
    examples = embedder.examples(_TEXTS)
    if embedder not in _CLASSIFIERS:
        _CLASSIFIERS[embedder] = _Classifier(examples)
    kinds: list[Kind] = []
    for vector in embedder.unit_vectors(texts):
        column = _CLASSIFIERS[embedder].likeliest(vector)
        nearest = float((examples[_IS_OF_KIND[:, column]] @ vector).max())
        is_close = embedder.closeness(nearest, between_statements=True) >= MIN_CLOSENESS
        kinds.append(_KINDS[column] if is_close else "other")
    return kinds
