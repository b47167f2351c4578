"""Makes writes through BatchWrite, since an import would notify nobody."""

from collections.abc import Sequence
from functools import partial

from fanfold.v1.feed_pb2 import BatchWriteRequest, Write
from fanfold_loadtest.bench.contenders import Contender, make_calls
from fanfold_loadtest.errors import CannotRun

_WRITES_PER_BATCH = 100
_BATCHES_AT_ONCE = 8


async def in_order(server: Contender, writes: Sequence[Write]) -> None:
    for start in range(0, len(writes), _WRITES_PER_BATCH):
        batch = BatchWriteRequest(requests=writes[start : start + _WRITES_PER_BATCH])
        for result in (await server.call("BatchWrite", batch)).results:
            if result.HasField("error"):
                raise CannotRun(f"a write was refused: {result.error.message}")


async def side_by_side(servers: Sequence[Contender], writes: Sequence[Write]) -> None:
    """Several batches at once, shared among the servers."""
    calls = (
        partial(in_order, servers[at % len(servers)], writes[start : start + _WRITES_PER_BATCH])
        for at, start in enumerate(range(0, len(writes), _WRITES_PER_BATCH))
    )
    await make_calls(calls, _BATCHES_AT_ONCE)
