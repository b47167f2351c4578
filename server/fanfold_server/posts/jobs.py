"""The job of a post that was created, deleted or restored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from fanfold_server.events.touches import Refresher
from fanfold_server.events.types import PostCreated, PostDeleted, PostEvent
from fanfold_server.jobs.model import Checkpoint, Job, JobKind
from fanfold_server.posts.cache import Posts
from fanfold_server.posts.model import Post
from fanfold_server.timelines.fanout import Fanout, Push
from fanfold_server.timelines.followers import START, Cursor


@dataclass(frozen=True)
class PostJobs:
    posts: Posts
    fanout: Fanout
    refresher: Refresher
    checkpoint: Checkpoint

    async def run(self, jobs: Sequence[Job]) -> None:
        """A job's progress is the last follow that its post has been pushed to, and its source."""
        stored = await self.posts.load(list({job.subject["position"] for job in jobs}))
        events = {_event(job, stored.get(job.subject["position"])): job for job in jobs}
        await self.refresher.before_reply(events)

        async def checkpoint(push: Push) -> None:
            progress = [push.after.create_time.isoformat(), push.after.tiebreak, push.sources[0]]
            await self.checkpoint(events[push.post], progress)

        pushes = [_push(it, job) for it, job in events.items() if isinstance(it, PostCreated)]
        await self.fanout.push(pushes, checkpoint)
        # Last, since compacting a viral post's counts may have to wait.
        await self.refresher.after_reply(events)


def _event(job: Job, post: Post | None) -> PostEvent:
    """By how the post stands now, whichever write made the job."""
    if post is None:
        return PostDeleted(job.subject["position"])
    return post.restore_event() if job.kind == JobKind.RESTORE else post.event()


def _push(post: PostCreated, job: Job) -> Push:
    sources = post.sources(is_pulled=False)
    if not job.progress:
        return Push(post, sources)
    time, tiebreak, *source = job.progress
    # A stored job with no source in its progress was at the post's author.
    reached = source[0] if source else post.author
    after = Cursor(datetime.fromisoformat(time), tiebreak) if reached in sources else START
    return Push(post, [source for source in sources if source >= reached], after)
