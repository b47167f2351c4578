"""Drops what an import has outdated, so that the next read takes it from Postgres."""

import asyncio
from collections.abc import Awaitable, Callable

from fanfold_server.app.caches import Caches
from fanfold_server.graph import follows
from fanfold_server.infra.redis.scans import all_readers
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Job
from fanfold_server.posts import store as posts
from fanfold_server.transfer.imports import imported_posts
from fanfold_server.transfer.imports import store as imports

# Up to this many keys, listing the live timelines costs less than listing a batch's followers.
_FEW_KEYS = 20_000
_LATER_JOBS = 50
_AUTHORS_AT_ONCE = 50


class Imported:
    def __init__(self, caches: Caches, settings: Settings) -> None:
        self._caches = caches
        self._database = caches.database
        self._chunk = settings.fanout_chunk

    async def posts(self, job: Job, checkpoint: Callable[[int], Awaitable[None]]) -> None:
        """Its progress is the last author whose followers are done."""
        caches, subject = self._caches, job.subject
        await caches.timelines.discard(subject["user_ids"])
        await caches.outboxes.discard_profiles(subject["user_ids"])
        await caches.outboxes.discard_replies(subject["parents"])
        await caches.outboxes.discard(subject["pulled_from"])
        authors = [author for author in subject["pushed_by"] if author > (job.progress or 0)]
        if (readers := await all_readers(caches.redis, caches.keys, _FEW_KEYS)) is not None:
            await self._drop_among(readers, authors)
            return
        async with self._database.connection() as connection:
            left = await imports.left_to_later_jobs(connection, job.position, _LATER_JOBS)
        authors = [author for author in authors if author not in left]
        for start in range(0, len(authors), _AUTHORS_AT_ONCE):
            await self._drop_followers(some := authors[start : start + _AUTHORS_AT_ONCE])
            await checkpoint(some[-1])

    async def counts(self, positions: list[int], user_ids: list[str]) -> None:
        for start in range(0, len(positions), self._chunk):
            some = positions[start : start + self._chunk]
            async with self._database.transaction() as connection:
                await posts.compact_counts(connection, some)
            await self._caches.posts.evict(some)
        await self._caches.reactions.forget(*user_ids)

    async def signals(self, positions: list[int], user_ids: list[str]) -> None:
        await self._caches.posts.evict(positions)
        for start in range(0, len(user_ids), self._chunk):
            some = user_ids[start : start + self._chunk]
            await asyncio.gather(*map(self._caches.signals.forget, some))

    async def threads(self, positions: list[int]) -> None:
        """For posts that were hidden, or shown again."""
        async with self._database.connection() as connection:
            stale = await imported_posts.with_posts_below(connection, positions)
        for start in range(0, len(stale), self._chunk):
            await self._caches.posts.evict(stale[start : start + self._chunk])

    async def _drop_among(self, readers: list[str], authors: list[int]) -> None:
        for start in range(0, len(readers), self._chunk):
            async with self._database.connection() as connection:
                some = readers[start : start + self._chunk]
                followers = await imports.following_any(connection, some, authors)
            await self._caches.timelines.discard(followers)

    async def _drop_followers(self, authors: list[int]) -> None:
        starts = [(author, follows.START) for author in authors]
        while starts:
            async with self._database.connection() as connection:
                chunks = await follows.follower_chunks(connection, starts, self._chunk)
            await self._caches.timelines.discard([it for found, _ in chunks for it in found])
            starts = [
                (author, after)
                for (author, _), (found, after) in zip(starts, chunks, strict=True)
                if len(found) == self._chunk
            ]
