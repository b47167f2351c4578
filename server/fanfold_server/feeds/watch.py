"""Tells watchers when their count of new posts, or of unread notifications, changes.

Each process asks Postgres who has written between one watermark and the next, and counts again only
for the watchers who follow one of them, or whose last count depended on one. So a watcher costs
no connection, and a post no write for each follower.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Set
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from fanfold_hotpath.merge import intersect
from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.posts import TOMBSTONE
from fanfold_server.graph.viewer_records import pack_authors
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import Exhausted, Unavailable
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs

# If there were more writes than this since the last look, every watcher counts again.
_MAX_WRITES = 50_000
# Limits the counts that run together, so that a celebrity's post does not stall other reads.
_COUNTS_AT_ONCE = 16

T = TypeVar("T")


class Count(NamedTuple, Generic[T]):
    value: T
    # The authors and groups whose posts, privacy or deletion bear on it, followed or not.
    consulted: Set[int]
    is_degraded: bool = False


@dataclass(eq=False, slots=True)
class _Watcher:
    user_id: str
    # Whether the posts of the accounts that they follow concern it.
    by_follows: bool
    # Ascending and big-endian. None until they are read, and again when they change.
    follows: bytes | None = None
    # The authors of the posts and threads that its last count looked at, shown or hidden.
    consulted: Set[int] = frozenset()
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Watchers:
    def __init__(
        self,
        cluster: ClusterState,
        lru: PostCache,
        viewers: Viewers,
        database: Database,
        settings: Settings,
    ) -> None:
        self._cluster = cluster
        self._lru = lru
        self._viewers = viewers
        self._database = database
        self._settings = settings
        self._watchers: set[_Watcher] = set()
        self._turns = asyncio.Semaphore(_COUNTS_AT_ONCE)
        self._looked_below = cluster.watermark

    def __len__(self) -> int:
        return len(self._watchers)

    async def watch(
        self, user_id: str, count: Callable[[], Awaitable[Count[T]]], by_follows: bool
    ) -> AsyncGenerator[T, None]:
        """Yields the count whenever it changes.

        Nothing queues up for a slow caller: the next count is made only when they ask for it.
        """
        if len(self) >= self._settings.max_watchers:
            raise Exhausted("TOO_MANY_WATCHERS", "this server is full of watchers", retry_seconds=5)
        self._watchers.add(watcher := _Watcher(user_id, by_follows))
        try:
            yield (told := await self._count(watcher, count))
            while True:
                await watcher.woken.wait()
                try:
                    counted = await self._count(watcher, count)
                except Unavailable:
                    watcher.follows = None
                    continue
                if counted != told:
                    yield (told := counted)
        finally:
            self._watchers.remove(watcher)

    async def look(self) -> None:
        """Wakes the watchers whom the latest writes may concern, and those whose count failed."""
        below = self._cluster.watermark
        if not self._watchers:
            # Stay one LRU lifetime behind: the next watcher may count a deleted post that is still
            # in the LRU, and the next look must see that delete.
            lru_ms = int(self._settings.post_lru_seconds * 1000)
            self._looked_below = max(0, below - (lru_ms << SEQUENCE_BITS))
            return
        async with self._database.connection() as connection:
            touched = await jobs.touched(connection, self._looked_below, below, _MAX_WRITES)
        authors, user_ids, deleted_posts, edited_posts = touched or jobs.Touched([], [], [], [])
        # Tombstone them now, since nothing would wake a watcher when they expire from the LRU.
        for position in deleted_posts:
            self._lru.put(position, TOMBSTONE, time.monotonic())
        # An edit can add a muted keyword or a label, or take a post out of a group.
        for position in set(edited_posts).difference(deleted_posts):
            self._lru.drop(position)
        packed, writers, readers = pack_authors(authors), set(authors), set(user_ids)
        for watcher in self._watchers:
            if touched is None or watcher.user_id in readers:
                watcher.follows = None
            if (
                watcher.follows is None
                or intersect(watcher.follows, packed)
                or not watcher.consulted.isdisjoint(writers)
            ):
                watcher.woken.set()
        self._looked_below = below

    async def _count(self, watcher: _Watcher, count: Callable[[], Awaitable[Count[T]]]) -> T:
        async with self._turns:
            # The count covers every earlier look, and a later one wakes the watcher again.
            watcher.woken.clear()
            if watcher.follows is None:
                follows = await self._follows_of(watcher.user_id) if watcher.by_follows else b""
                # If it was woken meanwhile, these follows may be out of date already.
                watcher.follows = None if watcher.woken.is_set() else follows
            looked_below = self._looked_below
            value, consulted, is_degraded = await count()
            if is_degraded:
                watcher.follows = None
            # A look that ran during the count did not know of the newly consulted authors.
            if looked_below != self._looked_below and not consulted <= watcher.consulted:
                watcher.woken.set()
            watcher.consulted = consulted
            return value

    async def _follows_of(self, user_id: str) -> bytes:
        return pack_authors(sorted(await self._viewers.follows_of(user_id)))
