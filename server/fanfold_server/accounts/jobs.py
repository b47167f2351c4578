"""The job that carries an account's privacy, moderation or deletion to cached posts.

A cached post says how its author stands, so that a read needs no key for each author.
Until the old cached posts are gone, every server knows of the change from its cluster state.
"""

from collections.abc import Awaitable, Callable

from fanfold_server.accounts import erasure, store
from fanfold_server.accounts.writes import event_of
from fanfold_server.events import users
from fanfold_server.events.touches import Refresher
from fanfold_server.events.types import FeedsChanged
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Checkpoint, Job
from fanfold_server.posts import store as stored_posts
from fanfold_server.posts.cache import SALT_LIFETIME_SECONDS, Posts
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, FLOOR, floor_of

_SPARE_SECONDS = 2


class AccountJobs:
    def __init__(
        self,
        database: Database,
        posts: Posts,
        refresher: Refresher,
        update_notifications: Callable[[int, bool], Awaitable[None]],
        checkpoint: Checkpoint,
        settings: Settings,
    ) -> None:
        self._database = database
        self._posts = posts
        self._refresher = refresher
        self._update_notifications = update_notifications
        self._checkpoint = checkpoint
        self._chunk = settings.fanout_chunk
        # An evicted post can still be on its way to a hot copy, and from there reach an LRU.
        self._lingering_seconds = (
            settings.lease_seconds
            + SALT_LIFETIME_SECONDS
            + settings.post_lru_seconds
            + _SPARE_SECONDS
        )

    async def run(self, job: Job) -> None:
        async with self._database.connection() as connection:
            account = await users.get(connection, job.subject["user_id"])
        if account is None:
            return
        await self._refresher.in_job([event_of(account)])
        if feed_of(account.user_id):
            await self._evict_group(job, account.number)
        else:
            await self._evict_posts(job, account.number)
            await self._evict_replies(account.number)
        if account.deleted:
            async with self._database.connection() as connection:
                owned = await store.feeds_of(connection, account.number)
            await self._refresher.in_job([FeedsChanged(owned)])
        await self._update_notifications(account.number, account.deleted)
        async with self._database.connection() as connection:
            seconds = self._lingering_seconds
            await store.forget_change(connection, account.number, job.position, seconds)
        if account.deleted:
            await erasure.erase(self._database, account.number, self._chunk)
            await self._refresher.in_job([event_of(account)])

    async def _evict_posts(self, job: Job, author: int) -> None:
        """The job's progress is the position under which posts are still to be evicted."""
        selection = stored_segments.Selection(pushed_by=[author], pulled_from=[author])
        below = job.progress or TOP
        while below:
            async with self._database.connection() as connection:
                segment = await stored_segments.newest(connection, selection, self._chunk, below)
            entries = ENTRY.iter_unpack(segment[FLOOR.size :])
            await self._posts.evict([position for position, _, _ in entries])
            if below := floor_of(segment):
                await self._checkpoint(job, below)

    async def _evict_replies(self, author: int) -> None:
        """A cached reply also says whether the author who began its thread is private."""
        positions = [TOP]
        while positions:
            async with self._database.connection() as connection:
                positions = await stored_posts.in_threads_of(
                    connection, author, positions[-1], self._chunk
                )
            await self._posts.evict(positions)

    async def _evict_group(self, job: Job, group: int) -> None:
        """A cached post names its groups, and so do the replies below it. Progress is as above."""
        below = job.progress or TOP
        while True:
            async with self._database.connection() as connection:
                positions = await stored_posts.in_group(connection, group, below, self._chunk)
                if not positions:
                    return
                threads = await stored_posts.with_posts_below(connection, positions)
            await self._posts.evict(threads)
            await self._checkpoint(job, below := positions[-1])
