"""Versioned follows, blocks, mutes and privacy."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from fanfold_server.accounts.writes import AccountWrites, store_account
from fanfold_server.events import versions
from fanfold_server.events.transaction import Change
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.graph import follows, hides, histories
from fanfold_server.graph.history import (
    Move,
    Outcome,
    Privacy,
    Standing,
    Step,
    outcome,
    worth_keeping,
)
from fanfold_server.graph.model import Hide
from fanfold_server.graph.old_hides import affected_by, backfill_unhidden
from fanfold_server.graph.writes import begin_follow, end_follow
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind


class ReplayedPeople(AccountWrites):
    async def move(self, follower_id: str, followee_id: str, *steps: Step) -> Standing:
        async with self._pair(follower_id, followee_id) as change:
            standing = await self._move(change, change.user, change.target, steps)
        await self._show(self.caches.viewers.forget([follower_id]))
        return standing

    async def set_hidden(
        self, kind: Hide, user_id: str, target_id: str, is_hidden: bool, version: int
    ) -> None:
        affected = affected_by(kind, user_id, target_id)
        async with self._pair(user_id, target_id) as change:
            connection, user, target = change.connection, change.user, change.target
            if user.deleted or target.deleted:
                return
            pairs = [(user, target), (target, user)][: len(affected)]
            if is_hidden and kind is Hide.BLOCK:
                # Even a block that has been lifted since ended the follows before it.
                for pair in pairs:
                    await self._move(change, *pair, [Step(version, Move.END)])
            store = hides.add if is_hidden else hides.remove
            if await versions.claim(
                connection, user.number, Thing(kind), target.number, version
            ) and await store(connection, user.number, target.number, kind):
                await change.add_job(Queue.FOLLOW, JobKind.HIDES, user_ids=affected)
                if not is_hidden:
                    for pair in pairs:
                        await backfill_unhidden(change, *pair)
        await self._show(self.caches.hidden.forget(affected))

    async def set_private(self, user_id: str, private: bool | None, version: int) -> Account:
        async with self._pair(user_id) as change:
            if private is None:
                return change.user
            account, moved = await self._set_private(change, private, version)
        await self._show(self._apply(user_id))
        await self._show(self.caches.fanout.reset(moved))
        return account

    def _pair(self, user_id: str, target_id: str = "") -> AbstractAsyncContextManager[Change]:
        # The target's lock keeps a change of their privacy from passing a request to follow them.
        return self._change(user_id, "", target_id=target_id, locks_target=True, takes_deleted=True)

    async def _move(
        self, change: Change, follower: Account, followee: Account, new: Sequence[Step]
    ) -> Standing:
        if follower.deleted or followee.deleted:
            return Standing.NONE
        connection, pair = change.connection, (follower.number, followee.number)
        steps = await histories.of_follow(connection, *pair)
        privacy = await histories.of_privacy(connection, followee)
        found = await follows.standing(connection, *pair)
        if found != outcome(steps, privacy).standing:
            latest = max((step.version for step in steps), default=versions.NONE)
            steps = worth_keeping([*steps, Step(latest, Move.FOUND, found)])
        before = outcome(steps, privacy)
        if steps := worth_keeping([*new, *steps]):
            await histories.store_follow(connection, *pair, steps)
        await _bring_about(change, follower, followee, before, after := outcome(steps, privacy))
        return after.standing

    async def _set_private(
        self, change: Change, private: bool, version: int
    ) -> tuple[Account, list[str]]:
        """Also returns whose requests to follow it has come out otherwise."""
        connection, account = change.connection, change.user
        old = await histories.of_privacy(connection, account)
        if account.deleted or version in dict(old.changes):
            return account, []
        if not old.changes:
            await histories.add_privacy(connection, account.number, versions.NONE, account.private)
        await histories.add_privacy(connection, account.number, version, private)
        if private != account.private and all(version > other for other, _ in old.changes):
            await store_account(change, account := account._replace(private=private))

        if private == old.at(version):
            return account, []
        return account, await _judge_asks_again(change, account, old, version)


async def _judge_asks_again(
    change: Change, account: Account, old: Privacy, version: int
) -> list[str]:
    """Those from this version up to the account's next change. Returns whose have moved."""
    connection, moved = change.connection, []
    new = await histories.of_privacy(connection, account)
    last = next((later - 1 for later, _ in old.changes if later > version), versions.HIGHEST)
    for asker in await histories.asked_between(connection, account.number, version, last):
        before, after = outcome(asker.steps, old), outcome(asker.steps, new)
        if asker.standing == before.standing != after.standing:
            moved.append((asker, after))
    user_ids = [asker.user_id for asker, _ in moved]
    if moved:
        await histories.move_askers(connection, account.number, moved)
        await change.add_job(Queue.IMPORT, JobKind.RESET, user_ids=user_ids)
    return user_ids


async def _bring_about(
    change: Change, follower: Account, followee: Account, before: Outcome, after: Outcome
) -> None:
    if after == before:
        return
    connection, pair = change.connection, (follower.number, followee.number)
    if after.standing == Standing.FOLLOWING:
        await begin_follow(change, follower, followee)
        if after.affinity is not None or after.close_friend is not None:
            await follows.update(connection, *pair, after.affinity, after.close_friend)
            await change.add_job(Queue.FOLLOW, JobKind.VIEWERS, user_ids=[follower.user_id])
    elif after.standing != before.standing:
        await end_follow(change, follower, followee)
        if after.standing == Standing.REQUESTED:
            await follows.request(connection, *pair)
