import asyncio
import os
import shutil
from contextlib import suppress
from signal import SIGINT, SIGKILL, SIGSTOP

import asyncpg
import psutil
import pytest
from structlog.testing import capture_logs

from fanfold_server.infra import supervisor
from fanfold_server.infra.embedded import leftovers
from fanfold_server.infra.embedded.account import child_ids
from fanfold_server.infra.embedded.services import attach_to_embedded, embedded_services
from fanfold_server.infra.errors import SetupError
from tests.infra.embedded.helpers import (
    both_answer,
    children_of,
    is_alive,
    processes_of,
    python_process,
    redis_command,
    send,
    server_process,
    sql,
    until,
)

pytestmark = pytest.mark.extended

# Computing, unlike sleeping, never checks whether the main Postgres process is still there.
BUSY_QUERY = "SELECT count(*) FROM (SELECT generate_series(1, 2000000000)) AS numbers"


@pytest.fixture(autouse=True)
def logs():
    with capture_logs() as captured:
        yield captured


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(leftovers, "GRACE_SECONDS", 0.1)


def restarts(logs):
    return [entry for entry in logs if entry["event"] == "restarting a child process"]


async def attached(settings):
    def attach():
        with suppress(SetupError):
            return attach_to_embedded(settings)

    return await until(attach)


async def keep_a_backend_busy(settings):
    async def run():
        with suppress(OSError, asyncpg.PostgresError):
            await sql(settings, BUSY_QUERY)

    query = asyncio.create_task(run())
    active = f"SELECT count(*) FROM pg_stat_activity WHERE query = '{BUSY_QUERY}'"
    await until(lambda: sql(settings, active))
    return query


@pytest.mark.parametrize(
    "signal", [None, SIGKILL, SIGSTOP], ids=["alone", "with its children", "with stuck children"]
)
async def test_the_next_start_recovers_from_a_server_killed(stopped_settings, signal):
    with server_process(stopped_settings):
        first = await attached(stopped_settings)
        await sql(first, "CREATE TABLE kept AS SELECT 7 AS number")
        await redis_command(first, "SET", "stale", 1)
        children = children_of(first)
        send(signal, children if signal else [])
    with pytest.raises(SetupError, match="running `fanfold serve`"):
        attach_to_embedded(stopped_settings)

    async with embedded_services(stopped_settings) as second:
        assert second == first
        assert await sql(second, "SELECT number FROM kept") == 7
        assert await redis_command(second, "DBSIZE") == 0
        assert not any(map(is_alive, children))


async def test_a_process_that_got_the_recorded_pid_is_left_alone(stopped_settings):
    folder = stopped_settings.data_dir / "embedded/postgres"
    # With the children's uid, since Postgres itself disregards a pid of another user's.
    with python_process(f"import os; os.setuid({child_ids()[0]}); input()") as stranger:
        await until(lambda: psutil.Process(stranger.pid).uids().real == child_ids()[0])
        for lock_file in ("data/postmaster.pid", ".s.PGSQL.5432.lock"):
            (folder / lock_file).write_text(f"{stranger.pid}\n")
        async with embedded_services(stopped_settings) as running:
            assert await both_answer(running)
        assert stranger.poll() is None


async def test_a_kill_during_initdb_does_not_spoil_the_data_folder(new_settings):
    with server_process(new_settings) as server:
        await until((new_settings.data_dir / "embedded/postgres/data.draft/PG_VERSION").exists)
        send(SIGKILL, psutil.Process(server.pid).children(recursive=True))
    assert not (new_settings.data_dir / "embedded/postgres/data").exists()
    async with embedded_services(new_settings) as running:
        assert await both_answer(running)


async def test_ctrl_c_does_not_reach_the_children(stopped_settings):
    with server_process(stopped_settings) as server:
        running = await attached(stopped_settings)
        mains = [processes_of(running, name)[0] for name in ("postgres", "redis")]
        assert all(os.getsid(main.pid) != server.pid for main in mains)
        os.killpg(server.pid, SIGINT)
        assert await both_answer(running)
        assert all(map(is_alive, mains))
        server.stdin.close()
        await until(lambda: server.poll() == 0)
        assert not children_of(running)


async def test_killed_children_come_back_at_the_same_urls(stopped_settings, logs):
    async with embedded_services(stopped_settings) as running:
        await sql(running, "CREATE TABLE kept AS SELECT 7 AS number")
        await redis_command(running, "SET", "stale", 1)
        query = await keep_a_backend_busy(running)
        send(SIGKILL, [processes_of(running, name)[0] for name in ("postgres", "redis")])

        await until(lambda: {entry["server"] for entry in restarts(logs)} == {"postgres", "redis"})
        await until(lambda: both_answer(running))
        assert await sql(running, "SELECT number FROM kept") == 7
        assert await redis_command(running, "DBSIZE") == 0
        await until(query.done)


async def test_stopping_ends_orphaned_backends_and_no_others(stopped_settings, public_dir):
    shutil.copytree(stopped_settings.data_dir, public_dir, dirs_exist_ok=True)
    async with embedded_services(
        stopped_settings.model_copy(update={"data_dir": public_dir})
    ) as other:
        bystanders = [processes_of(other, name)[0] for name in ("postgres", "redis")]
        async with embedded_services(stopped_settings) as running:
            query = await keep_a_backend_busy(running)
            processes_of(running, "postgres")[0].kill()
        assert not children_of(running)
        assert all(map(is_alive, bystanders))
        await query


async def test_failed_restarts_are_repeated_with_longer_pauses(stopped_settings, logs, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_SECONDS", 0.01)
    socket = stopped_settings.data_dir / "embedded/redis/redis.sock"
    async with embedded_services(stopped_settings) as running:
        socket.unlink()
        socket.mkdir()
        send(SIGKILL, processes_of(running, "redis"))
        await until(lambda: len(restarts(logs)) >= 3)
        assert [entry["pause_seconds"] for entry in restarts(logs)[:3]] == [0.01, 0.02, 0.04]

        socket.rmdir()
        await until(lambda: both_answer(running))
