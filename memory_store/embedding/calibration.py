"""Putting every embedder's cosines on one scale, so that one threshold serves them all.

Unrelated sentences have a cosine of about 0.07 with one model, and of 0.74 with another. So a model is measured on a
fixed set of texts: its landmarks are the cosines that unrelated pairs typically have and rarely pass, those of
paraphrases, and so on. Its cosines are then mapped, landmark to landmark, onto those of
paraphrase-multilingual-MiniLM-L12-v2. The result is called closeness.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from threadkeep.memory_store.embedding.subjects import SUBJECTS, TRANSLATIONS

UnitVectors = Callable[[Sequence[str]], np.ndarray]

_UNRELATED, _PARAPHRASES, _ANSWERS = (0.05, 0.5, 0.9, 0.99), (0.1, 0.5, 0.9), (0.9,)
"""The quantiles of each kind of pair that serve as landmarks."""
_STATEMENTS_ASKED = 5
"""Few, because a hosted model takes one request for each query."""
_MOST_TRANSLATIONS = 0.7


@dataclass(frozen=True)
class Calibration:
    statements: Sequence[float]
    """The landmarks, rising, of the cosine between two stored texts."""
    questions: Sequence[float]
    """The same between a query and a stored text."""
    understands: Literal["many languages", "English", "nothing"]


REFERENCE = Calibration(
    statements=(-0.0704, 0.0748, 0.1936, 0.3092, 0.5874, 0.8699, 0.9343),
    questions=(-0.0639, 0.0687, 0.1784, 0.3082, 0.5607, 0.8875),
    understands="many languages",
)
MEANINGLESS = Calibration(REFERENCE.statements, REFERENCE.questions, understands="nothing")
"""For a model that cannot tell a paraphrase from chance, such as a fake in a test. Its cosines are left as they are."""


def calibrate(as_documents: UnitVectors, as_queries: UnitVectors) -> Calibration:
    statements, paraphrases, related, questions = zip(*SUBJECTS, strict=True)
    stated, reworded, varied = (as_documents(texts) for texts in (statements, paraphrases, related))
    same_subject = np.eye(len(SUBJECTS), dtype=bool)

    pairs = np.stack([stated @ reworded.T, stated @ varied.T, reworded @ varied.T])
    of_statements = _quantiles(pairs[:, ~same_subject], _UNRELATED) + _quantiles(pairs[0, same_subject], _PARAPHRASES)
    if not all(lower < higher for lower, higher in pairwise(of_statements)):
        return MEANINGLESS

    asked = as_queries(questions)
    pairs = np.stack([asked @ stated.T, asked @ reworded.T, asked @ varied.T])
    restated = np.diagonal(as_queries(statements[:_STATEMENTS_ASKED]) @ reworded.T)
    of_questions = _quantiles(pairs[:, ~same_subject], _UNRELATED) + _quantiles(pairs[:, same_subject], _ANSWERS)
    of_questions += _quantiles(restated, [0.5])

    nearest = (as_documents(list(TRANSLATIONS.values())) @ stated.T).argmax(axis=1)
    recognised = np.mean([statements[row] == original for row, original in zip(nearest, TRANSLATIONS, strict=True)])
    understands: Literal["many languages", "English"] = (
        "many languages" if recognised >= _MOST_TRANSLATIONS else "English"
    )
    return Calibration(of_statements, sorted(of_questions), understands)


def rescale(values: float | np.ndarray, landmarks: Sequence[float], onto: Sequence[float]) -> np.ndarray:
    return np.asarray(np.interp(values, [-1, *landmarks, 1], [-1, *onto, 1]))


def _quantiles(cosines: np.ndarray, levels: Sequence[float]) -> list[float]:
    return [round(float(cosine), 4) for cosine in np.quantile(cosines, levels)]
