"""Adding a post to a collection, and removing one from a collection or a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fanfold.v1.admin_pb2 import EVENT_TYPE_ADDED_TO_FEED, EVENT_TYPE_REMOVED_FROM_FEED
from fanfold_server.events import feeds
from fanfold_server.events.changes import Write
from fanfold_server.events.feeds import Feed, Kind
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import FeedsChanged, PostEdited
from fanfold_server.events.versions import Thing
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import (
    FailedPrecondition,
    NotTheOwner,
    PostNotFound,
    WrongKindOfFeed,
)
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.named_feeds.collections import Collections, position_at
from fanfold_server.named_feeds.writes import FeedChange
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.store import Subject


@dataclass
class SetItem(FeedChange):
    post_id: str
    is_added: bool
    # When it was added, since 1970, if that was earlier.
    microseconds: int | None = None

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[SetItem]]") -> None:
        connection = transaction.connection
        stored = await feeds.of(connection, {write.change.account_id for write in writes})
        named = await posts.subjects(connection, [(it.change.post_id, it.viewer) for it in writes])
        subjects = {}
        for write in writes:
            change, feed = write.change, stored[write.change.account_id]
            subject = named.get((change.post_id, write.viewer))
            write.confirm(FeedsChanged([feed.feed_id]))
            with write:
                if write.version is None and not write.earlier:
                    change.judge(feed, write.user.number, subject)
                if feed.deleted:
                    continue
                if subject:
                    subjects[write] = subject
                elif write.version is not None:
                    await _defer(transaction, write, feed)
        in_groups = [it for it in subjects if stored[it.change.account_id].kind == Kind.GROUP]
        await _leave_groups(transaction, [it for it in in_groups if not it.change.is_added], stored)
        # No stored post is in a group that is not created yet, so such a feed is a collection.
        for write in in_groups:
            del subjects[write]
        await _collect(transaction, {it: subjects[it] for it in subjects if not it.earlier}, stored)

    def content(self) -> tuple[object, ...]:
        return "item", self.account_id, self.post_id, self.is_added, self.microseconds

    def post_ids(self) -> Sequence[str]:
        return [self.post_id]

    def reaches_far(self) -> bool:
        # The replies to a post leave its group with it.
        return not self.is_added

    def event(self, post_id: str) -> LogEvent:
        """`post_id` is the original's, if the request names a repost."""
        kind = EVENT_TYPE_ADDED_TO_FEED if self.is_added else EVENT_TYPE_REMOVED_FROM_FEED
        return LogEvent(kind, self.user_id, post_id=post_id, feed_id=feed_of(self.account_id))

    def judge(self, feed: Feed, user: int, subject: Subject | None) -> None:
        feed.require_standing()
        if self.is_added or feed.kind != Kind.GROUP:
            feed.require_owner(user)
            if feed.kind != Kind.COLLECTION:
                raise WrongKindOfFeed("feed_id", "collection, to take a post_id")
        # A post can be removed even if it has been hidden since.
        if not subject or (self.is_added and not subject.is_visible):
            raise PostNotFound


async def _defer(transaction: Transaction, write: Write[SetItem], feed: Feed) -> None:
    change = write.change
    arguments = {
        "user_id": change.user_id,
        "is_added": change.is_added,
        "microseconds": change.microseconds,
    }
    await deferred.defer(
        *(transaction.connection, write, deferred.Kind.ITEM, change.post_id, arguments),
        actor=feed.number,
    )


async def _leave_groups(
    transaction: Transaction, writes: Sequence[Write[SetItem]], stored: Mapping[str, Feed]
) -> None:
    """A post never returns to a group, so versions have nothing to decide."""
    locked = await posts.lock(transaction.connection, [write.change.post_id for write in writes])
    leaving = set[tuple[int, int]]()
    for write in writes:
        feed, post = stored[write.change.account_id], locked[write.change.post_id]
        if write.version is None and write.user.number not in (feed.owner, post.author):
            write.error = NotTheOwner()
            continue
        events = PostEdited(post.position), post.audience_event(), FeedsChanged([feed.feed_id])
        if any(group.number == feed.number for group in post.readers.groups):
            after = post.readers.without([feed.number])
            left = set(post.readers.groups).difference(after.groups)
            leaving.update((group.number, post.position) for group in left)
            for group in left:
                transaction.keep_from_imports(group.number, Thing.ITEM, post.position)
            locked[post.post_id] = replace(post, readers=after)
            write.log(write.change.event(post.post_id))
            for event in events:
                write.emit(event)
        elif write.earlier or write.version is not None:
            for event in events:
                write.confirm(event)
    await posts.leave_groups(transaction.connection, leaving)


async def _collect(
    transaction: Transaction, subjects: Mapping[Write[SetItem], Subject], stored: Mapping[str, Feed]
) -> None:
    if not subjects:
        return
    connection, versions = transaction.connection, transaction.versions
    keys = {
        write: (stored[write.change.account_id].number, subject.link.position)
        for write, subject in subjects.items()
    }
    collections = Collections(connection, stored.values())
    await collections.load(set(keys.values()))
    await versions.load(
        (feed, Thing.ITEM, post)
        for write, (feed, post) in keys.items()
        if write.version is not None
    )
    most, positions = (
        transaction.settings.max_collection_posts,
        await clock.next_positions(connection, len(keys)),
    )
    for (write, (feed, post)), now in zip(keys.items(), positions, strict=True):
        change, position = write.change, now if write.change.is_added else None
        if write.version is not None:
            if not versions.claim(feed, Thing.ITEM, post, write.version):
                continue
        elif not change.is_added:
            transaction.keep_from_imports(feed, Thing.ITEM, post)
        elif (feed, post) in collections.positions:
            continue
        elif not await collections.has_room(feed, most):
            message = f"a collection can have at most {most:,} posts"
            write.error = FailedPrecondition("FEED_IS_FULL", message)
            continue
        if change.microseconds is not None:
            post_id = subjects[write].link.post_id
            wish = position_at(post_id, change.microseconds)
            position = min(now, await collections.free_from(feed, wish))
        if collections.set((feed, post), position):
            # The job has the item's own position, which holds the watermark below it.
            write.emit(FeedsChanged([stored[change.account_id].feed_id]), position=now)
            write.log(change.event(subjects[write].link.post_id))
    await collections.store()
