"""What each kind of job does."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from fanfold_server.accounts.jobs import Accounts
from fanfold_server.app.caches import Caches
from fanfold_server.graph import follows
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Job, JobKind
from fanfold_server.posts.model import Post
from fanfold_server.transfer.imports.jobs import Imported

if TYPE_CHECKING:
    from fanfold_server.media.jobs import MediaJobs

Checkpoint = Callable[[Job, Any], Awaitable[None]]
# Makes the writes that were held for a post ID.
Release = Callable[[str], Awaitable[None]]


class Handlers:
    def __init__(
        self,
        caches: Caches,
        checkpoint: Checkpoint,
        media: "MediaJobs | None",
        release: Release,
        settings: Settings,
    ) -> None:
        self._release = release
        self._imported = Imported(caches, settings)
        self._media = media
        self._caches = caches
        self._accounts = Accounts(caches, settings)
        self._checkpoint = checkpoint

    async def run(self, job: Job) -> None:
        caches, subject = self._caches, job.subject
        match JobKind(job.kind):
            case JobKind.POST:
                await self._sync_post(job)
            case JobKind.RESTORE:
                await caches.posts.forget(subject["position"])
                await self._sync_post(job)
            case JobKind.RELEASE:
                await self._release(subject["post_id"])
            case JobKind.EDIT:
                await caches.posts.show_edit(subject["position"])
            case JobKind.COUNTS:
                await caches.posts.evict(subject.get("erased", ()))
                if subject["positions"]:
                    await caches.posts.recount(subject["positions"])
            case JobKind.REACTION:
                await asyncio.gather(
                    caches.posts.recount([subject["position"]]),
                    caches.reactions.renew(subject["user_id"]),
                    caches.follow_affinity(subject["user_id"], [subject["target"]]),
                )
            case JobKind.SIGNALS:
                await caches.signals.renew(subject["user_id"])
            case JobKind.FOLLOW:
                await caches.viewers.forget([subject["user_id"]])
                await caches.fanout.backfill(subject["user_id"], subject["target"])
            case JobKind.VIEWERS:
                await caches.viewers.forget(subject["user_ids"])
            case JobKind.HIDES:
                await caches.hidden.forget(subject["user_ids"])
            case JobKind.ACCOUNT:
                checkpoint = partial(self._checkpoint, job)
                await self._accounts.apply(
                    subject["user_id"], job.position, job.progress, checkpoint
                )
            case JobKind.RESET:
                await caches.fanout.reset(subject["user_ids"])
            case JobKind.IMPORTED_POSTS:
                await self._imported.posts(job, partial(self._checkpoint, job))
            case JobKind.IMPORTED_COUNTS:
                await self._imported.counts(**subject)
            case JobKind.IMPORTED_SIGNALS:
                await self._imported.signals(**subject)
            case JobKind.IMPORTED_THREADS:
                await self._imported.threads(**subject)
            case JobKind.REBUILD:
                await caches.rebuilds.rebuild(
                    subject["user_id"], caches.rebuilds.long_lease_seconds
                )
            case JobKind.CHECK | JobKind.TRANSCODE | JobKind.SWEEP:
                assert self._media, "only a worker with a bucket claims these"
                await self._media.run(JobKind(job.kind), subject["upload_id"])

    async def _sync_post(self, job: Job) -> None:
        caches = self._caches
        post = await caches.posts.load(job.subject["position"])
        if post is None:
            return
        if not post.deleted:
            await caches.fanout.publish(post)
            if not post.pulled:
                await self._push(job, post)
        if links := post.links:
            await caches.posts.recount([link.position for link in links])
            await caches.follow_affinity(post.author_id, [link.author for link in links])

    async def _push(self, job: Job, post: Post) -> None:
        async def checkpoint(after: follows.Cursor) -> None:
            await self._checkpoint(job, [after.create_time.isoformat(), after.tiebreak])

        after = follows.START
        if job.progress:
            after = follows.Cursor(datetime.fromisoformat(job.progress[0]), job.progress[1])
        await self._caches.fanout.push(post, after, checkpoint)
