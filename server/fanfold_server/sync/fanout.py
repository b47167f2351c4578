"""Carries a committed change to the timelines and outboxes. Every step may be repeated."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from fanfold_server.batcher import Batcher
from fanfold_server.cache.timelines import Timelines
from fanfold_server.config import Settings
from fanfold_server.model import FLOOR, Post
from fanfold_server.store import follows, runs
from fanfold_server.store.database import Database
from fanfold_server.sync.horizon import Horizon
from fanfold_server.sync.late_posts import REACH
from fanfold_server.sync.outboxes import Outboxes
from fanfold_server.sync.viewers import Viewers
from fanfold_server.tasks import Background

_NO_FLOOR = FLOOR.pack(0)


class Fanout:
    def __init__(
        self,
        database: Database,
        timelines: Timelines,
        outboxes: Outboxes,
        viewers: Viewers,
        horizon: Horizon,
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._timelines = timelines
        self._outboxes = outboxes
        self._viewers = viewers
        self._horizon = horizon
        self._settings = settings
        self._chunks = Batcher(self._read_chunks, background)

    async def publish(self, post: Post) -> None:
        """Writes the author's own keys, and the parent's. A pulled post needs nothing more."""
        if 0 < post.arrival <= post.position + REACH:
            self._horizon.late_posts.note(post.arrival, post.position)
        await asyncio.gather(
            self._timelines.add([post.author_id], _NO_FLOOR + post.entry(own=True)),
            self._outboxes.add(post),
        )

    async def push(
        self,
        post: Post,
        after: follows.Cursor,
        checkpoint: Callable[[follows.Cursor], Awaitable[None]],
    ) -> None:
        """Whoever follows while this runs is either reached by it or backfilled."""
        run = _NO_FLOOR + post.entry()
        while True:
            start = post.author, after
            followers, after = (await self._chunks.get([start]))[start]
            await self._timelines.add(followers, run, self._horizon.active_window_days)
            if len(followers) < self._settings.fanout_chunk:
                return
            await checkpoint(after)

    async def backfill(self, user_id: str, author: int) -> None:
        """Celebrities are backfilled too, since they may have pushed posts from before."""
        # A timeline that is built later reads this follow from Postgres.
        if await self._timelines.exists(user_id):
            async with self._database.connection() as connection:
                selection = runs.Selection(pushed_by=[author])
                run = await runs.newest(connection, selection, self._settings.timeline_cap)
            await self._timelines.add([user_id], run)

    async def reset(self, user_ids: Sequence[str]) -> None:
        """Drops what is cached for readers whose follows changed in bulk."""
        await self._timelines.discard(user_ids)
        await self._viewers.forget(user_ids)

    async def _read_chunks(
        self, starts: list[tuple[int, follows.Cursor]]
    ) -> dict[tuple[int, follows.Cursor], tuple[list[str], follows.Cursor]]:
        async with self._database.connection() as connection:
            chunks = await follows.follower_chunks(connection, starts, self._settings.fanout_chunk)
        return dict(zip(starts, chunks, strict=True))
