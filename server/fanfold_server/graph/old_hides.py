"""Blocking and muting."""

from fanfold_server.events.transaction import Change, Writes
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.graph import follows, hides
from fanfold_server.graph.model import Hide
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind


class HideWrites(Writes):
    async def hide(self, kind: Hide, user_id: str, target_id: str, request_id: str) -> None:
        affected, is_block = affected_by(kind, user_id, target_id), kind is Hide.BLOCK
        async with self._change(
            user_id, request_id, kind, target_id=target_id, locks_target=is_block
        ) as change:
            user, target = change.user.number, change.target.number
            if change.is_new:
                change.require_live_target()
                if await hides.add(change.connection, user, target, kind):
                    await change.add_job(Queue.FOLLOW, JobKind.HIDES, user_ids=affected)
                    if is_block:
                        await _end_follows(change)
        await self._show(self.caches.hidden.forget(affected))

    async def unhide(self, kind: Hide, user_id: str, target_id: str, request_id: str) -> None:
        affected, is_block = affected_by(kind, user_id, target_id), kind is Hide.BLOCK
        async with self._change(
            user_id, request_id, f"un{kind}", target_id=target_id, locks_target=is_block
        ) as change:
            user, target = change.user.number, change.target.number
            if change.is_new and await hides.remove(change.connection, user, target, kind):
                await change.add_job(Queue.FOLLOW, JobKind.HIDES, user_ids=affected)
                if is_block:
                    # An import that raced with the block may have left a follow behind it.
                    await _end_follows(change)
                else:
                    await backfill_unhidden(change, change.user, change.target)
            if change.is_new:
                await change.keep_from_imports(change.user, Thing(kind), target)
        await self._show(self.caches.hidden.forget(affected))


async def backfill_unhidden(change: Change, follower: Account, followee: Account) -> None:
    """A timeline that was built while the followee was hidden lacks their posts."""
    if await follows.exists(change.connection, follower.number, followee.number):
        subject = {"user_id": follower.user_id, "target": followee.number}
        await change.add_job(Queue.FOLLOW, JobKind.FOLLOW, **subject)


def affected_by(kind: Hide, user_id: str, target_id: str) -> list[str]:
    return [user_id, target_id] if kind is Hide.BLOCK else [user_id]


async def _end_follows(change: Change) -> None:
    for follower, followee in (change.user, change.target), (change.target, change.user):
        await follows.delete(change.connection, follower.number, followee.number)
        await change.keep_from_imports(follower, Thing.FOLLOW, followee.number)
