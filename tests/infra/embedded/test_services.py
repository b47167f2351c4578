import asyncio
import os
import stat
import subprocess
from pathlib import Path

import pytest
from pydantic import SecretStr

from fanfold_server.infra.embedded import home
from fanfold_server.infra.embedded.binaries import ensure_binaries
from fanfold_server.infra.embedded.services import attach_to_embedded, embedded_services
from fanfold_server.infra.errors import SetupError
from tests.infra.embedded.helpers import (
    both_answer,
    children_of,
    is_alive,
    processes_of,
    redis_command,
    sql,
    until,
)

pytestmark = pytest.mark.extended
OWN_POSTGRES = {"postgres_url": SecretStr("postgresql:///unused")}
OWN_REDIS = {"redis_url": SecretStr("unix:///unused")}


async def refusal_of(settings):
    with pytest.raises(SetupError) as refusal:
        async with embedded_services(settings):
            pass
    return str(refusal.value)


async def test_postgres_keeps_its_data_and_redis_forgets_even_a_snapshot(stopped_settings):
    async with embedded_services(stopped_settings) as first:
        await sql(first, "CREATE TABLE kept AS SELECT 'é' AS word")
        await redis_command(first, "SET", "stale", 1)
        await redis_command(first, "SAVE")
        children = children_of(first)
    assert children
    assert not any(map(is_alive, children))

    async with embedded_services(stopped_settings) as second:
        assert second == first
        assert await sql(second, "SELECT word FROM kept") == "é"
        assert await redis_command(second, "DBSIZE") == 0
    assert "recovery" not in (stopped_settings.data_dir / "embedded/postgres.log").read_text()


async def test_postgres_is_durable_and_redis_is_a_bounded_cache(stopped_settings):
    postgres = {"fsync": "on", "server_encoding": "UTF8", "jit": "off", "max_connections": "200"}
    redis = {"maxmemory": str(32 * 2**20), "maxmemory-policy": "volatile-ttl", "save": ""}
    settings = stopped_settings.model_copy(update={"embedded_redis_mb": 32})
    async with embedded_services(settings) as running:
        assert {name: await sql(running, f"SHOW {name}") for name in postgres} == postgres
        assert await sql(running, "SELECT 'Z' < 'a'")
        assert await redis_command(running, "CONFIG GET", *redis) == redis
        await sql(running, "CREATE DATABASE another")


async def test_only_a_private_folder_leads_to_the_servers(stopped_settings, monkeypatch):
    monkeypatch.setenv("FANFOLD_SOME_SECRET", "hidden")
    stopped_settings.data_dir.chmod(0o755)
    folder = stopped_settings.data_dir / "embedded"
    folder.chmod(0o777)
    async with embedded_services(stopped_settings) as running:
        assert (folder.stat().st_uid, stat.S_IMODE(folder.stat().st_mode)) == (os.geteuid(), 0o700)
        assert stat.S_IMODE(stopped_settings.data_dir.stat().st_mode) == 0o755
        assert await sql(running, "SHOW listen_addresses") == ""
        assert await redis_command(running, "CONFIG GET", "port") == {"port": "0"}
        for name in ("postgres", "redis"):
            main = processes_of(running, name)[0]
            assert 0 not in (*main.uids(), *main.gids())
        await sql(running, "CREATE TABLE environment (line text)")
        await sql(running, "COPY environment FROM PROGRAM 'env'")
        assert not await sql(running, "SELECT count(*) FROM environment WHERE line ~ 'hidden'")


@pytest.mark.parametrize("name", ["long" * 50, 'it\'s "größe" 数, 100% ?a=b&c #d'])
async def test_a_relative_data_folder_may_have_any_name(stopped_settings, monkeypatch, name):
    monkeypatch.chdir(stopped_settings.data_dir.parent)
    settings = stopped_settings.model_copy(update={"data_dir": Path(name)})
    stopped_settings.data_dir.rename(name)
    async with embedded_services(settings) as running:
        assert await both_answer(running)
        assert attach_to_embedded(settings) == running


async def test_with_both_urls_set_nothing_is_started_or_written(new_settings):
    settings = new_settings.model_copy(update=OWN_POSTGRES | OWN_REDIS)
    async with embedded_services(settings) as running:
        assert running == attach_to_embedded(settings) == settings
    assert not settings.data_dir.exists()


async def test_only_the_server_without_a_url_is_started_and_offered(new_settings, public_dir):
    without_urls = new_settings.model_copy(update={"data_dir": public_dir})
    settings = without_urls.model_copy(update=OWN_POSTGRES)
    async with embedded_services(settings) as running:
        assert running.postgres_url == settings.postgres_url
        assert await redis_command(running, "PING")
        assert not (public_dir / "embedded/postgres").exists()
        assert attach_to_embedded(settings) == running
        with pytest.raises(SetupError, match="set FANFOLD_POSTGRES_URL, or"):
            attach_to_embedded(without_urls)
    with pytest.raises(SetupError, match="FANFOLD_POSTGRES_URL and FANFOLD_REDIS_URL"):
        attach_to_embedded(without_urls)


async def test_a_second_server_is_refused_and_the_first_goes_on(stopped_settings):
    async with embedded_services(stopped_settings) as running:
        await redis_command(running, "SET", "kept", 1)
        assert "another Fanfold server" in await refusal_of(stopped_settings)
        assert await both_answer(attach_to_embedded(stopped_settings))
        assert await redis_command(running, "EXISTS", "kept")


async def test_data_from_another_postgres_major_is_refused(stopped_settings):
    (stopped_settings.data_dir / "embedded/postgres/data/PG_VERSION").write_text("9.6\n")
    assert "made by Postgres 9.6" in await refusal_of(stopped_settings)


async def test_a_child_that_cannot_start_shows_its_log(stopped_settings):
    configuration = stopped_settings.data_dir / "embedded/postgres/data/postgresql.conf"
    configuration.write_text("no_such_setting = 1\n")
    assert "no_such_setting" in await refusal_of(stopped_settings)


async def test_postgres_is_stopped_when_redis_cannot_start(stopped_settings):
    (stopped_settings.data_dir / "embedded/redis/redis.sock").mkdir()
    assert "redis could not start" in await refusal_of(stopped_settings)
    assert not children_of(stopped_settings)


async def test_a_data_folder_that_is_a_file_is_refused(new_settings):
    new_settings.data_dir.touch()
    assert "cannot use the data folder" in await refusal_of(new_settings)


async def test_a_link_in_place_of_the_private_folder_is_refused(new_settings, public_dir):
    new_settings.data_dir.mkdir()
    (new_settings.data_dir / "embedded").symlink_to(public_dir)
    assert "not a plain folder" in await refusal_of(new_settings)


async def test_a_cancelled_start_leaves_no_process(stopped_settings):
    start = asyncio.create_task(refusal_of(stopped_settings))
    await until(lambda: processes_of(stopped_settings, "postgres"))
    start.cancel()
    await asyncio.wait([start])
    assert start.cancelled()
    assert not children_of(stopped_settings)


async def test_programs_come_from_the_bin_dir(stopped_settings, public_dir):
    for name in ("initdb", "postgres", "redis-server"):
        (public_dir / name).symlink_to(ensure_binaries(None, [name]) / name)
    settings = stopped_settings.model_copy(update={"bin_dir": public_dir})
    async with embedded_services(settings) as running:
        assert await both_answer(running)
        assert processes_of(running, "postgres")[0].cmdline()[0] == str(public_dir / "postgres")


async def test_psql_takes_the_url(stopped_settings):
    psql = ensure_binaries(None, ["psql"]) / "psql"
    async with embedded_services(stopped_settings) as running:
        command = [psql, "-XAtc", "SELECT 42", running.postgres_url.get_secret_value()]
        assert await asyncio.to_thread(subprocess.check_output, command) == b"42\n"


async def test_a_full_log_is_rotated(new_settings, monkeypatch):
    monkeypatch.setattr(home, "MAX_LOG_BYTES", 10)
    log = new_settings.data_dir / "embedded/redis.log"
    async with embedded_services(new_settings.model_copy(update=OWN_POSTGRES)):
        await until(lambda: log.with_suffix(".log.1").exists() and not log.stat().st_size)
