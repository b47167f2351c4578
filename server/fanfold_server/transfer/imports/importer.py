"""Runs a batch in its transaction, and shows what must not wait for a job."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from fanfold_server.events.transaction import Writes
from fanfold_server.graph.model import Hide
from fanfold_server.posts import deferred
from fanfold_server.transfer.imports import imported_posts
from fanfold_server.transfer.imports import progress as import_progress
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.posts import store_posts
from fanfold_server.transfer.imports.reactions import store_reactions
from fanfold_server.transfer.imports.relations import store_follows, store_hides
from fanfold_server.transfer.imports.signals import store_features, store_seen_posts
from fanfold_server.transfer.imports.users import store_users
from fanfold_server.transfer.imports.versions import store_versions
from fanfold_server.transfer.records import BatchKey, ImportOptions, Tally

_STORES: dict[str, Callable[[Batch, Mapping[int, Any]], Awaitable[None]]] = {
    "users": store_users,
    "follows": store_follows,
    "blocks": partial(store_hides, Hide.BLOCK),
    "mutes": partial(store_hides, Hide.MUTE),
    "posts": store_posts,
    "reactions": store_reactions,
    "features": store_features,
    "seen_posts": store_seen_posts,
    "versions": store_versions,
}
_POSTS_AT_ONCE = 100


class Importer(Writes):
    async def recall(self, key: BatchKey) -> Tally | None:
        async with self.database.connection() as connection:
            refused = await import_progress.recall(connection, key)
        return None if refused is None else Tally(0, refused)

    async def store(
        self,
        kind: str,
        records: Mapping[int, Any],
        tally: Tally,
        options: ImportOptions,
        key: BatchKey | None = None,
    ) -> None:
        """Adds to `tally`. Records go by their index in the batch."""
        async with self.database.transaction() as connection:
            await imports.begin(connection)
            await _STORES[kind](batch := Batch(connection, tally, options, self.settings), records)
        # Even if nothing is new: this may be the retry of a call that got no further.
        await self._show(self._forget(kind, batch))
        # A post that was missing may have come by the time that the import resumes.
        if key and all(it.reason != "POST_NOT_FOUND" for it in tally.refused.values()):
            async with self.database.connection() as connection:
                await import_progress.remember(connection, key, tally.refused)

    async def is_deferred(self, user_id: str, post_id: str, version: int) -> bool:
        async with self.database.connection() as connection:
            return await deferred.is_waiting(connection, user_id, post_id, version)

    async def end(self, import_id: str) -> None:
        async with self.database.connection() as connection:
            await import_progress.forget(connection, import_id)

    async def _forget(self, kind: str, batch: Batch) -> None:
        if threads := batch.stale_threads:
            async with self.database.connection() as connection:
                batch.stale_posts += await imported_posts.with_posts_below(connection, threads)
        for start in range(0, len(batch.stale_posts), _POSTS_AT_ONCE):
            some = batch.stale_posts[start : start + _POSTS_AT_ONCE]
            await asyncio.gather(*map(self.caches.posts.forget, some))
        if kind == "users":
            await self.caches.cluster.poll()
        if kind in ("blocks", "mutes"):
            await self.caches.hidden.forget(batch.readers)
        elif batch.tally.loaded:
            await self.caches.fanout.reset(batch.readers)
        else:
            await self.caches.viewers.forget(batch.readers)
