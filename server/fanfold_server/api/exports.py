"""The handlers that export records."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.settings import Settings
from fanfold_server.transfer.exports.exporter import MAX_ROWS, RecordExport


@dataclass(frozen=True)
class ExportHandlers:
    export: RecordExport
    settings: Settings

    async def export_snapshot(
        self, request: pb.ExportSnapshotRequest
    ) -> AsyncGenerator[pb.ExportSnapshotResponse, None]:
        kinds = {_field_for("kinds", kind) for kind in request.kinds}
        user_id = validate.optional_id("user_id", request.user_id)
        async with aclosing(self.export.snapshot(kinds, user_id)) as batches:
            async for records in batches:
                yield pb.ExportSnapshotResponse(records=records)

    async def export_records(self, request: pb.ExportRecordsRequest) -> pb.ExportRecordsResponse:
        kind = _field_for("kind", request.kind)
        if request.page_size < 0:
            raise InvalidArgument("page_size", "must not be negative")
        user_id = validate.optional_id("user_id", request.user_id)
        size = request.page_size or MAX_ROWS
        records, token = await self.export.page(kind, user_id, size, request.page_token)
        return pb.ExportRecordsResponse(records=records, next_page_token=token)

    async def list_deferred_writes(
        self, request: pb.ListDeferredWritesRequest
    ) -> pb.ListDeferredWritesResponse:
        size = validate.page_size(request.page_size, self.settings)
        records, token = await self.export.page("deferred_writes", "", size, request.page_token)
        return pb.ListDeferredWritesResponse(writes=records.deferred_writes, next_page_token=token)


def _field_for(field: str, kind: pb.RecordKind.ValueType) -> str:
    """The kind's field in `Records`."""
    if not kind or kind not in pb.RecordKind.values():
        raise InvalidArgument(field, "must name a kind of record")
    return pb.RecordKind.Name(kind).removeprefix("RECORD_KIND_").lower()
