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

_POLL_SECONDS = 0.05


class StoppedError(ThreadkeepError, ExpectedCancellation):
    """Whoever wanted the result has gone."""


class Deadline(BaseCallbackHandler):
    """A limit on silence. As a model's callback, each token renews it, and one that comes too late ends the call."""

    raise_error = True
    run_inline = True

    def __init__(self, seconds: float, stop: threading.Event | None = None) -> None:
        self.seconds, self.stop = seconds, stop or threading.Event()
        self.has_streamed = False
        self._heard = time.monotonic()
        self._abandoned = False

    def run(self, call: Callable[[], T]) -> T:
        """Raises TimeoutError. Python cannot kill a thread, so the call itself may go on, unheard."""
        result: Future[T] = Future()

        def work() -> None:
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
