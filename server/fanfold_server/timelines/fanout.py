"""Carries a committed change to the timelines and outboxes. Every step may be repeated."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from fanfold_server.graph import follows
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.batcher import Batcher
from fanfold_server.infra.cluster.late_posts import REACH
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.posts.model import Post
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.segments import FLOOR
from fanfold_server.timelines.timelines import Timelines

_NO_FLOOR = FLOOR.pack(0)


class Fanout:
    def __init__(
        self,
        database: Database,
        timelines: Timelines,
        outboxes: Outboxes,
        viewers: Viewers,
        cluster: ClusterState,
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._timelines = timelines
        self._outboxes = outboxes
        self._viewers = viewers
        self._cluster = cluster
        self._settings = settings
        self._chunks = Batcher(self._read_chunks, background)

    async def publish(self, post: Post) -> None:
        """Writes the author's own keys, and the parent's. A pulled post needs nothing more."""
        if 0 < post.arrival <= post.position + REACH:
            self._cluster.late_posts.note(post.arrival, post.position)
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
            await self._timelines.add(followers, run, self._cluster.active_window_days)
            if len(followers) < self._settings.fanout_chunk:
                return
            await checkpoint(after)

    async def backfill(self, user_id: str, author: int) -> None:
        """Celebrities are backfilled too, since they may have pushed posts from before."""
        # A timeline that is built later reads this follow from Postgres.
        if await self._timelines.exists(user_id):
            async with self._database.connection() as connection:
                selection = stored_segments.Selection(pushed_by=[author])
                run = await stored_segments.newest(
                    connection, selection, self._settings.timeline_cap
                )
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
