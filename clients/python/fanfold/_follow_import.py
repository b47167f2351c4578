"""The steps of `import_follows`, which is a shorthand for ImportRecords."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from grpc import StatusCode

from fanfold._calls import Call
from fanfold._errors import FanfoldError
from fanfold.v1 import admin_pb2 as admin

Follows = Iterable[tuple[str, str] | admin.ImportedFollow]
ImportCall = Call[admin.ImportRecordsResponse]


@dataclass(frozen=True, slots=True)
class ImportFollowsResult:
    """What became of a batch of follows. The four counts add up to the size of the batch."""

    #: Follows that are new.
    loaded: int
    #: Follows that were stored already, or came earlier in the batch.
    duplicates: int
    #: Pairs whose two IDs are the same.
    self_follows: int
    #: Follows that name a deleted user, cross a block, or would undo a later write.
    refused: int


def dry_run_of(follows: Follows, timeout: float | None) -> ImportCall:
    """ImportRecords would store the valid records of a batch, so the batch is checked first."""
    request = admin.ImportRecordsRequest(dry_run=True)
    add = request.records.follows.add
    for follow in follows:
        if isinstance(follow, admin.ImportedFollow):
            request.records.follows.append(follow)
        else:
            # Setting fields is faster than passing them as keywords.
            added = add()
            added.user_id, added.target_id = follow
    return Call(request, admin.ImportRecordsResponse, timeout)


def real_run_of(dry_run: ImportCall, timeout: float) -> ImportCall:
    request = copy.copy(cast(admin.ImportRecordsRequest, dry_run.request))
    request.dry_run = False
    return Call(request, admin.ImportRecordsResponse, timeout)


def first_invalid(reply: admin.ImportRecordsResponse) -> FanfoldError | None:
    for record in reply.refused:
        if record.reason == "INVALID_FIELD":
            # The server's message starts with the name of the field.
            message = f"follows[{record.index}].{record.message}"
            error = FanfoldError(StatusCode.INVALID_ARGUMENT, message)
            error.reason, error.field = record.reason, message.partition(" ")[0]
            return error
    return None


def result_of(reply: admin.ImportRecordsResponse) -> ImportFollowsResult:
    self_follows = sum(record.reason == "SAME_USER" for record in reply.refused)
    refused = len(reply.refused) - self_follows
    return ImportFollowsResult(reply.loaded, reply.duplicates, self_follows, refused)
