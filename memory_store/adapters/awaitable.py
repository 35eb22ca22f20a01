"""Blocking methods as coroutines: the same code, run in a thread."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Not asyncio's own pool, which is small: a call may wait for a run whose checkpointer needs a thread of that pool.
_POOL = ThreadPoolExecutor(64, "threadkeep-await")


def awaitable(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async twin of a method, with its signature and docstring. Cancelling ends the wait, and not the work."""
    name = method.__name__

    @wraps(getattr(method, "__func__", method))
    async def twin(self: object, /, *args: Any, **kwargs: Any) -> Any:
        call = partial(getattr(self, name), *args, **kwargs)  # by name, so that a subclass's method is the one called
        return await asyncio.get_running_loop().run_in_executor(_POOL, contextvars.copy_context().run, call)

    twin.__name__ = f"a{name}"
    return twin  # type: ignore[return-value]
