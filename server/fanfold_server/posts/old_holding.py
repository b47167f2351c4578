"""Holding a write until a post that it names has come."""

from contextlib import AbstractAsyncContextManager

from fanfold_server.events.transaction import Change, Writes
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.deferred import DeferredWrite
from fanfold_server.posts.model import Link


class ReplayedWrites(Writes):
    def _acting(self, user_id: str) -> AbstractAsyncContextManager[Change]:
        return self._change(user_id, request_id="", takes_deleted=True)


async def link_or_hold(connection: Connection, write: DeferredWrite) -> Link | None:
    """What the awaited ID stands for, hidden or not. With None, the write has been held."""
    if not (subject := await posts.subject(connection, write.awaited, reader=0)):
        await deferred.lock(connection, write.awaited)
        subject = await posts.subject(connection, write.awaited, reader=0)
    if subject:
        return subject.link
    await deferred.add(connection, write)
    return None


async def release_for(change: Change, post_id: str) -> None:
    """For a post that this change has stored or brought back."""
    await deferred.lock(change.connection, post_id)
    if await deferred.exists(change.connection, post_id):
        # There may be thousands, and this lane does not hold the watermark back.
        await change.add_job(Queue.REACTION, JobKind.RELEASE, post_id=post_id)
