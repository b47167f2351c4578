"""Creating, updating and deleting named feeds.

With versions, an update or a delete can come before the create. A feed has its row from the first
write that names it, so those need not wait.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.accounts.writes import change_accounts, judge_requests_again
from fanfold_server.events import feeds
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.feeds import Feed
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import (
    AccountDeleted,
    FeedsChanged,
    FollowsChanged,
    PostArrived,
    PostAwaited,
)
from fanfold_server.events.users import Account
from fanfold_server.events.versions import NONE, Thing
from fanfold_server.graph.history import PRIVATE
from fanfold_server.infra.errors import FailedPrecondition, FeedIdTaken, FeedNotFound, NotTheOwner
from fanfold_server.named_feeds import store
from fanfold_server.posts import deferred

MAX_PAYLOAD_BYTES = 8_192
FIELD_THINGS = {"payload": Thing.FEED_PAYLOAD, "post_policy": Thing.POST_POLICY}


@dataclass
class FeedChange(Change):
    account_id: str

    def users(self) -> dict[str, bool]:
        return {self.user_id: True, self.account_id: True}


@dataclass
class _FieldsChange(FeedChange):
    """Its result is the Feed."""

    # None leaves a value as it is.
    payload: bytes | None
    post_policy: str | None

    def owned(self) -> Sequence[Hashable]:
        return [self.account_id]

    def applied_to(self, feed: Feed, transaction: Transaction) -> Feed:
        """Each field takes the value of its highest version."""
        if feed.deleted:
            return feed
        versions, version = transaction.versions, self.version
        given = {
            name: value
            for name, thing in FIELD_THINGS.items()
            if (value := getattr(self, name)) is not None
            and (version is None or versions.claim(feed.number, thing, 0, version))
        }
        return feed._replace(**given)


@dataclass
class CreateFeed(_FieldsChange):
    kind: str
    private: bool
    user_field = "owner_id"

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[CreateFeed]]") -> None:
        connection, most = transaction.connection, transaction.settings.max_owned_feeds
        stored = await _load(transaction, writes)
        owners = {write.user.number for write in writes if write.version is None}
        counts, changed = await store.owned_counts(connection, owners, most), {}
        for write in writes:
            change, feed, owner = write.change, stored[write.change.account_id], write.user.number
            if write.earlier:
                continue
            with write:
                if write.version is None:
                    if feed.kind or feed.deleted:
                        raise FeedIdTaken
                    if counts[owner] >= most:
                        message = f"a user can own at most {most:,} feeds"
                        raise FailedPrecondition("TOO_MANY_FEEDS", message)
                    counts[owner] += 1
                created = feed._replace(owner=owner, kind=change.kind, private=change.private)
                if feed.kind is None:
                    created = created._replace(create_time=None)
                elif created != feed:
                    raise FeedIdTaken
                changed[write] = change.applied_to(created, transaction)
        await _save(transaction, writes, list(changed.values()))
        made = [write for write in changed if stored[write.change.account_id].kind is None]
        for write, feed in changed.items():
            if feed != (old := stored[feed.account_id]):
                kind = pb.EVENT_TYPE_FEED_UPDATED if old.kind else pb.EVENT_TYPE_FEED_CREATED
                write.log(LogEvent(kind, write.user_id, feed_id=feed.feed_id))
        await announce(transaction, [(write, write.result) for write in made])
        for write in writes:
            if not write.error:
                write.confirm(FeedsChanged([write.result.feed_id]))
                write.confirm(FollowsChanged([write.user_id]))

    def content(self) -> tuple[object, ...]:
        return "feed", self.account_id, self.kind, self.private, self.post_policy, self.payload


class UpdateFeed(_FieldsChange):
    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[_FieldsChange]]) -> None:
        stored, changed = await _load(transaction, writes), []
        for write in writes:
            feed = stored[write.change.account_id]
            if write.earlier:
                continue
            with write:
                if write.version is None:
                    feed.require_owner(write.user.number)
                    transaction.keep_from_imports(feed.number, Thing.FEED_PAYLOAD)
                changed.append(write.change.applied_to(feed, transaction))
                # One that comes ahead of the create shows in the create's event.
                if changed[-1] != feed and feed.kind:
                    kind = pb.EVENT_TYPE_FEED_UPDATED
                    write.log(LogEvent(kind, write.user_id, feed_id=feed.feed_id))
        await _save(transaction, writes, changed)

    def content(self) -> tuple[object, ...]:
        return "update feed", self.account_id, self.post_policy, self.payload


class DeleteFeed(FeedChange):
    # A group outlasts its owner, and the app must still be able to delete it.
    is_slow = takes_deleted_user = True

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[FeedChange]]) -> None:
        stored = await feeds.of(transaction.connection, [it.change.account_id for it in writes])
        deleted = []
        for write in writes:
            feed = stored[write.change.account_id]
            account = transaction.accounts[feed.account_id]
            with write:
                if write.version is None and feed.kind is None:
                    raise FeedNotFound
                if write.version is None and feed.owner != write.user.number:
                    raise FeedNotFound if feed.deleted else NotTheOwner
                if not account.deleted:
                    deleted.append((write, account._replace(deleted=True)))
                    kind = pb.EVENT_TYPE_FEED_DELETED
                    write.log(LogEvent(kind, write.user_id, feed_id=feed.feed_id))
                write.confirm(AccountDeleted(account.user_id, account.number))
        await change_accounts(transaction, deleted)

    def content(self) -> tuple[object, ...]:
        return "delete feed", self.account_id

    def owned(self) -> Sequence[Hashable]:
        return [self.account_id]

    def reaches_far(self) -> bool:
        return True


async def announce(transaction: Transaction, made: Sequence[tuple[Write[Change], Feed]]) -> None:
    """Lets the writes that named each new feed before it was created take effect."""
    connection, orphans = transaction.connection, []
    by_write = defaultdict[Write[Change], list[Feed]](list)
    awaited = await deferred.awaited_among(connection, [feed.account_id for _, feed in made])
    asked = await store.asked_early(connection, [feed.number for _, feed in made])
    for write, feed in made:
        account = Account(feed.number, feed.account_id, feed.private, deleted=False, erased=False)
        account = transaction.accounts.get(feed.account_id, account)._replace(private=feed.private)
        transaction.accounts[feed.account_id] = account
        by_write[write].append(feed)
        if feed.account_id in awaited:
            write.emit(PostArrived(feed.account_id))
        else:
            write.confirm(PostAwaited(feed.account_id))
        if feed.deleted and not account.deleted:
            orphans.append((write, account._replace(deleted=True)))
        elif feed.number in asked and not feed.deleted:
            await judge_requests_again(
                transaction, write, feed.account_id, PRIVATE, NONE, feed.owner
            )
    for write, its_feeds in by_write.items():
        write.emit(FeedsChanged([feed.feed_id for feed in its_feeds]))
        # An owner's viewer record may be from before they existed, and so lack their number.
        write.emit(FollowsChanged(list({feed.owner_id for feed in its_feeds})))
    # A list or a collection whose owner is deleted already would otherwise never be erased.
    await change_accounts(transaction, orphans)


async def _load(
    transaction: Transaction, writes: Sequence[Write[_FieldsChange]]
) -> dict[str, Feed]:
    stored = await feeds.of(transaction.connection, [write.change.account_id for write in writes])
    await transaction.versions.load(
        (stored[write.change.account_id].number, thing, 0)
        for write in writes
        if write.version is not None
        for thing in FIELD_THINGS.values()
    )
    return stored


async def _save(
    transaction: Transaction, writes: Sequence[Write[_FieldsChange]], changed: Sequence[Feed]
) -> None:
    """Each write's result is its feed as it then stands."""
    await store.save(transaction.connection, changed)
    saved = await feeds.of(transaction.connection, [write.change.account_id for write in writes])
    for write in writes:
        write.result = saved[write.change.account_id]
