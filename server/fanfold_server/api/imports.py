"""The handlers that import records."""

import asyncio
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from fanfold.v1 import admin_pb2 as pb
from fanfold.v1.feed_pb2 import Write
from fanfold_server.api import records, validate
from fanfold_server.api.writes import WriteHandlers
from fanfold_server.infra.errors import CallError, Exhausted, Unavailable
from fanfold_server.infra.settings import Settings
from fanfold_server.named_feeds.items import SetItem
from fanfold_server.transfer.imports.importer import ImportBatch, Importer
from fanfold_server.transfer.records import BatchKey, ImportOptions, Tally


@dataclass(frozen=True)
class ImportHandlers:
    importer: Importer
    writes: WriteHandlers
    settings: Settings

    async def import_records(self, request: pb.ImportRecordsRequest) -> pb.ImportRecordsResponse:
        kind, messages = records.filled_field(request.records)
        import_id = validate.optional_id("import_id", request.import_id)
        options = ImportOptions(import_id, request.overwrite, request.allow_missing_parents)
        key = tally = None
        if import_id and messages and not request.dry_run:
            digest = hashlib.sha256(
                bytes(options[1:]) + request.records.SerializeToString()
            ).digest()
            tally = await self.importer.recall(key := BatchKey(import_id, digest))
        if tally is None:
            # In a thread, so that checking a large batch does not stall reads.
            passed, tally = await asyncio.to_thread(records.checked, kind, messages, self.settings)
            if request.dry_run:
                tally.loaded = len(messages) - len(tally.refused)
            elif kind == "deferred_writes":
                await self._make_again(passed, tally)
            elif passed:
                batch = ImportBatch("", kind, passed, options)
                tally = await self.importer.store(batch, tally.refused, key)
        if import_id and request.last and not request.dry_run:
            await self.importer.end(import_id)
        return _reply(tally, len(messages))

    async def _make_again(self, writes: Mapping[int, Write], tally: Tally) -> None:
        """Applies exported deferred writes.

        One whose post is still missing is deferred here too.
        """
        for at, write in writes.items():
            request = getattr(write, str(write.WhichOneof("request")))
            try:
                change = self.writes.change_of(write)
                actor_id = change.account_id if isinstance(change, SetItem) else change.user_id
                named = actor_id, request.post_id, request.source_version
                is_known = await self.importer.is_deferred(*named)
                await self.importer.writer.write(change)
            except (Unavailable, Exhausted):
                raise
            except CallError as error:
                tally.refuse(at, error)
            else:
                tally.loaded += not is_known


def _reply(tally: Tally, size: int) -> pb.ImportRecordsResponse:
    duplicates = size - tally.loaded - len(tally.refused)
    reply = pb.ImportRecordsResponse(
        loaded=tally.loaded, duplicates=duplicates, missing_parents=tally.missing_parents
    )
    for at, (reason, message) in sorted(tally.refused.items()):
        reply.refused.add(index=at, reason=reason, message=message)
    return reply
