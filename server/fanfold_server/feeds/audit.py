"""Compares the keys behind a reader's feeds with Postgres. A missing key is no difference.

Their feeds are their home feed, their profile, and the named feeds that they own or follow.
"""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from zlib import crc32

from redis.exceptions import ResponseError

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.accounts import profiles
from fanfold_server.accounts.cache import encode as encode_user
from fanfold_server.events.feeds import Feed, Kind
from fanfold_server.graph.hidden import HiddenAuthors
from fanfold_server.graph.model import Following
from fanfold_server.graph.viewer_records import ViewerRecords, exact_record
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values, unless_leased
from fanfold_server.named_feeds import store as named_feeds
from fanfold_server.named_feeds.cache import FeedRecords
from fanfold_server.posts import encoding
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Post
from fanfold_server.reactions.cache import OwnReactions
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, FLOOR, OWN_FLAG, collected_post, floor_of
from fanfold_server.timelines.timelines import Timelines

Entry = tuple[int, int, int]


class Difference(NamedTuple):
    key: bytes
    part: str
    # Names the first value that differs, so that two transient differences do not look like one.
    description: str


@dataclass
class Audit:
    """One pass of the audit. It looks only below the watermark, and checks each shared key once."""

    database: Database
    redis: Redis
    keys: Keys
    viewers: Viewers
    viewer_records: ViewerRecords
    hidden: HiddenAuthors
    reactions: OwnReactions
    timelines: Timelines
    feed_records: FeedRecords
    post_values: Values
    query_limit: ConcurrencyLimit
    watermark: int
    # Each difference, with the ID of a reader whom it affects.
    differences: dict[Difference, str] = field(default_factory=dict)
    _checked: set[bytes] = field(default_factory=set)
    _reader: str = ""

    async def check_reader(self, user_id: str) -> None:
        self._reader, keys = user_id, self.keys
        following = await self._check_follower(user_id)
        hidden = partial(self.hidden.stored, following.reader)
        await self._check(keys.hidden(user_id), "hidden", partial(self._value, hidden))

        async def reactions() -> bytes:
            return (await self.reactions.stored([user_id]))[0]

        async def user() -> bytes:
            async with self.database.connection() as connection:
                found = await profiles.stored(connection, [user_id])
            return encode_user(found[user_id]) if found else b""

        await self._check(keys.reactions(user_id), "reactions", partial(self._value, reactions))
        await self._check(keys.users([user_id])[0], "user", partial(self._value, user))
        own = stored_segments.Selection(written_by=user_id)
        await self._check(keys.profile(user_id), "profile", partial(self._packed_segment, own))
        async with self.database.connection() as connection:
            feeds = await named_feeds.of_user(connection, following.reader)
        await self._check_outboxes(following, {feed.number for feed in feeds})
        for feed in feeds:
            await self._check_feed(feed)

    async def _check_follower(self, account_id: str) -> Following:
        """For a reader or a list."""
        following, keys = await self.viewers.stored(account_id), self.keys
        follows, timeline = (
            partial(it, account_id, following) for it in (self._follows, self._timeline)
        )
        await self._check(keys.viewer(account_id), "follows", follows)
        await self._check(keys.timeline(account_id), "timeline", timeline)
        return following

    async def _check_outboxes(self, following: Following, groups: Collection[int]) -> None:
        for source in following.celebrities:
            pulled = stored_segments.Selection(pulled_from=[source])
            compare = partial(self._group if source in groups else self._packed_segment, pulled)
            await self._check(self.keys.outbox(source), "outbox", compare)

    async def _check_feed(self, feed: Feed) -> None:
        record = partial(self.feed_records.stored, feed.feed_id)
        await self._check(self.keys.feed(feed.feed_id), "feed", partial(self._value, record))
        entries = self.keys.entries(feed.feed_id)
        if feed.kind == Kind.LIST:
            await self._check_outboxes(await self._check_follower(feed.account_id), ())
        elif feed.kind == Kind.COLLECTION:
            await self._check(entries, "collection", partial(self._collection, feed.feed_id))
        else:
            every = stored_segments.Selection(pushed_by=[feed.number], pulled_from=[feed.number])
            await self._check(entries, "group", partial(self._group, every))

    async def _check(
        self, key: bytes, part: str, compare: Callable[[bytes], Awaitable[str | None]]
    ) -> None:
        if key in self._checked:
            return
        self._checked.add(key)
        try:
            description = await compare(key)
        except (ResponseError, ValueError):
            description = "holds something that is not of its kind"
        if description:
            self.differences[Difference(key, part, description)] = self._reader

    async def _follows(self, account_id: str, following: Following, key: bytes) -> str | None:
        if (record := await self._get(key)) is None:
            return None
        viewer, expected = ViewerRecord(account_id, record), set(following.authors)
        cached = await self.viewer_records.exact_follows(viewer)
        wrong = {author for author in expected if not viewer.may_follow(author)}
        wrong |= set() if cached is None else cached ^ expected
        if viewer.pull_set_size == following.pull_set_size:
            wrong |= set(viewer.celebrities) ^ set(following.celebrities)
        if wrong:
            return f"is wrong about {len(wrong)} account(s), from number {min(wrong)}"
        from_postgres = exact_record(account_id, following)
        # Servers may have different limits on how many hidden authors a record lists.
        both_list = viewer.hidden is not None and from_postgres.hidden is not None
        if viewer.muted_follows != from_postgres.muted_follows or (
            viewer.hidden != from_postgres.hidden if both_list else viewer.hidden == b""
        ):
            return f"is wrong about who is hidden, in a record with checksum {crc32(record)}"
        lacks_groups = following.follows_groups and not viewer.follows_groups
        if lacks_groups or viewer.preferences != from_postgres.preferences:
            return f"is wrong about keywords, reposts or groups, with checksum {crc32(record)}"
        return None

    async def _value(self, stored: Callable[[], Awaitable[bytes]], key: bytes) -> str | None:
        value = await self._get(key)
        if value is None or value == await stored():
            return None
        return f"is not as stored, and has checksum {crc32(value)}"

    async def _timeline(self, account_id: str, following: Following, _: bytes) -> str | None:
        if (segment := await self.timelines.peek(account_id)) is None:
            return None
        selection = stored_segments.Selection(written_by=account_id, pushed_to=account_id)
        return await self._segment(segment, selection, set(following.authors))

    async def _packed_segment(self, selection: stored_segments.Selection, key: bytes) -> str | None:
        segment = await self._get(key)
        return None if segment is None else await self._segment(segment, selection, None)

    async def _group(self, selection: stored_segments.Selection, key: bytes) -> str | None:
        """A post that has left the group may keep its entry, which reads then drop."""
        segment = await self._get(key)
        return None if segment is None else await self._segment(segment, selection, ())

    async def _collection(self, feed_id: str, key: bytes) -> str | None:
        if (segment := await self._get(key)) is None:
            return None
        floor, cached = _decoded(segment)
        async with self.database.connection() as connection:
            stored = await stored_segments.of_feed(
                connection, feed_id, len(cached) + 1, since=floor
            )
        await self._check_posts([collected_post(*entry) for entry in cached])
        return None if stored == segment else f"is not as stored, and has checksum {crc32(segment)}"

    async def _segment(
        self, segment: bytes, selection: stored_segments.Selection, followed: Collection[int] | None
    ) -> str | None:
        floor, cached = _decoded(segment)
        settled = {entry for entry in cached if floor <= entry[0] < self.watermark}
        async with self.query_limit.slot() as connection:
            _, stored = _decoded(
                await stored_segments.newest(
                    connection, selection, len(cached) + 1, self.watermark, floor
                )
            )
        # Entries of unfollowed sources and of deleted posts are left in on purpose.
        others = {
            (position, author, flags)
            for position, author, flags in settled.difference(stored)
            if followed is None or flags & OWN_FLAG or author in followed
        }
        live = await self._check_posts(
            [entry[0] for entry in others | settled.intersection(stored)]
        )
        if missing := set(stored) - settled:
            return f"lacks {len(missing)} post(s) or more, from position {max(missing)[0]}"
        # A followed celebrity's post may have come through a group that the reader has since left.
        in_timeline = followed is not None
        if extra := {
            (position, author)
            for position, author, _ in others
            if (post := live.get(position))
            and not (in_timeline and post.pulled and post.author == author)
        }:
            return f"shows {len(extra)} post(s) that are not its own, from position {max(extra)[0]}"
        return None

    async def _check_posts(self, positions: list[int]) -> dict[int, Post]:
        """Compares the cached posts, and returns those that are not deleted, by position."""
        if not positions:
            return {}
        keys = list(map(self.keys.post, positions))
        cached = await self.post_values.get(keys)
        async with self.database.connection() as connection:
            stored = await posts.at_positions(connection, positions)
        for position, key, value in zip(positions, keys, cached, strict=True):
            post = stored.get(position)
            # A post that has expired stays cached until it is erased.
            has_expired = post and post.expire_ms and post.deleted
            if value is not None and value != encoding.encode(post) and not has_expired:
                description = f"the post at {position} is not as stored: checksum {crc32(value)}"
                self.differences[Difference(key, "post", description)] = self._reader
        return {position: post for position, post in stored.items() if not post.deleted}

    async def _get(self, key: bytes) -> bytes | None:
        # MGET would take a key of the wrong type for a missing one.
        return unless_leased(await self.redis.send(key, "GET", key))


def _decoded(segment: bytes) -> tuple[int, list[Entry]]:
    """Its floor and its entries."""
    if len(segment) % ENTRY.size != FLOOR.size:
        raise ValueError("the segment is truncated")
    entries = list(ENTRY.iter_unpack(segment[FLOOR.size :]))
    if entries != sorted(entries, reverse=True):
        raise ValueError("the segment is out of order")
    return floor_of(segment), entries
