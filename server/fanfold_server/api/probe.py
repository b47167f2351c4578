"""A server's call to itself, through a socket that no other user can reach."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

import grpc

from fanfold_server.api.admission import Probed

_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_TIMEOUT_SECONDS = 1
# Any other failure, such as a socket that was cleaned away, says nothing about the load.
_SIGNS_OF_LOAD = {
    grpc.StatusCode.CANCELLED: Probed.DROPPED,
    grpc.StatusCode.DEADLINE_EXCEEDED: Probed.TIMED_OUT,
}


@asynccontextmanager
async def queue_probe(server: grpc.aio.Server) -> AsyncIterator[Callable[[], Awaitable[Probed]]]:
    # Not TMPDIR, which can be longer than a socket's path may be.
    with TemporaryDirectory(prefix="fanfold-probe-", dir="/tmp") as folder:
        address = f"unix:{folder}/socket"
        server.add_insecure_port(address)
        async with grpc.aio.insecure_channel(address) as channel:
            check: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
                _HEALTH_CHECK
            )

            async def probe() -> Probed:
                try:
                    await check(b"", timeout=_TIMEOUT_SECONDS)
                except grpc.aio.AioRpcError as error:
                    return _SIGNS_OF_LOAD.get(error.code(), Probed.ANSWERED)
                return Probed.ANSWERED

            yield probe
