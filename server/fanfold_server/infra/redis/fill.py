"""Fills the values that Redis lacks from Postgres under a lease."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.values import Values, new_lease
from fanfold_server.infra.tasks import Background


class Filler:
    """Redis is only a cache here: when it is down, nothing is stored."""

    def __init__(self, values: Values, background: Background) -> None:
        self._values = values
        self._background = background

    async def fill(
        self, keys: Sequence[bytes], load: Callable[[], Awaitable[list[bytes]]], seconds: int
    ) -> list[bytes]:
        """Returns what `load` gives, a value for each key, whether or not it could be stored."""
        async with self.leased(keys) as lease:
            values = await load()
        with suppress(Unavailable):
            await self._values.store(keys, lease, values, seconds)
        return values

    @asynccontextmanager
    async def leased(self, keys: Sequence[bytes]) -> AsyncIterator[bytes]:
        lease = new_lease()
        try:
            with suppress(Unavailable):
                await self._values.take(keys, lease)
            yield lease
        except BaseException:
            # Until the lease is gone nobody can fill these keys, and their readers go to Postgres.
            self._background.spawn(self._values.give_up(keys, lease))
            raise
