"""Sends writes, singly or in batches, and gives the cost of each."""

import uuid
from collections.abc import Sequence
from functools import partial

from fanfold.v1.feed_pb2 import BatchWriteRequest, Write
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.writes.checks import WorkNotDone
from fanfold_loadtest.bench.writes.version import Version

WRITES_PER_BATCH = 100


async def singly(version: Version, writes: Sequence[Write], in_flight: int) -> Cost:
    calls = []
    for write in _with_request_ids(writes):
        ((field, request),) = write.ListFields()
        calls.append(partial(version.call, field.name.title().replace("_", ""), request))
    return await version.cost(calls, in_flight, len(writes))


async def in_batches(version: Version, writes: Sequence[Write]) -> Cost:
    """One batch at a time, as a change log is sent."""

    async def send(batch: BatchWriteRequest) -> None:
        for result in (await version.call("BatchWrite", batch)).results:
            if result.HasField("error"):
                raise WorkNotDone(version, f"a write was refused: {result.error.message}")

    writes = _with_request_ids(writes)
    calls = [
        partial(send, BatchWriteRequest(requests=writes[start : start + WRITES_PER_BATCH]))
        for start in range(0, len(writes), WRITES_PER_BATCH)
    ]
    return await version.cost(calls, in_flight=1, operations=len(writes))


def _with_request_ids(writes: Sequence[Write]) -> Sequence[Write]:
    """The clients give each write one, and the server has to store it."""
    for write in writes:
        ((_, request),) = write.ListFields()
        request.request_id = str(uuid.uuid4())
    return writes
