"""Adds posts' entries to timelines and outboxes. Every step may be repeated."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from fanfold_server.events.types import PostCreated
from fanfold_server.infra.cluster.late_posts import REACH
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.timelines import followers, stored_segments
from fanfold_server.timelines.followers import Cursor
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.segments import FLOOR, entry_of
from fanfold_server.timelines.timelines import Timelines

_NO_FLOOR = FLOOR.pack(0)


@dataclass(frozen=True)
class Fanout:
    database: Database
    timelines: Timelines
    outboxes: Outboxes
    cluster: ClusterState
    settings: Settings

    async def publish(self, posts: Sequence[PostCreated]) -> None:
        """Writes each author's own keys, and each parent's. A pulled post needs nothing more."""
        for post in posts:
            if 0 < post.arrival <= post.position + REACH:
                self.cluster.late_posts.note(post.arrival, post.position)
        own = [([post.author_id], _NO_FLOOR + entry_of(post, is_own=True)) for post in posts]
        await asyncio.gather(self.timelines.add(own), self.outboxes.add(posts))

    async def push(
        self,
        posts: Mapping[PostCreated, Cursor],
        checkpoint: Callable[[PostCreated, Cursor], Awaitable[None]],
    ) -> None:
        """Adds each post to the timelines of its author's followers, from its cursor on.

        Whoever follows while this runs is either reached by it or backfilled.
        """
        limit = self.settings.fanout_chunk
        # Oldest first, since adding to a timeline is cheapest at its top.
        left = sorted(posts.items(), key=lambda push: push[0].position)
        while left:
            async with self.database.connection() as connection:
                starts = [(post.author, after) for post, after in left]
                chunks = await followers.chunks(connection, starts, limit)
            read = [(post, *chunk) for (post, _), chunk in zip(left, chunks, strict=True)]
            deliveries = [(user_ids, _NO_FLOOR + entry_of(post)) for post, user_ids, _ in read]
            await self.timelines.add(deliveries, self.cluster.active_window_days)
            left = [(post, after) for post, user_ids, after in read if len(user_ids) == limit]
            for post, after in left:
                await checkpoint(post, after)

    async def backfill(self, follows: Sequence[tuple[str, int]]) -> None:
        """Adds each author's pushed posts to that user's timeline. A celebrity may have some."""
        # A timeline that is built later reads its follows from Postgres.
        live = await self.timelines.existing([user_id for user_id, _ in follows])
        deliveries = []
        for user_id, author in follows:
            if user_id in live:
                async with self.database.connection() as connection:
                    selection = stored_segments.Selection(pushed_by=[author])
                    cap = self.settings.timeline_cap
                    segment = await stored_segments.newest(connection, selection, cap)
                deliveries.append(([user_id], segment))
        await self.timelines.add(deliveries)
