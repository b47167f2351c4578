"""The faults. Each returns once the part that it broke answers again."""

import asyncio
from asyncio import to_thread
from collections.abc import Awaitable, Callable

import psutil

from fanfold_loadtest.chaos.installation import Command, Installation
from fanfold_loadtest.chaos.load import Load
from fanfold_loadtest.fleet.daemon import Daemon, wait_until
from fanfold_loadtest.fleet.redis_server import RedisServer

# A fault's last argument is the length of the outage, in seconds.
Fault = Callable[[Installation, Load, float], Awaitable[None]]


async def _kill_server(it: Installation, _: Load, outage_seconds: float) -> None:
    await _kill_and_restart(it.server, outage_seconds)


async def _kill_worker(it: Installation, _: Load, outage_seconds: float) -> None:
    await _kill_and_restart(it.worker, outage_seconds)


async def _kill_redis(it: Installation, _: Load, __: float) -> None:
    await _crash(it.redis)


async def _kill_postgres(it: Installation, _: Load, __: float) -> None:
    await _crash(it.postgres)


async def _freeze_redis(it: Installation, _: Load, outage_seconds: float) -> None:
    redis = psutil.Process(it.redis.pid)
    redis.suspend()
    try:
        await asyncio.sleep(outage_seconds)
    finally:
        redis.resume()


async def _flush_redis(it: Installation, _: Load, __: float) -> None:
    await to_thread(it.redis.call, "FLUSHALL")


async def _roll_redis_back(it: Installation, _: Load, outage_seconds: float) -> None:
    await to_thread(it.redis.call, "SAVE")
    await asyncio.sleep(outage_seconds)
    await _crash(it.redis)


async def _swap_redis_roles(it: Installation, _: Load, outage_seconds: float) -> None:
    old = it.redis
    new = RedisServer(old.log.parent, f"replicaof 127.0.0.1 {old.port}")
    await to_thread(it.daemons.enter_context, new)
    await to_thread(wait_until, lambda: new.is_in_step(old), "the replica did not catch up")
    await asyncio.sleep(outage_seconds)
    await to_thread(old.call, "FAILOVER")
    await to_thread(wait_until, lambda: new.replication()["role"] == "master", "no swap")
    # The open connections stay with the former primary.
    it.redis, it.redis_address.target = new, new.port


async def _swap_postgres_roles(it: Installation, _: Load, outage_seconds: float) -> None:
    standby = await to_thread(it.postgres.copy, as_standby=True)
    await to_thread(it.daemons.enter_context, standby)
    await it.postgres_address.switch_to(standby.port)
    await asyncio.sleep(outage_seconds)
    # Any connection to the standby stays open.
    it.postgres_address.target = it.postgres.port


async def _fail_postgres_over(it: Installation, load: Load, outage_seconds: float) -> None:
    async with load.writes_held():
        standby = await to_thread(it.postgres.copy, as_standby=True)
        load.mark_backup()
    await to_thread(it.daemons.enter_context, standby)
    await asyncio.sleep(outage_seconds)
    async with load.writes_held():
        await to_thread(it.postgres.kill)
        load.go_back()
    await to_thread(standby.promote)
    it.postgres, it.postgres_address.target = standby, standby.port


async def _kill_and_restart(command: Command, outage_seconds: float) -> None:
    await command.kill()
    await asyncio.sleep(outage_seconds)
    await command.start()


async def _crash(daemon: Daemon) -> None:
    await to_thread(daemon.kill)
    await to_thread(daemon.start)


FAULTS: dict[str, Fault] = {
    "kill server": _kill_server,
    "kill worker": _kill_worker,
    "kill Redis": _kill_redis,
    "kill Postgres": _kill_postgres,
    "freeze Redis": _freeze_redis,
    "flush Redis": _flush_redis,
    "Redis rollback": _roll_redis_back,
    "Redis role swap": _swap_redis_roles,
    "Postgres role swap": _swap_postgres_roles,
    "Postgres failover": _fail_postgres_over,
}
