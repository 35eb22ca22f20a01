"""Embedding the texts of several threads in one call, which reads the model's weights once for them all."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from weakref import WeakSet

Embed = Callable[[list[str]], list[list[float]]]

MOST_SHARED_CHARS = 600
"""A larger request gains nothing from company, and would keep the others waiting."""


@dataclass
class _Request:
    texts: list[str]
    is_taken: bool = False
    is_done: bool = False
    vectors: list[list[float]] | None = None


class Batcher:
    """Nobody waits for a batch to fill. Requests gather only while `at_once` batches are already running."""

    def __init__(self, embed: Embed, at_once: int) -> None:
        self._embed, self._at_once = embed, at_once
        self.reset()
        _BATCHERS.add(self)

    def __call__(self, texts: list[str]) -> list[list[float]]:
        if sum(map(len, texts)) > MOST_SHARED_CHARS:
            return self._embed(texts)
        request = _Request(texts)
        if batch := self._wait(request):
            self._run(batch)
        # After a batch has failed, each caller tries alone, so that only the one with the bad text gets the error.
        return self._embed(texts) if request.vectors is None else request.vectors

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Request] = []
        self._running = 0

    def _wait(self, request: _Request) -> list[_Request]:
        """The batch that this thread is to run, which is empty if another thread has run its request."""
        with self._changed:
            self._waiting.append(request)
            self._changed.wait_for(lambda: request.is_done if request.is_taken else self._running < self._at_once)
            if request.is_done:
                return []
            batch, self._waiting = self._waiting, []
            for taken in batch:
                taken.is_taken = True
            self._running += 1
            return batch

    def _run(self, batch: list[_Request]) -> None:
        try:
            with suppress(Exception):
                vectors = iter(self._embed([text for request in batch for text in request.texts]))
                for request in batch:
                    request.vectors = list(islice(vectors, len(request.texts)))
        finally:
            with self._changed:
                for request in batch:
                    request.is_done = True
                self._running -= 1
                self._changed.notify_all()


_BATCHERS: WeakSet[Batcher] = WeakSet()


def _forget_the_parents_threads() -> None:
    for batcher in _BATCHERS:
        batcher.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parents_threads)
