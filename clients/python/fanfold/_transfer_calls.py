"""The calls that import and export an app's data, and replay its change log."""

from collections.abc import Iterable

from google.protobuf.message import Message

from fanfold._calls import Call, or_new
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as feed

_FIELDS_BY_REQUEST = {
    field.message_type.full_name: field.name
    for field in feed.Write.DESCRIPTOR.fields
    if field.message_type
}


def batch_write(
    requests: Iterable[Message], *, timeout: float | None = None
) -> Call[feed.BatchWriteResponse]:
    """Makes up to 500 writes in order. The batch is not atomic, so check each result for an error.

    Each write is a request such as `FollowRequest`, or a `Write`.
    """
    batch = feed.BatchWriteRequest()
    for request in requests:
        write = batch.requests.add()
        if isinstance(request, feed.Write):
            write.CopyFrom(request)
        elif field := _FIELDS_BY_REQUEST.get(request.DESCRIPTOR.full_name):
            getattr(write, field).CopyFrom(request)
        else:
            raise TypeError(f"a batch cannot hold a {request.DESCRIPTOR.name}")
        if name := write.WhichOneof("request"):
            copy = getattr(write, name)
            copy.request_id = or_new(copy.request_id)
    return Call(batch, feed.BatchWriteResponse, timeout)


def import_records(
    records: admin.Records,
    *,
    dry_run: bool = False,
    import_id: str = "",
    last: bool = False,
    overwrite: bool = False,
    allow_missing_parents: bool = False,
    timeout: float | None = None,
) -> Call[admin.ImportRecordsResponse]:
    """Stores one batch of one kind of record. A bad record is refused alone."""
    request = admin.ImportRecordsRequest(
        records=records,
        dry_run=dry_run,
        import_id=import_id,
        last=last,
        overwrite=overwrite,
        allow_missing_parents=allow_missing_parents,
    )
    return Call(request, admin.ImportRecordsResponse, timeout)


def export_records(
    kind: admin.RecordKind.ValueType,
    *,
    user_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[admin.ExportRecordsResponse]:
    """Reads the records of one kind, of one user or of all."""
    request = admin.ExportRecordsRequest(
        kind=kind, user_id=user_id, page_size=page_size, page_token=page_token
    )
    return Call(request, admin.ExportRecordsResponse, timeout)


def export_snapshot(
    kinds: Iterable[admin.RecordKind.ValueType] = (),
    *,
    user_id: str = "",
    timeout: float | None = None,
) -> Call[admin.ExportSnapshotResponse]:
    """Yields batches of records, all as they were at one moment. By default it has no deadline.

    After an error, start again. Read without long pauses, or the server ends the export.
    """
    request = admin.ExportSnapshotRequest(kinds=kinds, user_id=user_id)
    return Call(request, admin.ExportSnapshotResponse, timeout)


def exported_records(page: admin.ExportRecordsResponse) -> list[Message]:
    return [record for _, records in page.records.ListFields() for record in records]


def list_deferred_writes(
    *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[admin.ListDeferredWritesResponse]:
    """Reads the writes with a `source_version` that wait for a post."""
    request = admin.ListDeferredWritesRequest(page_size=page_size, page_token=page_token)
    return Call(request, admin.ListDeferredWritesResponse, timeout)


def deferred_writes(page: admin.ListDeferredWritesResponse) -> Iterable[admin.DeferredWrite]:
    return page.writes
