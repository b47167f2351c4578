"""Reads the event stream all through a run, and goes on from its cursor after every error."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import grpc

from fanfold.v1.admin_pb2 import WatchEventsRequest
from fanfold.v1.admin_pb2_grpc import AdminServiceStub
from fanfold_loadtest.chaos.calls import EXCUSED
from fanfold_loadtest.chaos.event_ledger import Change, EventLedger

# Small, so that the events of an outage take several replies.
_PAGE_SIZE = 20
_RETRY_SECONDS = 0.1
_POLL_SECONDS = 0.02
_CHANNEL_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]


class Consumer:
    """It uses a bare stub, since a client that resumes by itself would hide the errors."""

    def __init__(self, channel: grpc.aio.Channel, ledger: EventLedger) -> None:
        self.resumes = 0
        # The generated stub is typed as if its channel were not async.
        self._admin: Any = AdminServiceStub(channel)
        self._ledger = ledger
        self._problems: list[str] = []

    async def run(self) -> None:
        request = WatchEventsRequest(page_size=_PAGE_SIZE)
        while True:
            try:
                async for reply in self._admin.WatchEvents(request):
                    for event in reply.events:
                        self._ledger.receive(event, time.monotonic())
                    request.cursor = reply.cursor
                self._problems.append("the event stream ended with OK")
            except grpc.aio.AioRpcError as error:
                # An error with no details comes from gRPC, for a broken connection.
                has_details = "grpc-status-details-bin" in (error.trailing_metadata() or ())
                if error.code() not in EXCUSED and has_details:
                    self._problems.append(f"the event stream failed with {error.details()}")
            self.resumes += 1
            await asyncio.sleep(_RETRY_SECONDS)

    async def verdict(self, last: Change, patience_seconds: float) -> list[str]:
        """`last` was written after all else, so no other write's event may come after its own."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_seconds):
                while not self._ledger.has_come(last):  # noqa: ASYNC110
                    await asyncio.sleep(_POLL_SECONDS)
        return [*dict.fromkeys(self._problems), *self._ledger.judge()]


@asynccontextmanager
async def consuming(address: str, ledger: EventLedger) -> AsyncIterator[Consumer]:
    async with grpc.aio.insecure_channel(address, _CHANNEL_OPTIONS) as channel:
        consumer = Consumer(channel, ledger)
        reading = asyncio.create_task(consumer.run())
        try:
            yield consumer
        finally:
            if not reading.cancel():
                reading.result()
            await asyncio.wait([reading])
