"""Carries a change of privacy, or a user's deletion, to their cached posts.

A card says whether its author is private, so that a read needs no key for each author. Until the
old cards are gone, every server knows the change from its horizon instead.
"""

from collections.abc import Awaitable, Callable

from fanfold_server.accounts import erasure
from fanfold_server.app.caches import Caches
from fanfold_server.events import users
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.settings import Settings
from fanfold_server.posts import store as posts
from fanfold_server.posts.cache import SALT_LIFETIME_SECONDS
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, FLOOR, floor_of

_SPARE_SECONDS = 2


class Accounts:
    def __init__(self, caches: Caches, settings: Settings) -> None:
        self._caches = caches
        self._database = caches.database
        self._chunk = settings.fanout_chunk
        # An evicted card can still be on its way to a salt, and from there reach an LRU.
        self._echo_seconds = (
            settings.lease_seconds
            + SALT_LIFETIME_SECONDS
            + settings.post_lru_seconds
            + _SPARE_SECONDS
        )

    async def apply(
        self,
        user_id: str,
        position: int,
        below: int | None,
        checkpoint: Callable[[int], Awaitable[None]],
    ) -> None:
        """For the change made at `position`. `below` is the last checkpoint."""
        async with self._database.connection() as connection:
            account = await users.get(connection, user_id)
        if account is None:
            return
        await self._caches.forget_user(account)
        await self._evict_posts(account.number, below or TOP, checkpoint)
        await self._evict_replies(account.number)
        async with self._database.connection() as connection:
            await users.forget_change(connection, account.number, position, self._echo_seconds)
        if account.deleted:
            await erasure.erase(self._database, account.number, self._chunk)
            await self._caches.forget_user(account)

    async def _evict_replies(self, author: int) -> None:
        """A cached reply also says whether the author who began its thread is private."""
        positions = [TOP]
        while positions:
            async with self._database.connection() as connection:
                positions = await posts.in_threads_of(
                    connection, author, positions[-1], self._chunk
                )
            await self._caches.posts.evict(positions)

    async def _evict_posts(
        self, author: int, below: int, checkpoint: Callable[[int], Awaitable[None]]
    ) -> None:
        selection = stored_segments.Selection(pushed_by=[author], pulled_from=[author])
        while below:
            async with self._database.connection() as connection:
                run = await stored_segments.newest(connection, selection, self._chunk, below)
            entries = ENTRY.iter_unpack(run[FLOOR.size :])
            await self._caches.posts.evict([position for position, _, _ in entries])
            if below := floor_of(run):
                await checkpoint(below)
