"""Waiting only so long for code that offers no timeout of its own."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ExpectedCancellation

from threadkeep.memory_store.errors import ThreadkeepError

T = TypeVar("T")

CALLERS_LOOP = contextvars.ContextVar[asyncio.AbstractEventLoop | None]("callers_loop", default=None)
"""Set while a step runs in a thread on behalf of async code."""

_CURRENT = contextvars.ContextVar["Deadline | None"]("deadline", default=None)
_POLL_SECONDS = 0.05


class StoppedError(ThreadkeepError, ExpectedCancellation):
    """The caller stopped the run, or gave up waiting for it."""


class Deadline(BaseCallbackHandler):
    """Gives up on a call that stays silent for too long.

    It is also a model's callback: each token restarts the clock, and a token after the limit ends the call.
    """

    raise_error = True
    run_inline = True

    def __init__(self, seconds: float, stop: threading.Event | None = None, *, retries: int = 2) -> None:
        """`retries` is how often a memory call inside may wait out a rate limit."""
        self.seconds, self.stop, self.retries = seconds, stop or threading.Event(), retries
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

        def work() -> None:
            _CURRENT.set(self)
            try:
                result.set_result(call())
            except BaseException as error:  # noqa: BLE001 - raised again in the waiting thread
                result.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        try:
            while not wait([result], _POLL_SECONDS).done:
                if self.stop.is_set():
                    raise StoppedError("The run was stopped.")
                if time.monotonic() - self._heard > self.seconds:
                    raise TimeoutError(f"no answer in {self.seconds:g} seconds")
        finally:
            self._abandoned = True
        return result.result()

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self._renew()

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        self.has_streamed = True
        self._renew()

    def _renew(self) -> None:
        if self._abandoned or self.stop.is_set():
            raise StoppedError("The run was stopped.")
        self._heard = time.monotonic()
