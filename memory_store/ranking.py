"""Ranking candidate messages: a weighted sum of named signals. `python -m threadkeep.evals.fit` gives the weights."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory_store import cues
from threadkeep.memory_store.candidates import Hit
from threadkeep.memory_store.keywords import words
from threadkeep.memory_store.question import Question

Column = NDArray[np.float64]

WEIGHTS = {
    "meaning": 1.5,
    "keywords": 2.0,
    "answer": 1.0,
    "thread": 1.3,
    "words nearby": 2.0,
    "speaker": 2.4,
    "assistant": -1.5,
    "period": 3.5,
}
READ_CHARS = 1000
MIN_COSINE_SPREAD = 0.2
DAYS_TO_TELL = 7.0


class Pool:
    """The candidates as columns, a row for each."""

    def __init__(self, question: Question, hits: Sequence[Hit]) -> None:
        self.question, self.hits = question, hits
        self.texts = [hit.passage[:READ_CHARS] for hit in hits]
        self.plain = [cues.plain(text) for text in self.texts]
        self.cosine = np.array([hit.cosine for hit in hits])
        self.bm25 = np.array([hit.bm25 for hit in hits])
        self.assistant = self.column(hit.metadata["role"] == "assistant" for hit in hits)
        self.position = np.array([hit.metadata["position"] for hit in hits])
        self.thread = np.unique([hit.metadata["thread_id"] for hit in hits], return_inverse=True)[1]
        self._rows = {
            place: row for row, place in enumerate(zip(self.thread.tolist(), self.position.tolist(), strict=True))
        }
        self._neighbours: dict[int, NDArray[np.intp]] = {}

    @staticmethod
    def column(values: Iterable[float]) -> Column:
        return np.fromiter(values, float)

    def neighbours(self, step: int) -> NDArray[np.intp]:
        """The row of the message `step` places later in the same thread, or -1."""
        if step not in self._neighbours:
            rows = [self._rows.get((thread, position + step), -1) for thread, position in self._rows]
            self._neighbours[step] = np.array(rows)
        return self._neighbours[step]

    def beside(self, values: Column, step: int) -> Column:
        rows = self.neighbours(step)
        return values[..., rows] * (rows >= 0)

    def best_in_thread(self, values: Column) -> Column:
        best = np.zeros(self.thread.max() + 1)
        np.maximum.at(best, self.thread, values)
        return best[self.thread]

    @cached_property
    def named(self) -> list[str]:
        """The speakers that the question names, in its order."""
        names = {hit.metadata.get("name") or "" for hit in self.hits}
        places = {name: self.question.plain.find(f" {words(name)[0]} ") for name in names if words(name)}
        return sorted((name for name, place in places.items() if place >= 0), key=places.__getitem__)

    @cached_property
    def matches(self) -> Column:
        """A row for each topic word: which candidates have it."""
        roots = self.question.roots(frozenset(word for name in self.named for word in words(name)))
        return np.array([[root in text for text in self.plain] for root in roots], float).reshape(-1, len(self.hits))

    def coverage(self, matches: Column) -> Column:
        """The share of the topic words that are there, the rarer among the candidates counting for more."""
        rarity = np.log1p(len(self.hits) / (self.matches.sum(axis=1) + 1))
        return rarity @ (matches > 0) / max(rarity.sum(), 1e-9)


def signals(pool: Pool) -> dict[str, Column]:
    floor = np.quantile(pool.cosine, 0.25)
    meaning = (pool.cosine - floor).clip(min=0) / max(pool.cosine.max() - floor, MIN_COSINE_SPREAD)
    keywords = pool.bm25 / max(pool.bm25.max(), 1e-9)
    asks = pool.column("?" in text for text in pool.texts)
    period = pool.question.period
    return {
        "meaning": meaning,
        "keywords": keywords,
        "answer": pool.beside((meaning + keywords) * asks, -1),
        "thread": pool.best_in_thread(meaning) + pool.best_in_thread(keywords),
        "words nearby": pool.coverage(sum(pool.beside(pool.matches, step) for step in range(-2, 3))),
        "speaker": pool.column(hit.metadata.get("name") in pool.named[:1] for hit in pool.hits),
        "assistant": pool.assistant,
        "period": pool.column(
            bool(period and period.start <= datetime.fromisoformat(hit.metadata["at"]) < period.end)
            for hit in pool.hits
        ),
    }


def rank(pool: Pool) -> dict[str, Column]:
    """What each signal adds to each candidate's score."""
    return {name: WEIGHTS[name] * values for name, values in signals(pool).items()}
