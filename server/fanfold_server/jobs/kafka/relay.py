"""Sends committed jobs to their queues' topics. A message holds only its job's position."""

import asyncio
from contextlib import suppress

from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs

_JOBS_PER_SEND = 500
# Under load, the jobs of this long share one send.
_GATHER_SECONDS = 0.005


class Relay:
    """Sends every due, unclaimed job, which covers retries, replays and lost messages."""

    def __init__(self, database: Database, brokers: Brokers, settings: Settings) -> None:
        self._database = database
        self._brokers = brokers
        self._settings = settings
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Spares a job that this process just committed the wait for the next poll."""
        self._woken.set()

    async def run(self) -> None:
        """Runs until something fails."""
        while True:
            await self._step()

    async def _step(self) -> None:
        self._woken.clear()
        await self._brokers.connect()
        # If the send fails or this process dies, the rollback leaves the jobs to the next relay.
        async with self._database.transaction() as connection:
            due = await jobs.take_to_relay(
                connection, _JOBS_PER_SEND, self._settings.kafka_resend_seconds
            )
            if due:
                await self._brokers.send((queue, b"%d" % position) for position, queue in due)
        if len(due) < _JOBS_PER_SEND:
            await asyncio.sleep(_GATHER_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self._settings.poll_seconds)
