"""Compares the keys behind a reader's feed with Postgres. A missing key is no difference."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from zlib import crc32

from redis.exceptions import ResponseError

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.graph.hidden import HiddenAuthors
from fanfold_server.graph.model import Following
from fanfold_server.graph.viewer_records import ViewerRecords, exact_record
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values, unless_leased
from fanfold_server.posts import encoding
from fanfold_server.posts import store as posts
from fanfold_server.reactions.cache import OwnReactions
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, FLOOR, OWN_FLAG, floor_of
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
    post_values: Values
    query_limit: ConcurrencyLimit
    watermark: int
    # Each difference, with the ID of a reader whom it affects.
    differences: dict[Difference, str] = field(default_factory=dict)
    _checked: set[bytes] = field(default_factory=set)
    _reader: str = ""

    async def check_reader(self, user_id: str) -> None:
        self._reader, keys = user_id, self.keys
        following = await self.viewers.stored(user_id)
        await self._check(keys.viewer(user_id), "follows", partial(self._follows, following))
        await self._check(keys.timeline(user_id), "timeline", partial(self._timeline, following))
        hidden = partial(self.hidden.stored, following.reader)
        await self._check(keys.hidden(user_id), "hidden", partial(self._value, hidden))

        async def reactions() -> bytes:
            return (await self.reactions.stored([user_id]))[0]

        await self._check(keys.reactions(user_id), "reactions", partial(self._value, reactions))
        own = stored_segments.Selection(written_by=user_id)
        await self._check(keys.profile(user_id), "profile", partial(self._packed_segment, own))
        for author in following.celebrities:
            pulled = stored_segments.Selection(pulled_from=[author])
            await self._check(keys.outbox(author), "outbox", partial(self._packed_segment, pulled))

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

    async def _follows(self, following: Following, key: bytes) -> str | None:
        if (record := await self._get(key)) is None:
            return None
        viewer, expected = ViewerRecord(self._reader, record), set(following.authors)
        cached = await self.viewer_records.exact_follows(viewer)
        wrong = {author for author in expected if not viewer.may_follow(author)}
        wrong |= set() if cached is None else cached ^ expected
        if viewer.pull_set_size == following.pull_set_size:
            wrong |= set(viewer.celebrities) ^ set(following.celebrities)
        if wrong:
            return f"is wrong about {len(wrong)} account(s), from number {min(wrong)}"
        from_postgres = exact_record(self._reader, following)
        # Servers may have different limits on how many hidden authors a record lists.
        both_list = viewer.hidden is not None and from_postgres.hidden is not None
        if viewer.muted_follows != from_postgres.muted_follows or (
            viewer.hidden != from_postgres.hidden if both_list else viewer.hidden == b""
        ):
            return f"is wrong about who is hidden, in a record with checksum {crc32(record)}"
        return None

    async def _value(self, stored: Callable[[], Awaitable[bytes]], key: bytes) -> str | None:
        value = await self._get(key)
        if value is None or value == await stored():
            return None
        return f"is not as stored, and has checksum {crc32(value)}"

    async def _timeline(self, following: Following, _: bytes) -> str | None:
        if (segment := await self.timelines.peek(self._reader)) is None:
            return None
        selection = stored_segments.Selection(written_by=self._reader, pushed_to=self._reader)
        return await self._segment(segment, selection, set(following.authors))

    async def _packed_segment(self, selection: stored_segments.Selection, key: bytes) -> str | None:
        segment = await self._get(key)
        return None if segment is None else await self._segment(segment, selection, None)

    async def _segment(
        self, segment: bytes, selection: stored_segments.Selection, followed: Collection[int] | None
    ) -> str | None:
        if len(segment) % ENTRY.size != FLOOR.size:
            raise ValueError("the segment is truncated")
        floor, cached = floor_of(segment), _entries(segment)
        if cached != sorted(cached, reverse=True):
            raise ValueError("the segment is out of order")
        # Entries of unfollowed authors and of deleted posts are left in on purpose.
        shown = {
            (position, author, flags)
            for position, author, flags in cached
            if floor <= position < self.watermark
            and (followed is None or flags & OWN_FLAG or author in followed)
        }
        async with self.query_limit.slot() as connection:
            stored = await stored_segments.newest(
                connection, selection, len(cached) + 1, self.watermark, floor
            )
        live = await self._check_posts([position for position, _, _ in shown])
        if missing := set(_entries(stored)) - shown:
            return f"lacks {len(missing)} post(s) or more, from position {max(missing)[0]}"
        if extra := {entry for entry in shown - set(_entries(stored)) if entry[0] in live}:
            return f"shows {len(extra)} post(s) that are not its own, from position {max(extra)[0]}"
        return None

    async def _check_posts(self, positions: list[int]) -> set[int]:
        """Compares the cached posts, and returns the positions of those that are not deleted."""
        if not positions:
            return set()
        keys = list(map(self.keys.post, positions))
        cached = await self.post_values.get(keys)
        async with self.database.connection() as connection:
            stored = await posts.at_positions(connection, positions)
        for position, key, value in zip(positions, keys, cached, strict=True):
            if value is not None and value != encoding.encode(stored.get(position)):
                description = f"the post at {position} is not as stored: checksum {crc32(value)}"
                self.differences[Difference(key, "post", description)] = self._reader
        return {position for position, post in stored.items() if not post.deleted}

    async def _get(self, key: bytes) -> bytes | None:
        # MGET would take a key of the wrong type for a missing one.
        return unless_leased(await self.redis.send(key, "GET", key))


def _entries(segment: bytes) -> list[Entry]:
    return list(ENTRY.iter_unpack(segment[FLOOR.size :]))
