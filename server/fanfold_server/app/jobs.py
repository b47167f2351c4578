"""Says what runs each kind of job."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from fanfold_server.accounts.jobs import AccountJobs
from fanfold_server.app.caches import CacheWiring
from fanfold_server.events.types import STORED_WHOLE, event_of
from fanfold_server.events.writer import Writer
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Checkpoint, Job, JobKind
from fanfold_server.jobs.worker import Handler, Handlers
from fanfold_server.notifications.notifier import Notifier
from fanfold_server.posts.jobs import PostJobs
from fanfold_server.transfer.imports.jobs import ImportedPostJobs
from fanfold_server.transfer.release import Release

_RunOne = Callable[[Job], Awaitable[None]]


def job_handlers(
    caches: CacheWiring,
    writer: Writer,
    notifier: Notifier,
    checkpoint: Checkpoint,
    run_media_job: _RunOne | None,
    settings: Settings,
) -> Handlers:
    database, refresher, rebuilds = caches.database, caches.refresher, caches.rebuilds

    async def refresh(jobs: Sequence[Job]) -> None:
        await refresher.in_job(map(event_of, jobs))

    async def rebuild(job: Job) -> None:
        await rebuilds.rebuild(job.subject["user_id"], rebuilds.long_lease_seconds)

    posts = PostJobs(caches.posts, caches.fanout, refresher, checkpoint)
    notify = partial(notifier.account_changed, database)
    accounts = AccountJobs(database, caches.posts, refresher, notify, checkpoint, settings)
    imported = ImportedPostJobs(database, caches.timelines, refresher, checkpoint, settings)
    by_kind: dict[JobKind, Handler] = {
        # For most events, refreshing their keys is all that there is to do.
        **dict.fromkeys(STORED_WHOLE, refresh),
        JobKind.POST: posts.run,
        JobKind.RESTORE: posts.run,
        JobKind.RELEASE: _in_turn(Release(database, writer).run),
        JobKind.ACCOUNT: _in_turn(accounts.run),
        JobKind.IMPORTED_POSTS: _in_turn(imported.run),
        JobKind.REBUILD: _in_turn(rebuild),
    }
    if run_media_job:
        media_kinds = JobKind.CHECK, JobKind.TRANSCODE, JobKind.SWEEP
        by_kind |= dict.fromkeys(media_kinds, _in_turn(run_media_job))
    return Handlers(by_kind)


def _in_turn(run: _RunOne) -> Handler:
    async def handler(jobs: Sequence[Job]) -> None:
        for job in jobs:
            await run(job)

    return handler
