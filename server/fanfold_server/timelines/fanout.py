"""Adds posts' entries to timelines and outboxes. Every step may be repeated."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fanfold_server.events.types import PostCreated
from fanfold_server.infra.cluster.late_posts import REACH
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.timelines import followers, stored_segments
from fanfold_server.timelines.followers import Cursor
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.public import PublicPosts
from fanfold_server.timelines.segments import FLOOR, entry_of
from fanfold_server.timelines.timelines import Delivery, Timelines

_NO_FLOOR = FLOOR.pack(0)


class Push(NamedTuple):
    post: PostCreated
    # Those of its author and groups whose followers are still to get it.
    sources: Sequence[int]
    # How far it has come among the first one's followers.
    after: Cursor = followers.START


@dataclass(frozen=True)
class Fanout:
    database: Database
    timelines: Timelines
    outboxes: Outboxes
    public: PublicPosts
    cluster: ClusterState
    settings: Settings

    async def publish(self, posts: Sequence[PostCreated]) -> None:
        """Writes each author's own keys, each parent's and each group's."""
        for post in posts:
            if 0 < post.arrival <= post.position + REACH:
                self.cluster.late_posts.note(post.arrival, post.position)
        self.public.add(posts)
        own = [([post.author_id], _NO_FLOOR + entry_of(post, is_own=True)) for post in posts]
        await asyncio.gather(self.timelines.add(own), self.outboxes.add(posts))

    async def push(
        self, pushes: Sequence[Push], checkpoint: Callable[[Push], Awaitable[None]]
    ) -> None:
        """Adds each post to the timelines of its sources' followers.

        Whoever follows while this runs is either reached by it or backfilled.
        """
        limit = self.settings.fanout_chunk
        # Oldest first, since adding to a timeline is cheapest at its top.
        left = sorted((it for it in pushes if it.sources), key=lambda push: push.post.position)
        while left:
            async with self.database.connection() as connection:
                starts = [(push.sources[0], push.after) for push in left]
                chunks = await followers.chunks(connection, starts, limit)
            read = [(push, *chunk) for push, chunk in zip(left, chunks, strict=True)]
            deliveries = [_delivery(push, user_ids) for push, user_ids, _ in read]
            await self.timelines.add(deliveries, self.cluster.active_window_days)
            left = []
            for (post, sources, _), user_ids, after in read:
                if len(user_ids) == limit:
                    left.append(Push(post, sources, after))
                    await checkpoint(left[-1])
                elif len(sources) > 1:
                    left.append(Push(post, sources[1:]))

    async def backfill(self, follows: Sequence[tuple[str, int]]) -> None:
        """Adds each source's pushed posts to that user's timeline. A celebrity may have some."""
        # A timeline that is built later reads its follows from Postgres.
        live = await self.timelines.existing([user_id for user_id, _ in follows])
        deliveries = []
        for user_id, author in follows:
            if user_id in live:
                async with self.database.connection() as connection:
                    selection = stored_segments.Selection(pushed_by=[author], reader=user_id)
                    cap = self.settings.timeline_cap
                    segment = await stored_segments.newest(connection, selection, cap)
                deliveries.append(([user_id], segment))
        await self.timelines.add(deliveries)


def _delivery(push: Push, user_ids: list[str]) -> Delivery:
    if push.sources[0] != push.post.author:
        # The author may follow the group, and has the post already, flagged as their own.
        user_ids = [user_id for user_id in user_ids if user_id != push.post.author_id]
    return user_ids, _NO_FLOOR + entry_of(push.post)
