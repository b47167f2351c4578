"""The *gate* says whether a process's pools may use Postgres.

The process's poll opens it after checking the server. It is shut while that server is unchecked or
silent, and for good once Postgres has gone back in time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fanfold_server.infra.errors import Unavailable

SILENCE_SECONDS = 2
_MOST_EXTRA_SECONDS = 8


class Gate:
    def __init__(self) -> None:
        # Identifies the run of the Postgres server that was last checked. Pools use no other.
        self.incarnation: str | None = None
        # A pool has reached a different server, so the poll must reconnect and check that one.
        self.has_met_another = False
        # Postgres hangs, so calls fail at once instead of each waiting for it.
        self.is_silent = False
        # Postgres has gone back, and nothing that this process holds may be used again.
        self.is_shut_for_good = False
        self._extra_patience_seconds = 0

    @property
    def is_open(self) -> bool:
        return not (self.incarnation is None or self.is_silent or self.is_shut_for_good)

    @asynccontextmanager
    async def health_check(self) -> AsyncIterator[None]:
        """Wraps queries that always answer quickly, and gives up on them if they do not."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def missed(times: int) -> None:
            # Two timers in a row, so that one stall of this process is not blamed on Postgres.
            nonlocal timer
            if times < 2:
                timer = loop.call_later(SILENCE_SECONDS / 2, missed, times + 1)
            else:
                self.is_silent = True
                patience.reschedule(loop.time() + self._extra_patience_seconds)

        timer = loop.call_later(SILENCE_SECONDS / 2, missed, 1)
        try:
            async with asyncio.timeout(None) as patience:
                yield
            self.is_silent, self._extra_patience_seconds = False, 0
        except TimeoutError as error:
            # Wait longer next time, so that a Postgres which is only slow passes in the end.
            self._extra_patience_seconds = min(
                self._extra_patience_seconds + 1, _MOST_EXTRA_SECONDS
            )
            raise outage() from error
        finally:
            timer.cancel()


def outage() -> Unavailable:
    return Unavailable("POSTGRES_UNAVAILABLE", "Postgres is unavailable")
