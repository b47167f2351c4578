"""Follows the JWKS that an identity provider publishes at `jwt_keys_url`."""

import asyncio
from contextlib import suppress

import jwt
from cachetools import LRUCache

from fanfold_server.api.auth.jwt_keys import JwtKey, usable_keys
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.tasks import Background

# Anyone can send a token with an unknown key ID, so fetches are at least this far apart.
REST_SECONDS = 5
# If no token has an unknown key ID, the next fetch waits this much longer.
REFRESH_SECONDS = 55
_TIMEOUT_SECONDS = 5
_REMEMBERED_KEY_IDS = 1_000


class PublishedKeys:
    def __init__(self, url: str) -> None:
        self._client = jwt.PyJWKClient(url, cache_jwk_set=False, timeout=_TIMEOUT_SECONDS)
        self._jwks: object = None
        self._wanted = asyncio.Event()
        # Fetches are numbered from 1 as they begin.
        self._last_fetch = self._last_good_fetch = 0
        # For the hash of each unknown key ID, the number of the latest fetch when it was first
        # seen.
        self._sought: LRUCache[int, int] = LRUCache(_REMEMBERED_KEY_IDS)
        # This stays the same list object until the provider's keys change.
        self.keys: list[JwtKey] = []

    async def follow(self, background: Background) -> None:
        """Waits for the first fetch. If that fails, the server starts all the same."""
        with suppress(Unavailable):
            await self._fetch()
        background.repeat("jwt_keys_url", REST_SECONDS, self._fetch_when_due)

    def look_for(self, key_id: str | None) -> bool:
        """Whether an unknown key may yet turn up, as no fetch has worked since it was seen."""
        self._wanted.set()
        return self._last_good_fetch <= self._sought.setdefault(hash(key_id), self._last_fetch)

    async def _fetch_when_due(self) -> None:
        if self._jwks is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), REFRESH_SECONDS)
        self._wanted.clear()
        await self._fetch()

    async def _fetch(self) -> None:
        self._last_fetch += 1
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                jwks = await asyncio.to_thread(self._client.fetch_data)
            if jwks != self._jwks:
                self.keys, self._jwks = usable_keys("jwt_keys_url", jwks), jwks
        except (jwt.PyJWTError, OSError, ValueError, SetupError) as error:
            raise keys_unavailable() from error.__cause__ or error
        self._last_good_fetch = self._last_fetch


def keys_unavailable() -> Unavailable:
    return Unavailable("JWT_KEYS_UNAVAILABLE", "the key of this JWT has not been fetched yet")
