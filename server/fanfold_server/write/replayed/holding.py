"""Holding a write until a post that it names has come."""

from contextlib import AbstractAsyncContextManager

from fanfold_server.model import JobKind, Lane, Link
from fanfold_server.store import held, posts
from fanfold_server.store.database import Connection
from fanfold_server.store.held import Held
from fanfold_server.write.changes import Change, Writes


class ReplayedWrites(Writes):
    def _acting(self, user_id: str) -> AbstractAsyncContextManager[Change]:
        return self._change(user_id, request_id="", takes_deleted=True)


async def link_or_hold(connection: Connection, write: Held) -> Link | None:
    """What the awaited ID stands for, hidden or not. With None, the write has been held."""
    if not (subject := await posts.subject(connection, write.awaited, reader=0)):
        await held.lock(connection, write.awaited)
        subject = await posts.subject(connection, write.awaited, reader=0)
    if subject:
        return subject.link
    await held.add(connection, write)
    return None


async def release_for(change: Change, post_id: str) -> None:
    """For a post that this change has stored or brought back."""
    await held.lock(change.connection, post_id)
    if await held.exists(change.connection, post_id):
        # There may be thousands, and this lane does not hold the watermark back.
        await change.add_job(Lane.REACTION, JobKind.RELEASE, post_id=post_id)
