"""Follows, and requests to follow."""

from fanfold_server.events import requests
from fanfold_server.events.transaction import Change, Writes
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.graph import follows
from fanfold_server.infra.errors import Blocked, FailedPrecondition, NotFound
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind

_REQUESTED = "requested"


class FollowWrites(Writes):
    async def follow(self, user_id: str, target_id: str, approved: bool, request_id: str) -> bool:
        """False if it led only to a request."""
        async with self._change(
            user_id, request_id, "follow", approved, target_id=target_id
        ) as change:
            is_following = change.write.outcome != _REQUESTED
            if change.is_new:
                is_following = await self._follow_or_ask(change, approved)
                if request_id and not is_following:
                    actor = change.user.number
                    await requests.set_outcome(change.connection, actor, request_id, _REQUESTED)
        await self._show(self.caches.viewers.forget([user_id]))
        return is_following

    async def unfollow(self, user_id: str, target_id: str, request_id: str) -> None:
        async with self._change(user_id, request_id, "unfollow", target_id=target_id) as change:
            if change.is_new:
                await end_follow(change, change.user, change.target)
                await change.keep_from_imports(change.user, Thing.FOLLOW, change.target.number)
        await self._show(self.caches.viewers.forget([user_id]))

    async def remove_follower(self, user_id: str, target_id: str, request_id: str) -> None:
        async with self._change(
            user_id, request_id, "remove", target_id=target_id, locks_target=True
        ) as change:
            if change.is_new:
                await end_follow(change, change.target, change.user)
                await change.keep_from_imports(change.target, Thing.FOLLOW, change.user.number)
        await self._show(self.caches.viewers.forget([target_id]))

    async def approve(self, user_id: str, target_id: str, request_id: str) -> None:
        async with self._change(
            user_id, request_id, "approve", target_id=target_id, locks_target=True
        ) as change:
            if change.is_new:
                standing = await self._relationship(change)
                if not (standing.requested_by or standing.followed_by):
                    raise NotFound("REQUEST_NOT_FOUND", "target_id has not asked to follow")
                await begin_follow(change, change.target, change.user)
                await change.keep_from_imports(change.target, Thing.FOLLOW, change.user.number)
        await self._show(self.caches.viewers.forget([target_id]))

    async def reject(self, user_id: str, target_id: str, request_id: str) -> None:
        async with self._change(
            user_id, request_id, "reject", target_id=target_id, locks_target=True
        ) as change:
            if change.is_new:
                pair = change.target.number, change.user.number
                await follows.drop_request(change.connection, *pair)
                if not await follows.exists(change.connection, *pair):
                    await change.keep_from_imports(change.target, Thing.FOLLOW, change.user.number)

    async def update(
        self,
        user_id: str,
        target_id: str,
        affinity: float | None,
        close_friend: bool | None,
        request_id: str,
    ) -> None:
        async with self._change(
            user_id, request_id, "update", affinity, close_friend, target_id=target_id
        ) as change:
            if change.is_new:
                pair = change.user.number, change.target.number
                if not await follows.update(change.connection, *pair, affinity, close_friend):
                    raise FailedPrecondition("NOT_FOLLOWING", "user_id does not follow target_id")
                await change.add_job(Queue.FOLLOW, JobKind.VIEWERS, user_ids=[user_id])
                await change.keep_from_imports(change.user, Thing.AFFINITY, change.target.number)
        await self._show(self.caches.viewers.forget([user_id]))

    async def _follow_or_ask(self, change: Change, approved: bool) -> bool:
        connection, user, target = change.connection, change.user, change.target
        change.require_live_target()
        standing = await self._relationship(change)
        if standing.blocking or standing.blocked_by:
            raise Blocked
        if standing.following:
            return True
        most = self.settings.max_follows
        if (
            not standing.requested
            and await follows.count_follows(connection, user.number, most) >= most
        ):
            message = f"a user can follow, or ask to follow, at most {most:,} accounts"
            raise FailedPrecondition("TOO_MANY_FOLLOWS", message)
        if target.private and not approved:
            await follows.request(connection, user.number, target.number)
            return False
        await begin_follow(change, user, target)
        if target.private or standing.requested:
            await change.keep_from_imports(user, Thing.FOLLOW, target.number)
        return True

    async def _relationship(self, change: Change) -> follows.Relationship:
        pair = change.user.user_id, change.target.user_id
        half_life_days = self.settings.affinity_half_life_days
        return await follows.relationship(change.connection, *pair, half_life_days)


async def begin_follow(change: Change, follower: Account, followee: Account) -> None:
    if await follows.insert(change.connection, follower, followee.number):
        subject = {"user_id": follower.user_id, "target": followee.number}
        await change.add_job(Queue.FOLLOW, JobKind.FOLLOW, **subject)


async def end_follow(change: Change, follower: Account, followee: Account) -> None:
    """Leaves the timeline alone: reads drop the entries."""
    if await follows.delete(change.connection, follower.number, followee.number):
        await change.add_job(Queue.FOLLOW, JobKind.VIEWERS, user_ids=[follower.user_id])
