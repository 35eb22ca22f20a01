"""Ranking candidate messages: a weighted sum of named signals, most of them between 0 and 1."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import regex

from threadkeep.memory_store.search.hits import time_to_tell
from threadkeep.memory_store.search.pool import Column, Pool, column
from threadkeep.memory_store.text.languages import ANY_LANGUAGE, SearchClass, by_character

# From `python -m threadkeep.evals.recall.fit`, which also shows what each is worth.
# Fit again after changing any signal.
WEIGHTS = {
    "meaning": 2.1,
    "keywords": 1.7,
    "phrase": 1.4,
    "period": 2.9,
    "answers a match": 2.2,
    "meaning of reply": 1.8,
    "words in reply": 1.6,
    "words so far": 2.0,
    "words nearby": 2.4,
    "thread": 3.0,
    "opens thread": 1.1,
    "speaker": 3.1,
    "assistant": -1.7,
    "preference": 2.4,
    "instruction": 1.9,
    "says when": 1.2,
    "first person": 0.7,
    "names": 0.8,
    "only asks": -0.7,
}
MIN_COSINE_SPREAD = 0.3
"""Keeps small differences small when all candidates are alike."""
CLEAR_LEAD = 0.25
"""An assistant's message loses its penalty when its cosine is this far above that of every message of the user's."""
SOME_MATCH, STRONG_MATCH = 0.15, 0.75
TOLD_LATER = 0.7
"""What a message said just after a period counts for, where one said within it counts 1."""

_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+")


def rank(pool: Pool) -> dict[str, Column]:
    """What each signal adds to each candidate's score."""
    return {name: WEIGHTS[name] * values for name, values in signals(pool).items()}


def signals(pool: Pool) -> dict[str, Column]:
    meaning = (pool.cosine - pool.cosine.min()) / max(np.ptp(pool.cosine), MIN_COSINE_SPREAD)
    keywords = pool.bm25 / max(pool.bm25.max(), 1e-9)
    match = (meaning + keywords) / 2
    own = {"meaning": meaning, "keywords": keywords, "phrase": _phrases(pool), "period": _period(pool, match)}
    return own | _context(pool, meaning, match) | _speaker(pool) | _wording(pool, match)


def _phrases(pool: Pool) -> Column:
    topic, said = set(pool.question.topic), pool.question.plain.split()
    pairs = {f" {one} {two} " for one, two in pairwise(said) if one in topic or two in topic}
    return np.log1p(column(sum(pair in text for pair in pairs) for text in pool.plain))


def _context(pool: Pool, meaning: Column, match: Column) -> dict[str, Column]:
    voices = np.array([hit.metadata.get("speaker") or hit.metadata["role"] for hit in pool.hits])
    asks = column("?" in text or "？" in text for text in pool.texts)
    return {
        "answers a match": pool.beside(match * asks, -1) * (1 - pool.assistant),
        "meaning of reply": pool.beside(meaning, 1) * (voices[pool.neighbours(1)] != voices),
        "words in reply": pool.beside(pool.coverage(pool.matches) * pool.assistant, 1),
        "words so far": pool.coverage(pool.within(pool.matches, range(-2, 1))),
        "words nearby": pool.coverage(pool.within(pool.matches, range(-4, 5))),
        "thread": pool.best_in_thread(match),
        "opens thread": 1 / (1 + pool.position / 2),
    }


def _speaker(pool: Pool) -> dict[str, Column]:
    named, user = pool.question.speakers, 1 - pool.assistant
    # An assistant mostly restates what the user said, so its messages are penalised unless only they match.
    own_words = pool.coverage(pool.matches * (pool.matches @ user == 0)[:, None])
    lead = ((pool.cosine - (pool.cosine * user).max()) / CLEAR_LEAD).clip(0, 1)
    assistant = pool.assistant * (1 - np.maximum(own_words, lead))
    return {
        "speaker": column(hit.metadata.get("speaker") in named[:1] for hit in pool.hits) / max(len(named), 1),
        "assistant": np.zeros_like(assistant) if pool.question.has("asks_assistant") else assistant,
    }


def _period(pool: Pool, match: Column) -> Column:
    at = column(datetime.fromisoformat(hit.metadata["at"]).timestamp() for hit in pool.hits)
    if period := pool.question.period:
        late = (at - period.end.timestamp()) / time_to_tell(period).total_seconds()
        return np.where(late < 0, at >= period.start.timestamp(), TOLD_LATER * np.exp(-late.clip(min=0)))
    if pool.question.has("last_time"):  # the last time that this came up
        latest = np.argmax(np.where(match >= STRONG_MATCH * match.max(), at, -np.inf))
        return 1.0 * (pool.thread == pool.thread[latest])
    return np.zeros(len(at))


def _wording(pool: Pool, match: Column) -> dict[str, Column]:
    question, user = pool.question, 1 - pool.assistant
    is_own = not question.speakers
    is_request = is_own and not ANY_LANGUAGE.has(question.plain, "asks_past", "talk", "asks_assistant")
    said = [by_character(text.split()) for text in pool.plain]

    def places(name: SearchClass, *, wanted: bool) -> list[list[range]]:
        return ANY_LANGUAGE.find_in_each(said, name) if wanted else [[] for _ in said]

    lasting = places("lasting", wanted=is_own)
    on_topic = user * (match / SOME_MATCH).clip(max=1)  # otherwise a message with "always" would lead every search
    speakers = {hit.metadata.get("name") for hit in pool.hits}
    return {
        "preference": on_topic * column(is_request and bool(found) for found in lasting),
        "instruction": on_topic * column(bool(found) and found[0].start == 0 for found in lasting),
        "says when": column(map(bool, places("dated", wanted=question.has("asks_when")))),
        "first person": user * np.log1p(column(map(len, places("first_person", wanted=True)))),
        "names": user * np.log1p(column(len(set(_NAME.findall(text)) - speakers) for text in pool.texts)),
        "only asks": column(text.rstrip().endswith(("?", "？")) for text in pool.texts),
    }
