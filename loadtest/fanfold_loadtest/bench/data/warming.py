"""Puts in Redis what Fanfold's own fills would, through its cache classes but without the SQL."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from fanfold_loadtest.bench.data.network import Network, user_id
from fanfold_server.app.caches import CacheWiring
from fanfold_server.feeds.ranking import signals
from fanfold_server.feeds.ranking.features import ReaderFeatures
from fanfold_server.graph import viewer_records as viewers
from fanfold_server.graph.model import Following
from fanfold_server.infra.redis.values import new_lease
from fanfold_server.infra.settings import Settings
from fanfold_server.posts import encoding as cached_posts
from fanfold_server.reactions import encoding as reaction_lists

_READERS_AT_ONCE = 100
_POSTS_AT_ONCE = 2_000
_LEASE_SECONDS = 60
_LIFETIME_SECONDS = 86_400
_AFFINITIES, _CLOSE_FRIENDS, _SEEN = 50, 5, 200


class Warmer:
    def __init__(self, network: Network, caches: CacheWiring, settings: Settings) -> None:
        self._network = network
        self._caches = caches
        self._settings = settings
        self._lease = new_lease()
        self._postgres = asyncio.Lock()
        self._celebrities = np.flatnonzero(network.is_celebrity).tolist()
        self._is_in_a_run = np.zeros(len(network.positions), np.bool_)

    async def readers(self, readers: Sequence[int], depth: int) -> None:
        """All that a warm read needs: timelines, viewer records, reactions, outboxes and posts."""
        await self.timelines(readers, depth)
        await _for_each(readers, self._viewer)
        await _for_each(readers, self._reactions)
        if self._celebrities:
            await self._caches.outboxes.read(self._celebrities)
        for author in self._celebrities:
            self._is_in_a_run[self._network.posts_by([author])[: self._settings.outbox_cap]] = True
        links = self._network.links
        originals = links.targets[self._is_in_a_run & links.is_repost]
        await self._posts(np.union1d(np.flatnonzero(self._is_in_a_run), originals).tolist())

    async def timelines(self, readers: Sequence[int], depth: int) -> None:
        async def store(reader: int) -> None:
            posts = self._network.pushed_to(reader)
            self._is_in_a_run[posts[:depth]] = True
            run = self._network.run(posts, depth, reader)
            await self._caches.timelines.claim(user_id(reader), self._lease, _LEASE_SECONDS)
            await self._caches.timelines.complete(user_id(reader), self._lease, run)

        await _for_each(readers, store)

    async def tastes(self, readers: Sequence[int]) -> None:
        """Made up, and in Redis alone: affinities, close friends, and a log of older posts."""
        network, rng = self._network, np.random.default_rng(0)

        async def store(reader: int) -> None:
            liked = rng.permutation(network.follows_of(reader))[:_AFFINITIES].tolist()
            affinities = sorted(
                (author, rng.exponential(2), at < _CLOSE_FRIENDS) for at, author in enumerate(liked)
            )
            seen = network.positions[network.feed_of(reader)[_SEEN // 2 :][:_SEEN]]
            tastes = ReaderFeatures(reader, affinities, np.sort(seen).astype(">u8").tobytes(), {})
            await self._store(
                [self._caches.keys.signals(user_id(reader))], [signals.encode(tastes)]
            )

        await _for_each(readers, store)

    async def _viewer(self, reader: int) -> None:
        caches, name, follows = self._caches, user_id(reader), self._network.follows_of(reader)
        if len(follows) > self._settings.exact_follows:
            # In turn, or on a slow machine they would time out waiting for a connection.
            async with self._postgres:
                await caches.viewers.fill(name)
            return
        following = Following(
            reader,
            np.sort(follows).tolist(),
            self._network.celebrities_of(reader),
            len(self._celebrities),
        )
        await caches.values.take([caches.keys.viewer(name)], self._lease)
        await caches.viewer_records.store(name, self._lease, viewers.encode(following, None), [])

    async def _reactions(self, reader: int) -> None:
        await self._store([self._caches.keys.reactions(user_id(reader))], [reaction_lists.NONE])

    async def _posts(self, indexes: list[int]) -> None:
        for start in range(0, len(indexes), _POSTS_AT_ONCE):
            posts = list(map(self._network.post, indexes[start : start + _POSTS_AT_ONCE]))
            keys = [self._caches.keys.post(post.position) for post in posts]
            await self._store(keys, list(map(cached_posts.encode, posts)))

    async def _store(self, keys: list[bytes], values: list[bytes]) -> None:
        await self._caches.values.take(keys, self._lease)
        await self._caches.values.store(keys, self._lease, values, _LIFETIME_SECONDS)


async def _for_each(readers: Sequence[int], act: Callable[[int], Awaitable[None]]) -> None:
    for start in range(0, len(readers), _READERS_AT_ONCE):
        await asyncio.gather(*map(act, readers[start : start + _READERS_AT_ONCE]))
