"""Snowball stemmers that any thread may call, and that keep no word they were given."""

import threading

import Stemmer


class _Stemmers(threading.local):
    """A stemmer must not be shared between threads."""

    def __init__(self) -> None:
        self.by_algorithm: dict[str, Stemmer.Stemmer] = {}


_stemmers = _Stemmers()


def stem(word: str, algorithm: str) -> str:
    stemmers = _stemmers.by_algorithm
    if algorithm not in stemmers:
        # A cache would hold a user's words after they were erased.
        stemmers[algorithm] = Stemmer.Stemmer(algorithm, maxCacheSize=0)
    return stemmers[algorithm].stemWord(word)
