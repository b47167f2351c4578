"""A batch of records as one change of the write path, and what lets an import resume."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fanfold.v1.admin_pb2 import EVENT_TYPE_RECORDS_IMPORTED
from fanfold_server.accounts import erasure
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.writer import Writer
from fanfold_server.graph.model import Hide
from fanfold_server.infra.postgres.database import Database
from fanfold_server.posts import deferred
from fanfold_server.transfer.imports import progress
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.feeds import store_feeds
from fanfold_server.transfer.imports.items import store_items
from fanfold_server.transfer.imports.keywords import store_keywords
from fanfold_server.transfer.imports.moderations import store_moderations
from fanfold_server.transfer.imports.posts import store_posts
from fanfold_server.transfer.imports.reactions import store_reactions
from fanfold_server.transfer.imports.relations import store_follows, store_hides
from fanfold_server.transfer.imports.signals import store_features, store_seen_posts
from fanfold_server.transfer.imports.users import store_users
from fanfold_server.transfer.imports.versions import store_versions
from fanfold_server.transfer.records import BatchKey, ImportOptions, Refusal, Tally

_MAY_YET_COME = "POST_NOT_FOUND", "FEED_NOT_FOUND"
_BY_KIND: dict[str, Callable[[Batch, Mapping[int, Any]], Awaitable[None]]] = {
    "users": store_users,
    "feeds": store_feeds,
    "follows": store_follows,
    "blocks": partial(store_hides, Hide.BLOCK),
    "mutes": partial(store_hides, Hide.MUTE),
    "muted_keywords": store_keywords,
    "moderations": store_moderations,
    "reply_hides": store_moderations,
    "posts": store_posts,
    "feed_items": store_items,
    "reactions": store_reactions,
    "features": store_features,
    "seen_posts": store_seen_posts,
    "versions": store_versions,
}


@dataclass
class ImportBatch(Change):
    """Its result is a Tally."""

    kind: str
    # By their index in the batch.
    records: Mapping[int, Any]
    options: ImportOptions
    is_import = is_slow = True

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[ImportBatch]]") -> None:
        await erasure.put_off(transaction.connection)
        for write in writes:
            batch = Batch(transaction, write, write.change.options)
            await _BY_KIND[write.change.kind](batch, write.change.records)
            write.result = batch.tally
            # A refused record can still hide a post or an account, and then leaves a job.
            if batch.tally.loaded or write.jobs:
                write.log(LogEvent(EVENT_TYPE_RECORDS_IMPORTED))


@dataclass(frozen=True)
class Importer:
    database: Database
    writer: Writer

    async def recall(self, key: BatchKey) -> Tally | None:
        async with self.database.connection() as connection:
            refused = await progress.recall(connection, key)
        return None if refused is None else Tally(0, refused)

    async def store(
        self, batch: ImportBatch, invalid: Mapping[int, Refusal], key: BatchKey | None
    ) -> Tally:
        """`invalid` has the records that were refused before they got into the batch."""
        tally: Tally = await self.writer.write(batch)
        tally.refused |= invalid
        # A post or a feed that was missing may have come by the time that the import resumes.
        if key and all(it.reason not in _MAY_YET_COME for it in tally.refused.values()):
            async with self.database.connection() as connection:
                await progress.remember(connection, key, tally.refused)
        return tally

    async def is_deferred(self, user_id: str, post_id: str, version: int) -> bool:
        async with self.database.connection() as connection:
            return await deferred.is_waiting(connection, user_id, post_id, version)

    async def end(self, import_id: str) -> None:
        async with self.database.connection() as connection:
            await progress.forget(connection, import_id)
