"""String values that are filled under a lease.

A fill puts a lease where the value will be, reads Postgres, and stores the value only if the lease
is still there. A writer that changes Postgres meanwhile removes or overwrites the lease, so a stale
value is never stored. A version check could not do that once its key was lost.
"""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.client import Redis, Script, raise_any
from fanfold_server.infra.tasks import Background

Name = TypeVar("Name")
Value = TypeVar("Value")

_TAKE = Script(__file__, "lease_take")
_STORE = Script(__file__, "lease_store")
# No value begins with this byte.
_LEASE_MARK = b"\xff"
_LEASE_BYTES = 9


def new_lease() -> bytes:
    return _LEASE_MARK + os.urandom(_LEASE_BYTES - 1)


def unless_leased(value: bytes | None) -> bytes | None:
    return None if value is None or _is_lease(value) else value


def _is_lease(value: bytes) -> bool:
    return len(value) == _LEASE_BYTES and value.startswith(_LEASE_MARK)


class Values:
    def __init__(self, redis: Redis, lease_seconds: float, background: Background) -> None:
        self._background = background
        self._redis = redis
        self._lease_ms = max(1, int(lease_seconds * 1000))

    async def get(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return [unless_leased(value) for value in await self._redis.mget(keys)]

    async def peek(
        self, names: Sequence[Name], keys: Sequence[bytes], decode: Callable[[Name, bytes], Value]
    ) -> dict[Name, Value]:
        """The cached values, by name. Keys on a node that is down or not trusted count as missing.

        `decode` raises ValueError for a lease, and for a value that is corrupt or out of date.
        Such a value is dropped, since it would keep a fill from taking its lease.
        """
        found, corrupt = {}, []
        with suppress(Unavailable):
            values = await self._redis.trusted.mget(keys, skip_dead_nodes=True) if keys else ()
            for name, key, value in zip(names, keys, values, strict=True):
                try:
                    if value is not None:
                        found[name] = decode(name, value)
                except ValueError:
                    if not _is_lease(value or b""):
                        corrupt.append(key)
            if corrupt:
                await self.discard(corrupt)
        return found

    async def fill(
        self, keys: Sequence[bytes], load: Callable[[], Awaitable[list[bytes]]], seconds: int
    ) -> list[bytes]:
        """Returns what `load` gives, a value for each key, whether or not it could be stored."""
        async with self.leased(keys) as lease:
            values = await load()
        with suppress(Unavailable):
            await self.store(keys, lease, values, seconds)
        return values

    @asynccontextmanager
    async def leased(self, keys: Sequence[bytes]) -> AsyncIterator[bytes]:
        lease = new_lease()
        try:
            with suppress(Unavailable):
                await self.take(keys, lease)
            yield lease
        except BaseException:
            # Until the lease is gone nobody can fill these keys, and their readers go to Postgres.
            self._background.spawn(self.release(keys, lease))
            raise

    async def release(self, keys: Sequence[bytes], lease: bytes) -> None:
        await self._redis.run_on_each(_STORE, keys, lease, 0)

    async def take(self, keys: Sequence[bytes], lease: bytes) -> None:
        """Leases the keys that are empty."""
        await self._redis.run_on_each(_TAKE, keys, lease, self._lease_ms)

    async def store(
        self, keys: Sequence[bytes], lease: bytes, values: Sequence[bytes], seconds: float
    ) -> None:
        lifetime_ms = max(1, int(seconds * 1000))
        await self._redis.run_on_each(_STORE, keys, lease, lifetime_ms, values=values)

    async def overwrite(self, values: Mapping[bytes, bytes], seconds: int) -> None:
        commands = [("SET", key, value, "EX", seconds) for key, value in values.items()]
        raise_any(await self._redis.send_all(list(values), commands))

    async def discard(self, keys: Sequence[bytes]) -> None:
        await self._redis.unlink(keys)
