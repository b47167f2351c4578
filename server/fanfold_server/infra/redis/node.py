"""One shared connection to each Redis server."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import hiredis
import structlog
from redis.asyncio.connection import AbstractConnection, DefaultParser
from redis.exceptions import RedisError, ResponseError

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.trust import Server, Standing, Trust, Use
from fanfold_server.infra.redis.url import Address
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry.logs import describe

Argument = bytes | str | int

log = structlog.get_logger()

_RECONNECT_SECONDS = 0.1
_LEAST_CONNECT_SECONDS = 1
_WATCHDOG_TICKS = 4
_READ_BYTES = 1 << 18
# Errors that are about the server's state, and not the command. They count as outages.
_PASSING_ERRORS = {
    "BUSY": "Redis is busy with a script",
    "CLUSTERDOWN": "the Redis Cluster is down",
    "MASTERDOWN": "Redis has lost its primary",
    "MISCONF": "Redis cannot save its data, and refuses writes",
    "NOREPLICAS": "Redis has too few replicas, and refuses writes",
    "OOM": "Redis is full, and refuses writes: raise maxmemory, or let it evict",
}
_COMPLAINT_SECONDS = 10


class ReadOnlyRedis(Exception):
    """The connection leads to a replica. A new one may lead to the primary."""


class RedisInDoubt(Exception):
    pass


class _Caller(NamedTuple):
    future: asyncio.Future[Any]
    # How many replies it gets, as a list with errors in place. 0 for one command with a plain
    # reply.
    replies: int
    use: Use


class Node:
    """The commands of one tick of the event loop share one write, whichever calls they come from.

    Replies are matched to callers by order, in a task of its own. So a cancelled caller's reply is
    still read, and never goes to the next one.
    """

    def __init__(
        self,
        connection: AbstractConnection,
        timeout_seconds: float,
        background: Background,
        standing: Standing | None = None,
    ) -> None:
        """`standing` tracks how far the server is trusted. If it is given, a replica is refused."""
        self.standing = standing or Standing(Use.READING)
        self._must_be_primary = standing is not None
        self._has_connected = False
        self._complained_at: dict[str, float] = {}
        self.database = int(connection.db)
        self._timeout_seconds = timeout_seconds
        self._loop = asyncio.get_running_loop()
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        self._callers: deque[_Caller] = deque()
        # Why the server is down. While it is, commands fail at once.
        self._failure: BaseException | None = None
        self._staying = background.spawn(self._stay_connected(connection))

    @property
    def is_down(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        self._failure = ConnectionAbortedError()
        self._fail_callers(self._failure)
        self._staying.cancel()

    def send(self, *command: Argument, use: Use = Use.PROBING) -> asyncio.Future[Any]:
        """It fails as an outage if, by the time of its reply, the server is not fit for `use`."""
        return self._queue([command], 0, use)

    def send_all(
        self, commands: Sequence[tuple[Argument, ...]], use: Use = Use.PROBING
    ) -> asyncio.Future[list[Any]]:
        """One future for all their replies, in which a command that failed has its exception."""
        return self._queue(commands, len(commands), use)

    async def fields(self, *command: Argument) -> dict[str, str]:
        """For the commands that answer in `name:value` lines."""
        return fields_of(await self.send(*command))

    def _queue(
        self, commands: Sequence[tuple[Any, ...]], count: int, use: Use
    ) -> asyncio.Future[Any]:
        caller = _Caller(self._loop.create_future(), count, use)
        if not commands:
            caller.future.set_result([])
        elif self._failure:
            _fail(caller, self._failure)
        else:
            self._unsent.append(b"".join(map(hiredis.pack_command, commands)))
            self._callers.append(caller)
            self._has_unsent.set()
        return caller.future

    async def _stay_connected(self, connection: AbstractConnection) -> None:
        while True:
            connected_at = None
            try:
                async with asyncio.TaskGroup() as tasks:
                    seconds = max(self._timeout_seconds, _LEAST_CONNECT_SECONDS)
                    watchdog = tasks.create_task(_watch(lambda: connection, seconds))
                    await connection.connect()  # type: ignore[no-untyped-call]
                    server = await self._greet(connection)
                    watchdog.cancel()
                connected_at = self._loop.time()
                if self._failure:
                    log.info("Redis is back")
                self._failure = None
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._write(connection))
                    tasks.create_task(self._read(connection, server))
                    tasks.create_task(_watch(self._oldest_caller, self._timeout_seconds))
                    tasks.create_task(_leave_when_replaced(server))
            except* Exception as errors:
                error = errors.exceptions[0]
                self._fail_callers(error)
                # A server may close a connection for being idle: try once more before giving up.
                lasted = connected_at and self._loop.time() - connected_at > _RECONNECT_SECONDS
                if not lasted or isinstance(error, TimeoutError | ReadOnlyRedis):
                    if not self._failure:
                        log.warning("Redis is unavailable", cause=describe(error))
                    self._failure = error
            finally:
                with suppress(RedisError, OSError):
                    await connection.disconnect(nowait=True)
            if self._failure:
                await asyncio.sleep(_RECONNECT_SECONDS)

    async def _greet(self, connection: AbstractConnection) -> Server:
        """Before any command is sent, checks whether this server has gone back in time."""
        if not self._must_be_primary:
            return self.standing.server

        async def ask(*command: Argument) -> Any:
            await connection.send_command(*command)
            return await connection.read_response()

        replication_id = replication_id_of(fields_of(await ask("INFO", "replication")))
        # With no replication ID, a reconnection may have reached any server, so suspect it.
        server = self.standing.identify(replication_id, self._has_connected and not replication_id)
        self._has_connected = True
        if seen := self.standing.heartbeat:
            with suppress(ResponseError):
                self.standing.compare_heartbeat(seen, await ask("GET", seen.key))
        return server

    async def _write(self, connection: AbstractConnection) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            commands, self._unsent = self._unsent, []
            await connection.send_packed_command(b"".join(commands), check_health=False)

    async def _read(self, connection: AbstractConnection, server: Server) -> None:
        # redis-py's own `read_response` would cost more for each reply than Redis spends on it.
        stream, parser = connection._reader, hiredis.Reader(replyError=self._error_of)
        assert stream
        replies: list[Any] = []
        while data := await stream.read(_READ_BYTES):
            parser.feed(data)
            while (reply := parser.gets()) is not False:
                replies.append(reply)
                if len(replies) >= self._callers[0].replies:
                    caller = self._callers.popleft()
                    if self.standing.allows(caller.use, server):
                        _answer(caller, replies)
                    else:
                        _fail(caller, RedisInDoubt("Redis may have gone back in time"))
                    replies = []
        raise ConnectionResetError("Redis closed the connection")

    def _oldest_caller(self) -> _Caller | None:
        return self._callers[0] if self._callers else None

    def _error_of(self, message: str) -> Exception:
        error: Exception = DefaultParser.parse_error(message)  # type: ignore[no-untyped-call]
        if not isinstance(error, ResponseError):
            # Such as "still loading": the connection is of no use.
            raise error
        if error.status_code == "READONLY":
            self.standing.note_replica()
            raise ReadOnlyRedis
        if not (complaint := _PASSING_ERRORS.get(error.status_code or "")):
            return error
        if self._loop.time() > self._complained_at.get(complaint, -math.inf) + _COMPLAINT_SECONDS:
            self._complained_at[complaint] = self._loop.time()
            log.warning(complaint, cause=error.status_code)
        return _outage(error)

    def _fail_callers(self, cause: BaseException) -> None:
        self._unsent.clear()
        while self._callers:
            _fail(self._callers.popleft(), cause)


class Nodes(dict[Address, Node]):
    """Each is connected when it is first asked for."""

    def __init__(
        self,
        connection: Callable[[Address], AbstractConnection],
        timeout_seconds: float,
        background: Background,
        trust: Trust | None = None,
    ) -> None:
        self._trust = trust
        self._connection = connection
        self._timeout_seconds = timeout_seconds
        self._background = background

    def __missing__(self, address: Address) -> Node:
        standing = None if self._trust is None else self._trust[address]
        connection = self._connection(address)
        self[address] = Node(connection, self._timeout_seconds, self._background, standing)
        return self[address]

    def keep_only(self, wanted: Container[Address]) -> None:
        for address in [address for address in self if address not in wanted]:
            self.pop(address).close()

    def drop_dead_except(self, primaries: Container[Address]) -> None:
        """Closes the nodes that are down and not primaries.

        A live one may be about to get a slot.
        """
        self.keep_only([it for it, node in self.items() if it in primaries or not node.is_down])


def fields_of(reply: bytes) -> dict[str, str]:
    lines = reply.decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def replication_id_of(fields: dict[str, str]) -> str:
    """Empty if the server does not say. A replica is refused."""
    if fields.get("role", "master") != "master":
        raise ReadOnlyRedis
    return fields.get("master_replid", "")


async def _watch(waiting: Callable[[], object], seconds: float) -> None:
    """Raises once `waiting` has returned the same thing, other than None, for that long.

    It counts ticks, not seconds, so that a stall of this process is not blamed on Redis.
    """
    oldest, ticks = waiting(), 0
    while ticks < _WATCHDOG_TICKS:
        await asyncio.sleep(seconds / _WATCHDOG_TICKS)
        head = waiting()
        oldest, ticks = head, (ticks + 1 if head is not None and head is oldest else 0)
    raise TimeoutError("Redis did not answer")


async def _leave_when_replaced(server: Server) -> None:
    await server.replaced.wait()
    raise ConnectionAbortedError("the address leads to another server")


def _answer(caller: _Caller, replies: list[Any]) -> None:
    if caller.future.done():
        return
    if caller.replies:
        caller.future.set_result(replies)
    elif isinstance(replies[0], Exception):
        caller.future.set_exception(replies[0])
    else:
        caller.future.set_result(replies[0])


def _fail(caller: _Caller, cause: BaseException) -> None:
    _answer(caller, [_outage(cause)] * max(1, caller.replies))


def _outage(cause: BaseException) -> Unavailable:
    error = Unavailable("REDIS_UNAVAILABLE", "Redis is unavailable")
    error.__cause__ = cause
    return error
