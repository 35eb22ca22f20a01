"""How often each user may call: a sliding window, in this process or shared through Redis."""

import asyncio
import math
import time
from functools import cache

from limits import parse_many
from limits.errors import StorageError
from limits.storage import MemoryStorage, RedisStorage, Storage
from limits.strategies import MovingWindowRateLimiter
from starlette.exceptions import HTTPException

from threadkeep.graph.app.settings import Settings, without_password
from threadkeep.memory_store.errors import InvalidInputError, StoreError
from threadkeep.nodes.marks import user_tag

DEFAULT_WITH_AUTH = "120/minute"
REDIS_TIMEOUT = 2


class RateLimit:
    def __init__(self, settings: Settings) -> None:
        rates = settings.rate_limit or (DEFAULT_WITH_AUTH if settings.has_auth else None)
        try:
            self._rates = parse_many(rates) if rates else []
        except ValueError:
            raise InvalidInputError(f"THREADKEEP_RATE_LIMIT must be like 120/minute, not {rates!r}.") from None
        self._is_shared = bool(settings.redis_url)
        self._window = MovingWindowRateLimiter(_redis(settings.redis_url) if settings.redis_url else MemoryStorage())

    def count(self, user_id: str | None, requests: int = 1, *, allowance: str | None = None) -> None:
        """Raises if these are too many. Without auth, all callers are one.

        A named `allowance` is counted apart from the usual one, and has the same size.
        """
        key = user_tag(user_id or "")
        if allowance:
            key += f"/{allowance}"
        try:
            for rate in self._rates:
                if not self._window.hit(rate, key, cost=requests):
                    wait = max(1, math.ceil(self._window.get_window_stats(rate, key).reset_time - time.time()))
                    raise HTTPException(429, f"The limit is {rate}; try again in {wait} s.", {"Retry-After": str(wait)})
        except StorageError as error:
            raise HTTPException(503, "The rate limit's Redis cannot be reached.", {"Retry-After": "5"}) from error

    async def acount(self, user_id: str | None, requests: int = 1, *, allowance: str | None = None) -> None:
        """Only with Redis is there anything to wait for."""
        if self._is_shared:
            await asyncio.to_thread(self.count, user_id, requests, allowance=allowance)
        else:
            self.count(user_id, requests, allowance=allowance)


@cache
def rate_limit() -> RateLimit:
    return RateLimit(Settings.from_env())


def _redis(url: str) -> Storage:
    storage = RedisStorage(
        url,
        key_prefix="threadkeep",
        wrap_exceptions=True,
        socket_timeout=REDIS_TIMEOUT,
        socket_connect_timeout=REDIS_TIMEOUT,
    )
    if not storage.check():
        raise StoreError(f"{without_password(url)} cannot be reached; check THREADKEEP_REDIS_URL.")
    return storage
