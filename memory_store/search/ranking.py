"""Ranking candidate messages: a weighted sum of named signals, most of them between 0 and 1."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import regex

from threadkeep.memory_store.search.hits import time_to_tell
from threadkeep.memory_store.search.pool import Column, Pool, column
from threadkeep.memory_store.text.languages import ANY_LANGUAGE

# From `python -m threadkeep.evals.recall.fit`, which also shows what each is worth.
# Fit again after changing any signal.
WEIGHTS = {
    "meaning": 3.2,
    "keywords": 2.2,
    "period": 2.8,
    "words nearby": 1.7,
    "neighbours": 2.4,
    "thread": 3.2,
    "speaker": 3.3,
    "assistant": -1.9,
    "lasting": 2.2,
    "details": 2.0,
    "introduces": 1.1,
}
CLEAR_LEAD = 0.25
"""An assistant's message loses its penalty when it is this much closer to the question than any of the user's."""
SOME_MATCH, STRONG_MATCH = 0.15, 0.75
TOLD_LATER = 0.7
"""What a message said just after a period counts for, where one said within it counts 1."""
WORDS_NEARBY = {-4: 0.4, -3: 0.5, -2: 0.8, -1: 1.0, 0: 1.0, 1: 0.6, 2: 0.5, 3: 0.3}
"""What a word of the topic counts for, by how many messages later it stands."""
NEIGHBOURS = {-2: 0.4, -1: 0.4, 1: 0.5, 2: 0.1}
"""The share of its match that the message this many places later lends. A question lends all of it to its answer."""
STRETCH = 6
"""Between people, about this many messages on either side keep to one subject."""
DETAILS_WITH_ASSISTANT = 0.3
"""Between people, details tell news from small talk. Nearly all that is said to an assistant has some."""

_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+")


def rank(pool: Pool) -> dict[str, Column]:
    """What each signal adds to each candidate's score."""
    return {name: WEIGHTS[name] * values for name, values in signals(pool).items()}


def signals(pool: Pool) -> dict[str, Column]:
    keywords = pool.bm25 / max(pool.bm25.max(), 1e-9)
    match = (pool.meaning + keywords) / 2
    named = pool.question.speakers
    return {
        "meaning": pool.meaning,
        "keywords": keywords + _exact_words(pool) / 2,
        "period": _period(pool, match),
        "words nearby": _words_nearby(pool),
        "neighbours": _neighbours(pool, match),
        "thread": _thread(pool, match),
        "speaker": column(hit.metadata.get("speaker") in named[:1] for hit in pool.hits) / max(len(named), 1),
        "assistant": _assistant(pool),
        "lasting": _lasting(pool, match),
        "details": _details(pool),
        "introduces": _introduces(pool) if pool.is_between_people else np.zeros_like(match),
    }


def _exact_words(pool: Pool) -> Column:
    """Whether it alone has every word of the topic and, between people, how many of the question's phrases it has."""
    alone = pool.has_every_word * (pool.has_every_word.sum() == 1)
    if not pool.is_between_people:
        return alone
    topic, said = set(pool.question.topic), pool.question.plain.split()
    pairs = {f" {one} {two} " for one, two in pairwise(said) if one in topic or two in topic}
    return alone + np.log1p(column(sum(pair in text for pair in pairs) for text in pool.plain))


def _period(pool: Pool, match: Column) -> Column:
    if not pool.question.period and not pool.question.has("last_time"):
        return np.zeros_like(match)
    at = column(datetime.fromisoformat(hit.metadata["at"]).timestamp() for hit in pool.hits)
    if period := pool.question.period:
        late = (at - period.end.timestamp()) / time_to_tell(period).total_seconds()
        return np.where(late < 0, at >= period.start.timestamp(), TOLD_LATER * np.exp(-late.clip(min=0)))
    latest = np.argmax(np.where(match >= STRONG_MATCH * match.max(), at, -np.inf))  # the last time that this came up
    return 1.0 * (pool.thread == pool.thread[latest])


def _words_nearby(pool: Pool) -> Column:
    return pool.coverage(np.max([worth * pool.beside(pool.matches, step) for step, worth in WORDS_NEARBY.items()], 0))


def _neighbours(pool: Pool, match: Column) -> Column:
    lent = {step: share * pool.beside(match, step) for step, share in NEIGHBOURS.items()}
    asks = column("?" in text or "？" in text for text in pool.texts)
    lent[-1] = np.maximum(lent[-1], pool.beside(match * asks, -1)) * pool.user
    if pool.question.has("asks_assistant"):
        lent[-1] += pool.beside(match, -1) * pool.assistant
    return np.sum(list(lent.values()), axis=0)


def _thread(pool: Pool, match: Column) -> Column:
    score = pool.best_in_thread(match) + pool.coverage(pool.best_in_thread(pool.matches)) / 2
    if not pool.is_between_people:
        return score
    distance = np.abs(pool.position[:, None] - pool.position)
    nearness = np.exp(-distance / STRETCH) * (distance > 0) * (pool.thread[:, None] == pool.thread)
    return score + 0.8 * np.log1p(nearness @ match**2)


def _assistant(pool: Pool) -> Column:
    """An assistant mostly restates what the user said, so its messages are penalised unless only they match."""
    if pool.question.has("asks_assistant"):
        return np.zeros_like(pool.assistant)
    own_words = pool.coverage(pool.matches * (pool.matches @ pool.user == 0)[:, None])
    lead = ((pool.closeness - (pool.closeness * pool.user).max()) / CLEAR_LEAD).clip(0, 1)
    if (pool.has_every_word * pool.user).any():
        lead = np.zeros_like(lead)  # the user has said it all, so the assistant's version is only shorter
    return pool.assistant * (1 - np.maximum(own_words, lead))


def _lasting(pool: Pool, match: Column) -> Column:
    """An order that opens with "always" bears on any question on its topic. "I prefer..." bears on a request."""
    if pool.question.speakers:
        return np.zeros_like(match)
    is_request = not (pool.question.is_in_past_tense or pool.question.has("talk", "asks_assistant"))
    found = ANY_LANGUAGE.find_in_each(pool.words, "lasting")
    on_topic = pool.user * (match / SOME_MATCH).clip(max=1)  # otherwise a message with "always" would lead every search
    return on_topic * column(bool(places) and (is_request or places[0].start == 0) for places in found)


def _details(pool: Pool) -> Column:
    """How much a message tells: times, names, talk of oneself and length. One that ends in a question tells less."""
    speakers = {hit.metadata.get("name") for hit in pool.hits}
    times = column(map(len, ANY_LANGUAGE.find_in_each(pool.words, "dated"))).clip(max=2)
    names = column(len(set(_NAME.findall(text)) - speakers) for text in pool.texts)
    oneself = column(map(len, ANY_LANGUAGE.find_in_each(pool.words, "first_person")))
    length = column(len(text.encode()) for text in pool.texts).clip(max=120)
    asks = column(text.rstrip().endswith(("?", "？")) for text in pool.texts)
    if pool.question.has("asks_when"):
        times *= 3
    told = np.log1p(times + names + oneself / 2) + np.log((length + 10) / 130) / 2 - 0.6 * asks
    return told if pool.is_between_people else DETAILS_WITH_ASSISTANT * told * pool.user


def _introduces(pool: Pool) -> Column:
    """People tell their news early, and the first to use a word is the one who brings the subject up."""
    earliness = pool.matches / (1 + pool.position)
    is_first = (earliness > 0) & (earliness == pool.best_in_thread(earliness))
    return pool.coverage(1.0 * is_first) + 1 / (1 + pool.position / 2)
