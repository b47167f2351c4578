"""The handlers that import and export records."""

import asyncio
import hashlib
from collections import Counter
from dataclasses import dataclass

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.config import Settings
from fanfold_server.errors import InvalidArgument
from fanfold_server.model import MAX_IMPORT_BATCH
from fanfold_server.read.exports import RecordExport
from fanfold_server.records import BatchKey, Tally
from fanfold_server.rpc import records, validate
from fanfold_server.write.imports.importer import Importer

_MAX_EXPORTED = 5_000


@dataclass(frozen=True)
class MovingHandlers:
    importer: Importer
    export: RecordExport
    settings: Settings

    async def import_records(self, request: pb.ImportRecordsRequest) -> pb.ImportRecordsResponse:
        kind, messages = records.filled_field(request.records)
        import_id = validate.optional_id("import_id", request.import_id)
        key = tally = None
        if import_id and messages and not request.dry_run:
            digest = hashlib.sha256(request.records.SerializeToString()).digest()
            tally = await self.importer.recall(key := BatchKey(import_id, digest))
        if tally is None:
            # In a thread, so that reads get their turns meanwhile.
            passed, tally = await asyncio.to_thread(records.checked, kind, messages, self.settings)
            if request.dry_run:
                tally.loaded = len(passed)
            elif passed:
                await self.importer.store(kind, passed, tally, key)
        if import_id and request.last and not request.dry_run:
            await self.importer.end(import_id)
        return _reply(tally, len(messages))

    async def import_follows(self, request: pb.ImportFollowsRequest) -> pb.ImportFollowsResponse:
        follows = request.follows
        validate.at_most("follows", len(follows), MAX_IMPORT_BATCH)
        passed, tally = await asyncio.to_thread(records.checked, "follows", follows, self.settings)
        for at, (reason, message) in tally.refused.items():
            if reason == "INVALID_FIELD":
                field, problem = message.split(" ", 1)
                raise InvalidArgument(f"follows[{at}].{field}", problem)
        if passed:
            await self.importer.store("follows", passed, tally, None)
        self_follows = Counter(reason for reason, _ in tally.refused.values())["SAME_USER"]
        return pb.ImportFollowsResponse(
            loaded=tally.loaded,
            duplicates=len(follows) - tally.loaded - len(tally.refused),
            self_follows=self_follows,
            refused=len(tally.refused) - self_follows,
        )

    async def export_records(self, request: pb.ExportRecordsRequest) -> pb.ExportRecordsResponse:
        if not request.kind or request.kind not in pb.RecordKind.values():
            raise InvalidArgument("kind", "is required")
        if request.page_size < 0:
            raise InvalidArgument("page_size", "must not be negative")
        return await self.export.page(
            pb.RecordKind.Name(request.kind).removeprefix("RECORD_KIND_").lower(),
            validate.optional_id("user_id", request.user_id),
            min(request.page_size or _MAX_EXPORTED, _MAX_EXPORTED),
            request.page_token,
        )


def _reply(tally: Tally, size: int) -> pb.ImportRecordsResponse:
    duplicates = size - tally.loaded - len(tally.refused)
    reply = pb.ImportRecordsResponse(loaded=tally.loaded, duplicates=duplicates)
    for at, (reason, message) in sorted(tally.refused.items()):
        reply.refused.add(index=at, reason=reason, message=message)
    return reply
