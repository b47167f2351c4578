"""Moderating accounts and posts, hiding replies, and ending timed states.

Nothing is removed from any source, so whatever becomes visible again is back in its place.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fanfold.v1 import admin_pb2
from fanfold_server.accounts.writes import change_accounts, event_of
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.steps import post_named
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import PostEdited, PostsModerated
from fanfold_server.events.writer import Writer
from fanfold_server.infra.errors import (
    FailedPrecondition,
    PermissionDenied,
    PostNotFound,
    UserDeleted,
)
from fanfold_server.infra.limits import require_in_future
from fanfold_server.infra.postgres.database import Database
from fanfold_server.moderation import store
from fanfold_server.moderation.model import Decision, Key, Kind, State
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Post

_ENDED_AT_ONCE = 100


@dataclass
class _Deciding(Change):
    decision: Decision

    def post_ids(self) -> Sequence[str]:
        return [] if self.decision.kind is Kind.USER else [self.decision.subject]

    def owned(self) -> Sequence[Hashable]:
        return list(map(post_named, self.post_ids())) or [self.user_id]

    def content(self) -> tuple[object, ...]:
        kind, subject, state, reason, expire_ms, *_ = self.decision
        return "moderate", str(kind), subject, int(state), reason, expire_ms


class Moderate(_Deciding):
    """Its user ID is empty for a post. Its result is the Decision in force, and Postgres's time."""

    is_slow = True
    takes_deleted_user = True

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[_Deciding]]) -> None:
        found = await _posts_of(transaction, writes)
        await transaction.admit_as({write: post.author_id for write, post in found.items()})
        for write in writes:
            with write:
                if write.version is None and not (write.error or write.earlier):
                    _judge(write, found.get(write))
        now_ms = await store.now_ms(transaction.connection)
        for write in await _settle(transaction, writes, now_ms):
            if (decision := write.change.decision).kind is Kind.USER:
                write.log(LogEvent(admin_pb2.EVENT_TYPE_USER_MODERATED, write.user_id))
            else:
                kind = admin_pb2.EVENT_TYPE_POST_MODERATED
                write.log(LogEvent(kind, write.user_id, post_id=decision.subject))
        stored = await store.find(transaction.connection, [it.change.decision.key for it in writes])
        for write in writes:
            key = write.change.decision.key
            write.result = stored.get(key) or Decision(*key, State.VISIBLE), now_ms

    def reaches_far(self) -> bool:
        return True


def _judge(write: Write[_Deciding], post: Post | None) -> None:
    decision = write.change.decision
    if decision.kind is Kind.POST and (post is None or post.deleted):
        raise PostNotFound
    if write.user.deleted:
        raise UserDeleted("user_id")
    require_in_future(decision.expire_ms and decision.expire_ms * 1000)


class HideReply(_Deciding):
    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[_Deciding]]) -> None:
        connection = transaction.connection
        live = [write for write in writes if write.version is None and not write.earlier]
        found = await _posts_of(transaction, live)
        roots = await posts.at_positions(connection, [post.root for post in found.values()])
        named = [(write.change.decision.subject, write.viewer) for write in found]
        subjects = await posts.subjects(connection, named)
        for write in live:
            with write:
                post = found.get(write)
                if post is None or post.deleted:
                    raise PostNotFound
                # Even a block does not stop them, or a reply's author could keep it in the thread.
                if post.root and roots[post.root].author == write.user.number:
                    continue
                if not subjects[post.post_id, write.viewer].is_visible:
                    raise PostNotFound
                if not post.reply_to:
                    raise FailedPrecondition("NOT_A_REPLY", "only a reply can be hidden")
                message = "only the author of the thread's first post can hide a reply"
                raise PermissionDenied("NOT_THE_AUTHOR", message)
        for write in await _settle(transaction, writes, now_ms=0):
            _, post_id, state, *_ = write.change.decision
            is_hidden = state is State.HIDDEN
            kind = (
                admin_pb2.EVENT_TYPE_REPLY_HIDDEN
                if is_hidden
                else admin_pb2.EVENT_TYPE_REPLY_UNHIDDEN
            )
            write.log(LogEvent(kind, write.user_id, post_id=post_id))


class _EndTimed(_Deciding):
    """Reads go by the time anyway. This brings badges and watchers up to date."""

    takes_deleted_user = True

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[_Deciding]]) -> None:
        stored = await lock(transaction, [write.change.decision.key for write in writes])
        now_ms = await store.now_ms(transaction.connection)
        found = [(write, stored.get(write.change.decision.key)) for write in writes]
        await decide(
            transaction,
            [(write, it.at(now_ms)) for write, it in found if it and it.at(now_ms) != it],
        )


async def end_timed(database: Database, writer: Writer) -> None:
    while True:
        async with database.connection() as connection:
            keys = await store.ended(connection, _ENDED_AT_ONCE)
        changes = [
            _EndTimed(subject if kind is Kind.USER else "", Decision(kind, subject, State.VISIBLE))
            for kind, subject in keys
        ]
        for write in await writer.write_all(changes):
            if write.error:
                raise write.error
        if len(keys) < _ENDED_AT_ONCE:
            return


async def lock(transaction: Transaction, keys: Collection[Key]) -> dict[Key, Decision]:
    """Returns the stored decisions. The users that they are about must be locked already."""
    await posts.lock(transaction.connection, [name for kind, name in keys if kind is not Kind.USER])
    await store.lock(transaction.connection)
    return await store.find(transaction.connection, keys)


async def decide(transaction: Transaction, made: Sequence[tuple[Write[Any], Decision]]) -> None:
    """Stores decisions whose subjects `lock` has locked, and tells every cache.

    An import must emit a PostsModerated for its posts itself.
    """
    connection, kept, accounts = transaction.connection, [], []
    found = await posts.lock(connection, [it.subject for _, it in made if it.kind is not Kind.USER])
    for write, decision in made:
        if decision.kind is Kind.USER:
            account = transaction.accounts[decision.subject]
            kept.append(decision._replace(account=account.number))
            accounts.append((write, account))
        elif write.change.is_import:
            # It emits one event for its whole batch, which spares a job for each post.
            stored = found.get(decision.subject)
            kept.append(decision._replace(account=stored.author if stored else 0))
        elif post := found.get(decision.subject):
            kept.append(decision._replace(account=post.author))
            write.emit(PostEdited(post.position))
            write.emit(PostsModerated([], [post.author_id, *filter(None, [write.user_id])]))
        else:
            kept.append(decision)
            write.emit(PostsModerated([decision.subject]))
    await store.put(connection, kept)
    await deferred.erase_reasons(connection, [it.subject for it in kept if not it.account])
    await posts.raise_revisions(connection, found)
    await change_accounts(transaction, accounts)


async def _posts_of(
    transaction: Transaction, writes: Sequence[Write[_Deciding]]
) -> Mapping[Write[_Deciding], Post]:
    """For the writes that name a stored post."""
    named = {write: post_id for write in writes for post_id in write.change.post_ids()}
    positions = await posts.positions_of(transaction.connection, named.values())
    stored = await posts.at_positions(transaction.connection, list(positions.values()))
    return {write: stored[positions[it]] for write, it in named.items() if it in positions}


async def _settle(
    transaction: Transaction, writes: Sequence[Write[_Deciding]], now_ms: int
) -> list[Write[_Deciding]]:
    """Stores the decisions that are the latest. Returns the writes that have changed a ruling."""
    writes = [write for write in writes if not write.error]
    stored = await lock(transaction, [write.change.decision.key for write in writes])
    found = await _posts_of(transaction, writes)
    made, changed = [], []
    for write in writes:
        new, post = write.change.decision, found.get(write)
        old = stored.get(new.key) or Decision(*new.key, State.VISIBLE)
        if new.kind is Kind.USER:
            write.confirm(event_of(write.user))
            is_gone = write.user.deleted
        else:
            write.confirm(PostEdited(post.position) if post else PostsModerated([new.subject]))
            is_gone = post is not None and post.deleted and not post.is_restorable
        is_stale = (
            write.version is not None and old.version is not None and write.version <= old.version
        )
        # Nothing would erase a decision about what is gone for good.
        if not (write.earlier or is_stale or is_gone):
            version = old.version if write.version is None else write.version
            made.append((write, new._replace(version=version)))
            if new.at(now_ms).ruling != old.at(now_ms).ruling:
                changed.append(write)
    await decide(transaction, made)
    return changed
