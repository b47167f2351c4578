"""The reads that go straight to Postgres: feeds, relationships, and lists of those."""

import struct
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from fanfold_hotpath.tokens import Signer
from fanfold_server.events import feeds
from fanfold_server.events.feeds import Feed
from fanfold_server.graph import edges, follows, keywords
from fanfold_server.graph.model import Edge
from fanfold_server.infra.errors import FeedNotFound, PermissionDenied
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.named_feeds import store as named_feeds
from fanfold_server.named_feeds.store import Access
from fanfold_server.timelines import followers
from fanfold_server.timelines.segments import FLOOR

_CURSOR = struct.Struct(">qI")
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)

_Row = TypeVar("_Row", Edge, named_feeds.Listed, keywords.Listed)


class Lookups:
    def __init__(self, database: Database, signer: Signer, settings: Settings) -> None:
        self._database = database
        self._signer = signer
        self._half_life_days = settings.affinity_half_life_days

    async def relationship(self, user_id: str, target_id: str) -> follows.Relationship:
        async with self._database.connection() as connection:
            return await follows.relationship(connection, user_id, target_id, self._half_life_days)

    async def list_edges(
        self, which: edges.Listing, user_id: str, size: int, page_token: str, viewer_id: str
    ) -> tuple[list[Edge], str]:
        """An empty `viewer_id` means that the app itself is asking, so nothing is hidden."""
        after = self._after(page_token, which, user_id)
        async with self._database.connection() as connection:
            viewer = await _admitted(connection, user_id, viewer_id)
            found = await edges.page(connection, which, user_id, after, size + 1, viewer)
        return self._cut(found, size, which, user_id)

    async def feed(self, feed_id: str, viewer_id: str) -> tuple[Feed, Access]:
        """As above, nothing is hidden from an empty `viewer_id`."""
        async with self._database.connection() as connection:
            feed = await feeds.get(connection, feed_id)
            if feed is None and is_topic(feed_id):
                return feeds.unused_topic(feed_id), Access(0, False, False, may_read=True)
            if feed is None:
                raise FeedNotFound
            feed.require_standing()
            access = await named_feeds.access(connection, feed.number, viewer_id)
        if not viewer_id:
            return feed, access._replace(viewer=None)
        if not access.may_read:
            raise FeedNotFound
        return feed, access

    async def list_feed_edges(
        self, which: edges.Listing, feed: Feed, size: int, page_token: str, viewer: int | None
    ) -> tuple[list[Edge], str]:
        after = self._after(page_token, which, feed.account_id)
        async with self._database.connection() as connection:
            found = await edges.page(connection, which, feed.account_id, after, size + 1, viewer)
        return self._cut(found, size, which, feed.account_id)

    async def list_feeds(
        self,
        which: named_feeds.Listing,
        user_id: str,
        kind: str | None,
        size: int,
        page_token: str,
        viewer_id: str,
    ) -> tuple[list[named_feeds.Listed], str]:
        context = which, user_id, kind or ""
        after = self._after(page_token, *context)
        async with self._database.connection() as connection:
            viewer = await _admitted(connection, user_id, viewer_id)
            found = await named_feeds.page(
                connection, which, user_id, after, size + 1, viewer, kind
            )
        return self._cut(found, size, *context)

    async def list_keywords(
        self, user_id: str, size: int, page_token: str
    ) -> tuple[list[keywords.Listed], str]:
        after = self._after(page_token, "keywords", user_id)
        async with self._database.connection() as connection:
            found = await keywords.page(connection, user_id, after, size + 1)
        return self._cut(found, size, "keywords", user_id)

    async def list_dead_letters(
        self, size: int, page_token: str
    ) -> tuple[list[jobs.DeadLetter], str]:
        after = 0
        if page_token:
            (after,) = FLOOR.unpack(self._signer.verify("page_token", page_token, "jobs"))
        async with self._database.connection() as connection:
            found = await jobs.list_dead_letters(connection, after, size + 1)
        if len(found) <= size:
            return found, ""
        return found[:size], self._signer.sign(FLOOR.pack(found[size - 1].position), "jobs")

    def _after(self, page_token: str, *context: str) -> followers.Cursor:
        if not page_token:
            return followers.START
        payload = self._signer.verify("page_token", page_token, *context)
        microseconds, tiebreak = _CURSOR.unpack(payload)
        return followers.Cursor(_EPOCH + microseconds * _MICROSECOND, tiebreak)

    def _cut(self, found: list[_Row], size: int, *context: str) -> tuple[list[_Row], str]:
        """Takes one row more than a page, if there is one. Returns the page and its token."""
        if len(found) <= size:
            return found, ""
        last = found[size - 1]
        payload = _CURSOR.pack((last.create_time - _EPOCH) // _MICROSECOND, last.tiebreak)
        return found[:size], self._signer.sign(payload, *context)


async def _admitted(connection: Connection, user_id: str, viewer_id: str) -> int | None:
    """The number of a viewer who may see the user's lists. None for the app."""
    if not viewer_id:
        return None
    if (viewer := await edges.admitted_viewer(connection, user_id, viewer_id)) is None:
        raise PermissionDenied("LIST_IS_HIDDEN", "this list is hidden from the viewer")
    return viewer
