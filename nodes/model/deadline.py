"""Waiting only so long for code that offers no timeout of its own."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ExpectedCancellation

from threadkeep.memory_store.errors import ThreadkeepError

T = TypeVar("T")

CALLERS_LOOP = contextvars.ContextVar[asyncio.AbstractEventLoop | None]("callers_loop", default=None)
"""Set while a step runs in a thread on behalf of async code."""

_CURRENT = contextvars.ContextVar["Deadline | None"]("deadline", default=None)
_POLL_SECONDS = 0.05
_LONGEST_SLEEP_SECONDS = 1.0
"""On Windows, Ctrl-C does not interrupt a wait."""


class StoppedError(ThreadkeepError, ExpectedCancellation):
    """The caller stopped the run, or gave up waiting for it."""


class Stop(threading.Event):
    """Set to stop a run. It wakes those who wait for a call, since their polling would slow down a busy server."""

    def __init__(self) -> None:
        super().__init__()
        self._bells: list[SimpleQueue[None]] = []

    def set(self) -> None:
        super().set()
        for bell in self._bells.copy():
            bell.put(None)

    @contextmanager
    def ringing(self, bell: SimpleQueue[None]) -> Iterator[None]:
        self._bells.append(bell)
        try:
            yield
        finally:
            self._bells.remove(bell)


class Deadline(BaseCallbackHandler):
    """Gives up on a call that stays silent for too long.

    It is also a model's callback: each token restarts the clock, and a token after the limit ends the call.
    """

    raise_error = True
    run_inline = True

    def __init__(self, seconds: float, stop: Stop | None = None, *, retries: int = 2) -> None:
        """`retries` is how often a memory call inside may wait out a rate limit."""
        self.seconds, self.stop, self.retries = seconds, stop or Stop(), retries
        self.has_streamed = False
        self._heard = time.monotonic()
        self._abandoned = False

    @staticmethod
    def current() -> "Deadline | None":
        """The deadline whose `run` this code is inside."""
        return _CURRENT.get()

    def pause(self, seconds: float) -> None:
        """Wait, without that counting as silence. Raises StoppedError as soon as the run is stopped."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._renew()
            self.stop.wait(min(left, _POLL_SECONDS))
        self._renew()

    def run(self, call: Callable[[], T]) -> T:
        """Raises TimeoutError. Python cannot kill a thread, so the call itself may go on in the background."""
        result: Future[T] = Future()
        bell: SimpleQueue[None] = SimpleQueue()

        def work() -> None:
            _CURRENT.set(self)
            try:
                result.set_result(call())
            except BaseException as error:  # noqa: BLE001 - raised again in the waiting thread
                result.set_exception(error)
            bell.put(None)

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        try:
            with self.stop.ringing(bell):
                while not result.done():
                    self._sleep(bell)
        finally:
            self._abandoned = True
        return result.result()

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self._renew()

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        self.has_streamed = True
        self._renew()

    def _sleep(self, bell: SimpleQueue[None]) -> None:
        if self.stop.is_set():
            raise StoppedError("The run was stopped.")
        if (left := self._heard + self.seconds - time.monotonic()) < 0:
            raise TimeoutError(f"no answer in {self.seconds:g} seconds")
        with suppress(Empty):
            bell.get(timeout=min(left, _LONGEST_SLEEP_SECONDS))

    def _renew(self) -> None:
        if self._abandoned or self.stop.is_set():
            raise StoppedError("The run was stopped.")
        self._heard = time.monotonic()
