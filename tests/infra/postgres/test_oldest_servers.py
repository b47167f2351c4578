"""Servers that are too old. `make test-builds` runs the oldest that are not."""

import asyncio
import re
from contextlib import asynccontextmanager

import pytest

from fanfold_loadtest.fleet.redis_cluster import running_cluster
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.postgres import migrate
from fanfold_server.infra.redis import deployment
from tests.support.processes import ROOT


@asynccontextmanager
async def old_redis(version):
    """A stand-in, which knows only INFO."""
    info = f"# Server\r\nredis_version:{version}\r\n".encode()

    async def answer(reader, writer):
        while header := await reader.readline():
            _, command, *_ = [await reader.readline() for _ in range(2 * int(header[1:]))]
            is_info = command == b"INFO\r\n"
            writer.write(b"$%d\r\n%b\r\n" % (len(info), info) if is_info else b"-ERR unknown\r\n")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.mark.parametrize(
    ("setting", "version"), [("redis_url", "6.2.14"), ("post_redis_url", "5.10.1")]
)
async def test_an_older_redis_is_refused_at_the_start(site, setting, version):
    async with old_redis(version) as url:
        with pytest.raises(SetupError, match=f"needs Redis 7.0 or later, and found {version}"):
            await site.start(**{setting: url})


@pytest.mark.extended
async def test_a_clusters_primaries_are_asked_for_their_version(site, tmp_path, monkeypatch):
    monkeypatch.setattr(deployment, "OLDEST_REDIS", (99, 0))

    with (
        running_cluster(tmp_path, replicas=False) as cluster,
        pytest.raises(SetupError, match=r"needs Redis 99\.0 or later"),
    ):
        await site.start(redis_url=cluster.url)


async def test_an_older_postgres_is_refused_before_anything_is_stored(site, monkeypatch):
    site.uses_spare_schema = False
    newer = site.sql.get_server_version().major + 1
    monkeypatch.setattr(migrate, "OLDEST_POSTGRES", newer)

    with pytest.raises(SetupError, match=f"needs Postgres {newer} or later"):
        await site.start()

    assert not await site.sql.fetch("SELECT FROM pg_namespace WHERE nspname = 'fanfold'")


def test_the_manual_and_the_makefile_name_the_oldest_versions():
    page = " ".join((ROOT / "docs/production.md").read_text().split())
    named = set(re.findall(r"needs ((?:Postgres|Redis) [\d.]+) or later", page))

    oldest_redis = ".".join(map(str, deployment.OLDEST_REDIS))
    assert named == {f"Postgres {migrate.OLDEST_POSTGRES}", f"Redis {oldest_redis}"}
    assert f"POSTGRES={migrate.OLDEST_POSTGRES} REDIS=redis7" in (ROOT / "Makefile").read_text()
