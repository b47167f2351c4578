"""Connection pools whose failures are `Unavailable`, and the SQL files."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from importlib.resources import files
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

from fanfold_server.config import DEFAULT_SCHEMA, Settings
from fanfold_server.deadline import patience
from fanfold_server.errors import Overloaded, SetupError, Unavailable
from fanfold_server.store.schema import connection_class
from fanfold_server.tasks import Background

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection

# The first key of each two-key advisory lock. The schema's join_pull_set has 0x46460003.
# In another schema than the default, schema.py changes the top half.
MIGRATION_LOCK, BUDGET_LOCK, IMPORT_LOCK = 0x46460001, 0x46460002, 0x46460004
AWAITED_POST_LOCK = 0x46460005

_MAX_WAITING = 2_000
_KEPT_STATEMENTS = 150
_SILENCE_SECONDS = 2
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.LockNotAvailableError,
)
_MISLAID_STATEMENTS = asyncpg.DuplicatePreparedStatementError, asyncpg.InvalidSQLStatementNameError


def row_count(status: str) -> int:
    """From what `execute` returns, such as "DELETE 3"."""
    return int(status.rpartition(" ")[2])


def queries(name: str) -> dict[str, str]:
    """The statements of sql/NAME.sql, by their `-- name:` lines."""
    text = files(__package__).joinpath("sql", f"{name}.sql").read_text("utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


class Pulse:
    """Notices a Postgres that hangs, so that calls fail at once instead of each waiting for it."""

    def __init__(self) -> None:
        self.stopped = False

    @contextmanager
    def beat(self) -> Iterator[None]:
        """Wraps queries that always answer quickly."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def missed(times: int) -> None:
            # Two timers in a row, so that one stall of this process is not blamed on Postgres.
            nonlocal timer
            if times < 2:
                timer = loop.call_later(_SILENCE_SECONDS / 2, missed, times + 1)
            else:
                self.stopped = True

        timer = loop.call_later(_SILENCE_SECONDS / 2, missed, 1)
        try:
            yield
            self.stopped = False
        finally:
            timer.cancel()


class Database:
    """One pool. Each kind of work has its own, so that none can starve another."""

    def __init__(
        self,
        url: str,
        size: int,
        timeout_seconds: float,
        pulse: Pulse | None = None,
        schema: str = DEFAULT_SCHEMA,
        prepares: bool = True,
    ) -> None:
        self.schema = schema
        self._timeout_seconds = timeout_seconds
        self._pulse = pulse or Pulse()
        # A process that freezes in a transaction would hold the watermark, or a budget slot.
        idle_ms = int(timeout_seconds * 1000)
        self._begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"
        self._waiting = 0
        self._last_wait_seconds = 0.0
        self._clean_ups = Background()
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            timeout=timeout_seconds,
            command_timeout=timeout_seconds,
            reset=_keep_session,
            server_settings={"application_name": "fanfold"},
            connection_class=connection_class(schema),
            statement_cache_size=_KEPT_STATEMENTS if prepares else 0,
        )

    @classmethod
    def of(cls, settings: Settings, size: int, pulse: Pulse | None = None) -> "Database":
        if settings.postgres_url is None:
            raise SetupError("set FANFOLD_POSTGRES_URL")
        url, timeout = settings.postgres_url.get_secret_value(), settings.postgres_timeout_seconds
        return cls(url, size, timeout, pulse, settings.postgres_schema, settings.postgres_prepares)

    async def __aenter__(self) -> "Database":
        await self._pool
        return self

    async def __aexit__(self, *_: object) -> None:
        # A close that is cut short terminates the connections instead.
        with suppress(*_OUTAGES):
            await asyncio.wait_for(self._pool.close(), timeout=_SILENCE_SECONDS)
        await self._clean_ups.close()

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        return self._use(in_transaction=False)

    def transaction(self) -> AbstractAsyncContextManager[Connection]:
        return self._use(in_transaction=True)

    @asynccontextmanager
    async def _use(self, in_transaction: bool) -> AsyncIterator[Connection]:
        connection = await self._acquire()
        try:
            if in_transaction:
                await connection.execute(self._begin)
            yield connection
            if in_transaction:
                await connection.execute("COMMIT")
        except BaseException as error:
            # Cleaning up waits for Postgres, which a call that has failed or expired must not.
            self._clean_ups.spawn(self._release(connection, roll_back=in_transaction))
            if isinstance(error, _MISLAID_STATEMENTS):
                raise SetupError(
                    "the pooler in postgres_url does not keep prepared statements. Set "
                    "postgres_prepares to false, or PgBouncer's max_prepared_statements to 200."
                ) from None
            if isinstance(error, _OUTAGES) and not isinstance(error, ValueError):
                raise _outage() from error
            raise
        with suppress(*_OUTAGES):
            await self._pool.release(connection)

    async def _release(self, connection: Connection, roll_back: bool) -> None:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                if roll_back:
                    await connection.execute("ROLLBACK")
                await self._pool.release(connection, timeout=_SILENCE_SECONDS / 2)
        except (*_OUTAGES, asyncpg.PostgresError):
            with suppress(asyncpg.InterfaceError):
                connection.terminate()

    async def _acquire(self) -> Connection:
        if self._pulse.stopped:
            raise _outage()
        # Joining a queue that outlasts the call would only take a turn from one that can finish.
        too_slow = self._waiting and self._last_wait_seconds > patience(self._timeout_seconds)
        if too_slow or self._waiting >= _MAX_WAITING:
            raise Overloaded
        self._waiting += 1
        started = time.monotonic()
        try:
            return await self._pool.acquire(timeout=self._timeout_seconds)
        except (*_OUTAGES, asyncpg.PostgresError) as error:
            raise _outage() from error
        finally:
            self._waiting -= 1
            self._last_wait_seconds = time.monotonic() - started if self._waiting else 0


def _outage() -> Unavailable:
    return Unavailable("POSTGRES_UNAVAILABLE", "Postgres is unavailable")


async def _keep_session(_: object) -> None:
    """Nothing here outlives a transaction, so the pool's usual reset would waste a round trip."""
