"""Runs a batch in its transaction, and shows what must not wait for a job."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from fanfold_server.model import Hide
from fanfold_server.records import BatchKey, Tally
from fanfold_server.store import imports
from fanfold_server.write.changes import Writes
from fanfold_server.write.imports.batch import Batch
from fanfold_server.write.imports.people import store_follows, store_hides, store_users
from fanfold_server.write.imports.posts import store_posts
from fanfold_server.write.imports.reactions import store_reactions

_STORES: dict[str, Callable[[Batch, Mapping[int, Any]], Awaitable[None]]] = {
    "users": store_users,
    "follows": store_follows,
    "blocks": partial(store_hides, Hide.BLOCK),
    "mutes": partial(store_hides, Hide.MUTE),
    "posts": store_posts,
    "reactions": store_reactions,
}


class Importer(Writes):
    async def recall(self, key: BatchKey) -> Tally | None:
        async with self.database.connection() as connection:
            refused = await imports.recall(connection, key)
        return None if refused is None else Tally(0, refused)

    async def store(
        self, kind: str, records: Mapping[int, Any], tally: Tally, key: BatchKey | None
    ) -> None:
        """Adds to `tally`. Records go by their index in the batch."""
        async with self.database.transaction() as connection:
            await imports.begin(connection)
            await _STORES[kind](batch := Batch(connection, tally, self.settings), records)
        # Even if nothing is new: this may be the retry of a call that got no further.
        await self._show(self._forget(kind, batch.readers, tally.loaded))
        # A post that was missing may have come by the time that the import resumes.
        if key and all(it.reason != "POST_NOT_FOUND" for it in tally.refused.values()):
            async with self.database.connection() as connection:
                await imports.remember(connection, key, tally.refused)

    async def end(self, import_id: str) -> None:
        async with self.database.connection() as connection:
            await imports.forget(connection, import_id)

    async def _forget(self, kind: str, readers: list[str], loaded: int) -> None:
        if kind == "users":
            await self.caches.horizon.poll()
        if kind in ("blocks", "mutes"):
            await self.caches.hidden.forget(readers)
        elif loaded:
            await self.caches.fanout.reset(readers)
        else:
            await self.caches.viewers.forget(readers)
