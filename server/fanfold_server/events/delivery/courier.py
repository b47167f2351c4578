"""Delivers the log to one destination, a batch at a time. It never gives up on a batch."""

import asyncio
from collections.abc import Sequence

import structlog

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events import log as event_log
from fanfold_server.events.delivery.destinations import Destination, NotDelivered
from fanfold_server.events.delivery.lease import Lease, LeaseLost
from fanfold_server.infra.errors import CursorExpired
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.logs import describe

log = structlog.get_logger()

# The pause after each failure in a row. The last one repeats.
PAUSES_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30)


class Courier:
    def __init__(self, database: Database, destination: Destination, settings: Settings) -> None:
        self._database = database
        self._destination = destination
        self._settings = settings
        self._failures = metrics.DELIVERY_FAILURES.labels(destination.name)

    async def run(self) -> None:
        """If the lease is free, takes it and delivers until something fails. Call it repeatedly."""
        name = self._destination.name
        if lease := await Lease.take(self._database, name, self._settings.lease_seconds):
            try:
                async with lease.kept():
                    await self._deliver(lease)
            except LeaseLost:
                log.warning("the lease ended, so some events may be sent twice", destination=name)

    async def _deliver(self, lease: Lease) -> None:
        while True:
            page = await self._next_page(lease)
            if page.events and not await self._send(lease, page.events):
                return
            if page.after > lease.delivered:
                await lease.advance(page.after)
            if page.caught_up:
                await asyncio.sleep(self._settings.poll_seconds)

    async def _next_page(self, lease: Lease) -> event_log.Page:
        destination = self._destination
        # A retry has the same events as the attempt that failed, even if more have come since.
        size = min(lease.failed_size or destination.batch_size, destination.batch_size)
        while True:
            try:
                return await event_log.read(
                    self._database, lease.delivered, size, destination.types
                )
            except CursorExpired:
                if await lease.skip_purged():
                    log.error(
                        "events were missed: they were dropped while no process had this "
                        "destination configured. Delivery goes on from the oldest that is kept",
                        destination=destination.name,
                    )

    async def _send(self, lease: Lease, events: Sequence[pb.Event]) -> bool:
        name = self._destination.name
        try:
            await self._destination.send(events)
        except Exception as error:
            self._failures.inc()
            is_expected = isinstance(error, NotDelivered)
            pause = PAUSES_SECONDS[min(lease.failures, len(PAUSES_SECONDS) - 1)]
            log.warning(
                "events were not delivered, and will be sent again",
                destination=name,
                cause=str(error) if is_expected else describe(error),
                pause_seconds=pause,
                exc_info=not is_expected,
            )
            await lease.end_in_failure(len(events), pause)
            return False
        if lease.failures:
            log.info("events are being delivered again", destination=name)
        return True
