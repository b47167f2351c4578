"""Redis URLs, a Redis for posts alone, and processes that disagree about either."""

import asyncio
import subprocess

import pytest
from structlog.testing import capture_logs

from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.redis.url import RedisUrl
from tests.support.processes import FANFOLD, environment
from tests.support.waiting import eventually


@pytest.fixture
def other(tmp_path):
    with RedisServer(tmp_path) as redis:
        yield redis


@pytest.mark.parametrize(
    ("url", "kind", "seeds", "service"),
    [
        ("redis://cache", "", [("cache", 6379)], ""),
        ("rediss+cluster://u:p%40,x@a:1,[::1]:2", "cluster", [("a", 1), ("::1", 2)], ""),
        ("redis+sentinel://a,b:2/my%20feeds/3", "sentinel", [("a", 26379), ("b", 2)], "my feeds"),
    ],
)
def test_a_url_says_what_to_ask_first(url, kind, seeds, service):
    parsed = RedisUrl.parse("redis_url", url)

    assert (parsed.kind, parsed.seeds, parsed.service) == (kind, seeds, service)


@pytest.mark.parametrize(
    "url",
    [
        "cache:6379",
        "redis+ring://:s3cret@a",
        "redis://:s3cret@a,b",
        "redis+sentinel://:s3cret@a",
        "redis+cluster://:s3cret@a:1,b:port",
        "redis://:s3cret@a?no_such_option=1",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SetupError, match="post_redis_url is not a Redis URL") as refusal:
        RedisUrl.parse("post_redis_url", url)

    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("form", "advice"),
    [("redis+cluster://{}", "in no cluster"), ("redis+sentinel://{}/feeds", "no Sentinel knows")],
)
async def test_a_url_of_the_wrong_kind_is_refused(site, other, form, advice):
    with pytest.raises(SetupError, match=advice):
        await site.start(redis_url=form.format(other.address))


async def test_posts_can_have_a_redis_of_their_own(site, other):
    api = await site.start(post_redis_url=f"redis://{other.address}", post_lru_seconds=0)
    await api.follow("reader", "author")
    posts = await api.post_many("author", 2)
    await api.settle()
    assert await api.scroll("reader") == posts and await api.can_get(posts[0])

    kinds = {key.split(b":")[2] for key in other.call("KEYS", "*")}
    assert kinds - {b"heartbeat1"} == {b"post4", b"position1"}
    assert not await site.redis.keys("*:pos*")

    other.call("SET", api.keys.post(await site.position(posts[0])), "")
    assert (await api.call("VerifyFeeds", repair=True)).difference_count == 1
    other.kill()
    assert await api.scroll("reader") == posts


@pytest.mark.parametrize("setting", ["redis_url", "post_redis_url"])
@pytest.mark.extended
async def test_a_server_with_another_redis_starts_only_once_the_rest_have_stopped(
    site, other, setting
):
    differs = {setting: f"redis://{other.address}"}
    async with site.serving() as first:
        with pytest.raises(SetupError, match="share this Postgres but use another Redis"):
            await site.start(**differs)
        await first.post("author", "post")

    assert await (await site.start(**differs)).scroll("author") == ["post"]


async def test_a_redis_that_was_left_and_is_taken_up_again_heals(site, other):
    async with site.serving() as api:
        await api.follow("reader", "author")
        await api.settle()
        await api.home("reader")
    async with site.serving(redis_url=f"redis://{other.address}") as api:
        await api.post("author", "meanwhile")
        await api.settle()

    api = await site.start()
    await api.settle()

    assert await api.scroll("reader") == ["meanwhile"]


@pytest.mark.extended
async def test_a_redis_for_posts_that_is_taken_up_again_heals(site, other):
    apart = {"post_redis_url": f"redis://{other.address}"}
    async with site.serving(**apart) as api:
        await api.post("author", "post")
        await api.settle()
        assert await api.can_get("post")
    async with site.serving() as api:
        await api.delete("author", "post")
        await api.settle()

    api = await site.start(**apart)
    await api.settle()

    assert not await api.can_get("post")


async def test_a_post_deleted_while_posts_were_apart_stays_deleted_once_they_are_not(site, other):
    async with site.serving() as api:
        await api.post("author", "post")
        await api.settle()
        assert await api.scroll("author") == ["post"]
    async with site.serving(post_redis_url=f"redis://{other.address}") as api:
        await api.delete("author", "post")
        await api.settle()
    await site.sql.execute("DELETE FROM fanfold.jobs")

    api = await site.start()

    assert await api.timeline("author")
    assert not await api.can_get("post") and await api.scroll("author") == []


@pytest.mark.parametrize("command", ["serve", "worker"])
@pytest.mark.extended
def test_without_embedded_servers_a_missing_url_is_an_error(tmp_path, command):
    flags = "--no-embedded", "--data-dir", tmp_path / "data"
    done = subprocess.run(
        [FANFOLD, command, *flags],
        env=environment(redis_url="redis://127.0.0.1:1"),
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, "set FANFOLD_POSTGRES_URL: with" in done.stderr) == (1, True)
    assert not (tmp_path / "data").exists()


@pytest.mark.extended
async def test_another_database_of_the_same_server_is_another_redis(site, other):
    await site.start(redis_url=f"redis://{other.address}/1")

    with pytest.raises(SetupError, match="share this Postgres but use another Redis"):
        await site.start(redis_url=f"redis://{other.address}/2")


async def test_a_redis_user_who_may_not_run_info_is_told_so(site, other):
    other.call("ACL", "SETUSER", "app", "on", ">s3cret", "~*", "+@all", "-info")

    with pytest.raises(SetupError, match=r"cannot use redis_url: .*'info' command"):
        await site.start(redis_url=f"redis://app:s3cret@{other.address}")


@pytest.fixture
def replica(tmp_path, other):
    with RedisServer(tmp_path, f"replicaof 127.0.0.1 {other.port}") as redis:
        yield redis


async def test_a_starting_server_waits_for_a_failover_to_end(site, replica):
    with capture_logs() as logs:
        starting = asyncio.create_task(site.start(redis_url=f"redis://{replica.address}"))
        await eventually(lambda: any(it["event"] == "Redis is unavailable" for it in logs))

    replica.call("REPLICAOF", "NO", "ONE")

    api = await starting
    await api.post("author", "post")
    assert await api.scroll("author") == ["post"]


@pytest.mark.extended
async def test_a_redis_that_stays_a_replica_is_refused(site, replica):
    with pytest.raises(SetupError, match="is it a replica"):
        await site.start(redis_url=f"redis://{replica.address}")
