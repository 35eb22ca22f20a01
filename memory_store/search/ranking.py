"""Ranking candidate messages: a weighted sum of named signals, most of them between 0 and 1."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import regex

from threadkeep.memory_store.search.hits import time_to_tell
from threadkeep.memory_store.search.pool import Column, Pool, column
from threadkeep.memory_store.text import cues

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
"""In cosine, of an assistant's message over everything that the user said."""
SOME_MATCH, STRONG_MATCH = 0.15, 0.75
TOLD_LATER = 0.7
"""What a message just after a period counts for, beside one within it."""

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
    # An assistant mostly restates what the user said, but not where it alone matches.
    own_words = pool.coverage(pool.matches * (pool.matches @ user == 0)[:, None])
    lead = ((pool.cosine - (pool.cosine * user).max()) / CLEAR_LEAD).clip(0, 1)
    return {
        "speaker": column(hit.metadata.get("speaker") in named[:1] for hit in pool.hits) / max(len(named), 1),
        "assistant": pool.assistant * (1 - np.maximum(own_words, lead)) * (not pool.question.has("answers")),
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
    is_own, wants_a_time = not question.speakers, question.has("when")
    is_request = is_own and not (question.has("past") or question.has("talk") or question.has("answers"))
    on_topic = user * (match / SOME_MATCH).clip(max=1)  # or one "always" would lead every search
    speakers = {hit.metadata.get("name") for hit in pool.hits}
    return {
        "preference": on_topic * column(is_request and cues.has("lasting", text) for text in pool.plain),
        "instruction": on_topic * column(is_own and cues.opens_with("lasting", text) for text in pool.plain),
        "says when": column(wants_a_time and cues.has("dated", text) for text in pool.plain),
        "first person": user * np.log1p(column(cues.count("first_person", text) for text in pool.plain)),
        "names": user * np.log1p(column(len(set(_NAME.findall(text)) - speakers) for text in pool.texts)),
        "only asks": column(text.rstrip().endswith(("?", "？")) for text in pool.texts),
    }
