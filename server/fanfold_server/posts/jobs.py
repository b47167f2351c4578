"""The job of a post that was created, deleted or restored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from fanfold_server.events.touches import Refresher
from fanfold_server.events.types import PostCreated, PostDeleted, PostEvent, PostRestored
from fanfold_server.jobs.model import Checkpoint, Job, JobKind
from fanfold_server.posts.cache import Posts
from fanfold_server.posts.model import Post
from fanfold_server.timelines.fanout import Fanout
from fanfold_server.timelines.followers import START, Cursor


@dataclass(frozen=True)
class PostJobs:
    posts: Posts
    fanout: Fanout
    refresher: Refresher
    checkpoint: Checkpoint

    async def run(self, jobs: Sequence[Job]) -> None:
        """A job's progress is the last follow that its post has been pushed to."""
        stored = await self.posts.load(list({job.subject["position"] for job in jobs}))
        events = {_event(job, stored.get(job.subject["position"])): job for job in jobs}
        await self.refresher.before_reply(events)

        async def checkpoint(post: PostCreated, after: Cursor) -> None:
            await self.checkpoint(events[post], [after.create_time.isoformat(), after.tiebreak])

        pushes = {
            event: _cursor(job)
            for event, job in events.items()
            if isinstance(event, PostCreated) and not event.is_pulled
        }
        await self.fanout.push(pushes, checkpoint)
        # Last, since compacting a viral post's counts may have to wait.
        await self.refresher.after_reply(events)


def _event(job: Job, post: Post | None) -> PostEvent:
    """By how the post stands now, whichever write made the job."""
    if post is None:
        return PostDeleted(job.subject["position"])
    if job.kind == JobKind.RESTORE and not post.deleted:
        return PostRestored(**vars(post.event()))
    return post.event()


def _cursor(job: Job) -> Cursor:
    return (
        Cursor(datetime.fromisoformat(job.progress[0]), job.progress[1]) if job.progress else START
    )
