"""Connection pools whose failures are `Unavailable`, and the SQL files."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg
from asyncpg.connect_utils import SessionAttribute

from fanfold_server.infra.deadline import patience
from fanfold_server.infra.errors import Overloaded, SetupError, Unavailable
from fanfold_server.infra.postgres.gate import SILENCE_SECONDS, Gate, outage
from fanfold_server.infra.postgres.schema import connection_class
from fanfold_server.infra.settings import DEFAULT_SCHEMA, Settings
from fanfold_server.infra.tasks import Background

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection

# Options for statements that are written to probe indexes. New tables outgrow their statistics in
# seconds, and that must not lead to a scan. Forbidding scans inflates the estimates, which would
# set off JIT.
BY_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
# Postgres would plan each statement on arrays anew, which costs more than running a small one.
PLANNED_ONCE = f"{BY_INDEX}; SET LOCAL plan_cache_mode = force_generic_plan"

_MAX_WAITING = 2_000
_KEPT_STATEMENTS = 150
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
# The incarnation is a digest that Postgres made, so it needs no escaping.
_GUARD = "SELECT fanfold.require_incarnation('{}')"
_MISLAID_STATEMENTS = asyncpg.DuplicatePreparedStatementError, asyncpg.InvalidSQLStatementNameError


def row_count(status: str) -> int:
    """From what `execute` returns, such as "DELETE 3"."""
    return int(status.rpartition(" ")[2])


def columns(rows: Collection[Sequence[Any]], width: int) -> list[Sequence[Any]]:
    """Rows as arrays, one for each column, which a statement then joins with `unnest`."""
    return [list(map(itemgetter(at), rows)) for at in range(width)]


def sparse(arrays: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    """Empties each array that holds only zeros, blanks and Nones. `unnest` pads it with nulls.

    Most columns of a large batch are like that, and asyncpg is slow to encode each element.
    """
    return [array if any(array) else () for array in arrays]


def queries(module_file: str) -> dict[str, str]:
    """The statements of the .sql file beside a module, by their `-- name:` lines."""
    _, *named = Path(module_file).with_suffix(".sql").read_text("utf-8").split("-- name: ")
    return dict(statement.split("\n", 1) for statement in named)


class Database:
    """One pool. Each kind of work has its own, so that none can starve another."""

    def __init__(
        self,
        url: str,
        size: int,
        timeout_seconds: float,
        gate: Gate | None = None,
        schema: str = DEFAULT_SCHEMA,
        prepares: bool = True,
    ) -> None:
        self.schema = schema
        self._timeout_seconds = timeout_seconds
        self._gate = gate
        # A process that freezes in a transaction would hold the watermark, or a query slot.
        idle_ms = int(timeout_seconds * 1000)
        self._limit_idling = f"SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"
        self._is_pooled = False
        self._waiting = 0
        self._last_wait_seconds = 0.0
        self._clean_ups = Background()
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            timeout=timeout_seconds,
            command_timeout=timeout_seconds,
            init=self._admit,
            reset=_keep_session,
            target_session_attrs=SessionAttribute.primary,
            server_settings={"application_name": "fanfold"},
            connection_class=connection_class(schema),
            statement_cache_size=_KEPT_STATEMENTS if prepares else 0,
        )

    @classmethod
    def of(cls, settings: Settings, size: int, gate: Gate | None = None) -> "Database":
        if settings.postgres_url is None:
            raise SetupError("set FANFOLD_POSTGRES_URL")
        url, timeout = settings.postgres_url.get_secret_value(), settings.postgres_timeout_seconds
        return cls(url, size, timeout, gate, settings.postgres_schema, settings.postgres_prepares)

    async def __aenter__(self) -> "Database":
        await self._pool
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._gate and not self._gate.is_open:
            self._pool.terminate()
        # A close that is cut short terminates the connections instead.
        with suppress(*_OUTAGES):
            await asyncio.wait_for(self._pool.close(), timeout=SILENCE_SECONDS)
        await self._clean_ups.close()

    @property
    def incarnation(self) -> str | None:
        """The Postgres server run that transactions insist on (see Gate).

        None if there is no gate.
        """
        return (self._gate.incarnation or "unchecked") if self._gate else None

    async def reconnect(self) -> None:
        """Replaces the connections, so later queries go wherever the address leads by then."""
        await self._pool.expire_connections()

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        return self._use(begin="")

    def transaction(self, options: str = "") -> AbstractAsyncContextManager[Connection]:
        """`options` are SET LOCAL statements, which are sent together with the BEGIN."""
        return self._use(f"BEGIN; {options}")

    def snapshot(self) -> AbstractAsyncContextManager[Connection]:
        """A transaction whose queries all see one moment."""
        return self._use("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    @asynccontextmanager
    async def _use(self, begin: str) -> AsyncIterator[Connection]:
        connection = await self._acquire()
        # A pooler may send each statement to another server, unless they share a transaction.
        in_transaction = bool(begin) or self._is_pooled
        try:
            if in_transaction:
                opening = f"{begin or 'BEGIN'}; {self._limit_idling}; {self._guard()}"
                await connection.execute(opening)
            yield connection
            if in_transaction:
                await connection.execute("COMMIT")
        except BaseException as error:
            # Clean up in the background, so that a failed or expired call does not wait for
            # Postgres.
            self._clean_ups.spawn(self._release(connection, roll_back=in_transaction))
            if isinstance(error, _MISLAID_STATEMENTS):
                raise SetupError(
                    "the pooler in postgres_url does not keep prepared statements. Set "
                    "postgres_prepares to false, or PgBouncer's max_prepared_statements to 200."
                ) from None
            if isinstance(error, _OUTAGES) and not isinstance(error, ValueError):
                raise await self._outage_from(error) from error
            raise
        with suppress(*_OUTAGES):
            await self._pool.release(connection)

    async def _admit(self, connection: "asyncpg.Connection[asyncpg.Record]") -> None:
        if guard := self._guard():
            backend = await connection.fetchval(f"{guard}, pg_backend_pid()", column=1)
            # A pooler gives its clients a made-up process ID, which differs from the backend's.
            self._is_pooled = backend != connection.get_server_pid()

    def _guard(self) -> str:
        """A statement that fails on any Postgres server but the one that the last poll checked."""
        return _GUARD.format(self.incarnation) if self._gate else ""

    async def _outage_from(self, error: BaseException) -> Unavailable:
        if self._gate and isinstance(error, asyncpg.CannotConnectNowError):
            self._gate.has_met_another = True
        if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
            await self.reconnect()
        return outage()

    async def _release(self, connection: Connection, roll_back: bool) -> None:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                if roll_back:
                    await connection.execute("ROLLBACK")
                await self._pool.release(connection, timeout=SILENCE_SECONDS / 2)
        except (*_OUTAGES, asyncpg.PostgresError):
            with suppress(asyncpg.InterfaceError):
                connection.terminate()

    async def _acquire(self) -> Connection:
        if self._gate and not self._gate.is_open:
            raise outage()
        # Refuse a call that would expire in the queue, and only delay the calls that can finish.
        too_slow = self._waiting and self._last_wait_seconds > patience(self._timeout_seconds)
        if too_slow or self._waiting >= _MAX_WAITING:
            raise Overloaded
        self._waiting += 1
        started = time.monotonic()
        try:
            return await self._pool.acquire(timeout=self._timeout_seconds)
        except (*_OUTAGES, asyncpg.PostgresError) as error:
            raise await self._outage_from(error) from error
        finally:
            self._waiting -= 1
            self._last_wait_seconds = time.monotonic() - started if self._waiting else 0


async def _keep_session(_: object) -> None:
    """Nothing here outlives a transaction, so the pool's usual reset would waste a round trip."""
