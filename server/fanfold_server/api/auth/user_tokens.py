"""Verifies end users' JWTs, and remembers the good ones."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import jwt
from cachetools import LRUCache

from fanfold_server.api.auth.jwt_keys import JwtKey, keys_at_start, replacement_keys, shared_secret
from fanfold_server.api.auth.published_keys import PublishedKeys, keys_unavailable
from fanfold_server.infra.errors import Unauthenticated
from fanfold_server.infra.setting_files import Reloading
from fanfold_server.infra.settings import Settings

REMEMBERED_TOKENS = 50_000

# For `nbf` and `iat`: an issuer whose clock is ahead must not make fresh tokens fail.
_SKEW_SECONDS = 60
# PyJWT lets Python's own errors out when a claim has the wrong type or the JSON is too deep.
_MALFORMED = (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError)
_NO_KEYS: Sequence[JwtKey] = ()


class EndUser(NamedTuple):
    user_id: str
    # In Unix seconds.
    expires_at: float


def invalid_credential() -> Unauthenticated:
    return Unauthenticated("CREDENTIAL_INVALID", "the API key or JWT is not valid")


class UserTokens:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._secrets = [shared_secret(secret) for secret in settings.jwt_secrets]
        self._file = None
        if path := settings.jwt_keys_file:
            self._file = Reloading({"jwt_keys_file": path}, keys_at_start, replacement_keys)
        self.published = PublishedKeys(settings.jwt_keys_url) if settings.jwt_keys_url else None
        self._from_file = self._from_url = _NO_KEYS
        self._issuer = settings.jwt_issuer or None
        self._audience = settings.jwt_audience or None
        self._clock = clock
        self._verified: LRUCache[bytes, EndUser] = LRUCache(REMEMBERED_TOKENS)

    def user(self, token: bytes, digest: bytes) -> EndUser:
        self._notice_rotation()
        try:
            user = self._verified[digest]
        except KeyError:
            user = self._verified[digest] = self._verify(token)
        if self._clock() >= user.expires_at:
            raise Unauthenticated("CREDENTIAL_EXPIRED", "the JWT has expired")
        return user

    def _notice_rotation(self) -> None:
        from_file = self._file.current() if self._file else _NO_KEYS
        from_url = self.published.keys if self.published else _NO_KEYS
        if from_file is not self._from_file or from_url is not self._from_url:
            self._from_file, self._from_url = from_file, from_url
            # Some of the remembered tokens may have been verified by keys that are now removed.
            self._verified.clear()

    def _verify(self, token: bytes) -> EndUser:
        with suppress(*_MALFORMED):
            claims = self._claims(token)
            subject, expiry = claims["sub"], claims["exp"]
            if subject and isinstance(subject, str) and math.isfinite(expiry):
                return EndUser(subject, expiry)
        raise invalid_credential()

    def _claims(self, token: bytes) -> dict[str, Any]:
        # The header is not trusted, and only picks keys to try. Each key fixes its own algorithm.
        header = jwt.get_unverified_header(token)
        keys = [*self._secrets, *self._from_file, *self._from_url]
        for key in keys:
            if key.may_have_signed(header):
                with suppress(jwt.InvalidSignatureError):
                    return jwt.decode(
                        token,
                        key.material,
                        algorithms=[key.algorithm],
                        issuer=self._issuer,
                        audience=self._audience,
                        leeway=_SKEW_SECONDS,
                        # `user` checks the expiry, at every call and with no leeway.
                        options={"require": ["exp", "sub"], "verify_exp": False},
                    )
        # A provider may sign with a new key as soon as it has published it.
        is_new = "kid" in header and all(key.key_id != header["kid"] for key in keys)
        if self.published and (is_new or not keys) and self.published.look_for(header.get("kid")):
            raise keys_unavailable()
        raise jwt.InvalidSignatureError
