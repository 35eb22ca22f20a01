"""From a request's API key or JWT to a user id and that user's spaces."""

import asyncio
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any

import jwt
from starlette.exceptions import HTTPException

from threadkeep.graph.app.settings import Settings
from threadkeep.memory_store.checks import checked_id
from threadkeep.memory_store.errors import InvalidInputError

log = logging.getLogger(__name__)

NOBODY = ""
"""The identity of every caller of a server without auth. The graph then takes the user from the run's context."""
MIN_KEY_CHARS = 16
CLOCK_SKEW_SECONDS = 30
_SHARED_SECRET = ["HS256"]
_PUBLIC_KEY = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


@dataclass(frozen=True)
class SignedIn:
    user_id: str
    spaces: tuple[str, ...]
    expires_at: float = math.inf
    """In seconds since 1970. An API key does not expire."""


class _SigningKeys(jwt.PyJWKClient):
    def __init__(self, url: str) -> None:
        # Cloudflare turns away urllib's own User-Agent.
        super().__init__(url, timeout=5, headers={"User-Agent": "threadkeep", "Accept": "application/json"})

    def get_jwk_set(self, refresh: bool = False) -> jwt.PyJWKSet:
        """Whatever goes wrong here is no fault of the caller's token, and only the operator can mend it."""
        try:
            return super().get_jwk_set(refresh)
        except (jwt.PyJWTError, OSError, ValueError) as error:
            log.error("the keys at THREADKEEP_JWKS_URL cannot be fetched: %s: %s", type(error).__name__, error)
            raise HTTPException(503, "The identity provider's keys cannot be fetched.") from None


class Credentials:
    def __init__(self, settings: Settings) -> None:
        if settings.jwt_secret and settings.jwks_url:
            raise InvalidInputError("Set THREADKEEP_JWT_SECRET or THREADKEEP_JWKS_URL, not both.")
        if settings.jwks_url and not settings.jwt_audience:
            raise InvalidInputError(
                "THREADKEEP_JWKS_URL needs THREADKEEP_JWT_AUDIENCE, or a token made for any other app would get in."
            )
        self._settings = settings
        self._users = _read_keys(settings.api_keys.get_secret_value()) if settings.api_keys else {}
        self._jwks = _SigningKeys(settings.jwks_url) if settings.jwks_url else None

    def user_of(self, headers: Mapping[str, str]) -> str | None:
        signed_in = self.sign_in(headers)
        return signed_in.user_id if signed_in else None

    def sign_in(self, headers: Mapping[str, str]) -> SignedIn | None:
        """None if the server has no auth. It may fetch signing keys, so call it from a thread."""
        if not self._settings.has_auth:
            return None
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        token = (bearer if scheme.lower() == "bearer" else headers.get("x-api-key", "")).strip()
        if not token:
            raise _refused("Send an API key or a JWT, as `Authorization: Bearer ...`.")
        if user_id := self._users.get(_digest(token)):
            return SignedIn(user_id, tuple(self._settings.key_spaces.get(user_id, ())))
        try:
            return self._subject(token)
        except (jwt.PyJWTError, InvalidInputError) as error:
            raise _refused(f"The JWT was refused: {str(error).rstrip('.')}.") from None

    async def asign_in(self, headers: Mapping[str, str]) -> SignedIn | None:
        """Only with an identity provider is there anything to wait for."""
        return await asyncio.to_thread(self.sign_in, headers) if self._jwks else self.sign_in(headers)

    def _subject(self, token: str) -> SignedIn:
        secret = self._settings.jwt_secret
        if token.count(".") == 2 and self._jwks:
            return self._verified(token, self._jwks.get_signing_key_from_jwt(token), _PUBLIC_KEY)
        if token.count(".") == 2 and secret:
            return self._verified(token, secret.get_secret_value(), _SHARED_SECRET)
        raise _refused("This API key is not known.")

    def _verified(self, token: str, key: jwt.PyJWK | str, algorithms: list[str]) -> SignedIn:
        audience = self._settings.jwt_audience
        # The token's signature is checked below, and with it what is read here.
        is_for_our_client = _is_access_token_of(audience, jwt.decode(token, options={"verify_signature": False}))
        claims = jwt.decode(
            token,
            key,
            algorithms,
            options={"require": ["exp", "sub"]},
            audience=None if is_for_our_client else audience,
            issuer=self._settings.jwt_issuer,
            leeway=CLOCK_SKEW_SECONDS,
        )
        spaces = _names_in(claims.get(self._settings.jwt_spaces_claim))
        return SignedIn(checked_id(claims["sub"], "subject"), spaces, float(claims["exp"]))


@cache
def credentials() -> Credentials:
    return Credentials(Settings.from_env())


def _is_access_token_of(client_id: str | None, claims: Mapping[str, Any]) -> bool:
    """Amazon Cognito's access tokens have no `aud`: they name their app in `client_id`."""
    return "aud" not in claims and claims.get("token_use") == "access" and claims.get("client_id") == client_id


def _names_in(claim: object) -> tuple[str, ...]:
    """A claim holds one name or a list of names. Anything else gives no membership."""
    names = claim if isinstance(claim, list) else [claim]
    return tuple(name for name in names if isinstance(name, str) and name.strip())


def _read_keys(text: str) -> dict[bytes, str]:
    users: dict[bytes, str] = {}
    for number, pair in enumerate(filter(str.strip, text.split(",")), 1):
        user_id, _, key = (part.strip() for part in pair.rpartition(":"))
        if not user_id or len(key) < MIN_KEY_CHARS:
            raise InvalidInputError(
                f"Entry {number} of THREADKEEP_API_KEYS must be user:key, with a key of {MIN_KEY_CHARS}+ characters."
            )
        if users.setdefault(_digest(key), checked_id(user_id, "user id")) != user_id:
            raise InvalidInputError(f"Entry {number} of THREADKEEP_API_KEYS has the key of another user.")
    return users


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so that the time a look-up takes says nothing about them."""
    return sha256(key.encode()).digest()


def _refused(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})
