"""Redis as managed services give it: full, evicting anything, or saying little about itself."""

import re
from functools import partial
from itertools import pairwise

import pytest
from structlog.testing import capture_logs

from fanfold_loadtest.fleet.proxy import Proxy, proxying
from tests.app.lost_writes import (
    SETTINGS,
    answers,
    assert_healed,
    live_before_the_loss,
    write_what_will_be_lost,
)
from tests.support.site import code_of, ids, succeeds
from tests.support.waiting import eventually

# Another app's keys, which take a third of the room.
_NEIGHBOUR = """#!lua flags=allow-oom
for n = 1, 30 do redis.call('SETRANGE', ARGV[1] .. ':' .. n, 10000, 'x') end
"""


async def test_a_full_redis_hides_what_is_deleted_serves_cold_readers_and_heals(site, redis):
    api = await site.start(**SETTINGS, redis_url=f"redis://{redis.address}", job_attempts=1)
    await api.follow("reader", "friend")
    await api.follow("cold", "friend")
    await api.post("friend", "deleted")
    await api.post("friend", "edited")
    await api.settle()
    assert await api.scroll("reader") == await api.scroll("friend") == ["edited", "deleted"]

    with capture_logs() as logs:
        redis.call("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "noeviction")
        await api.delete("friend", "deleted")
        await api.call("EditPost", author_id="friend", post_id="edited", text="New")
        assert await code_of(api.post("friend", "new", request_id="r")) == "UNAVAILABLE"
        warm, cold = await api.home("reader"), await api.home("cold")

    assert [item.post.text for item in warm.items] == ["New"]
    assert ids(cold) == ["new", "edited"] and not cold.degraded
    assert any("Redis is full" in log["event"] for log in logs)

    redis.call("CONFIG", "SET", "maxmemory", 0)
    await eventually(lambda: succeeds(api.post("friend", "new", request_id="r")))
    await api.settle()
    assert await api.scroll("reader") == await api.scroll("cold") == ["new", "edited"]
    assert (await api.call("GetStatus")).set_aside_jobs == 0


async def test_feeds_stay_right_while_redis_evicts_keys_of_every_kind(site, redis):
    api = await site.start(**SETTINGS, redis_url=f"redis://{redis.address}")
    readers = [f"reader-{n}" for n in range(10)]
    await api.import_follows((reader, "star") for reader in readers)
    await api.import_follows(pairwise(readers))
    await api.post("star")
    await api.settle()
    room = redis.call("INFO", "memory")["used_memory"] + 1_000_000
    redis.call("CONFIG", "SET", "maxmemory", room, "maxmemory-policy", "allkeys-lru")

    for turn, reader in enumerate(readers * 3):
        redis.call("EVAL", _NEIGHBOUR, 0, turn)
        post = partial(api.post, reader, f"p{turn}", request_id=f"r{turn}")
        await eventually(lambda post=post: succeeds(post()))
        await api.home(readers[turn * 3 % 10])
        if turn % 4 == 0:
            await api.delete(reader, f"p{turn}")
    await api.settle()

    assert not all([await api.timeline(reader) for reader in readers])
    for reader in readers:
        assert await api.scroll(reader) == await site.expected_feed(reader)


@pytest.fixture
def terse_info(monkeypatch):
    """Proxies rename INFO's fields, which keeps each reply's length."""
    copy = Proxy._copy
    fields = rb"\n(master_replid2?|role|run_id|redis_version|used_memory|cluster_enabled):"

    class Terse:
        def __init__(self, reader):
            self._reader = reader

        async def read(self, size):
            return re.sub(fields, lambda it: it[0].upper(), await self._reader.read(size))

    monkeypatch.setattr(Proxy, "_copy", lambda self, it, writer: copy(self, Terse(it), writer))


async def test_a_redis_with_no_replication_id_works_and_heals(site, redis, terse_info):
    redis.call("CONFIG", "SET", "maxmemory", "1gb")
    async with proxying(redis.port) as proxy:
        settings = SETTINGS | {"redis_url": f"redis://127.0.0.1:{proxy.port}"}
        async with site.serving(**settings) as api, site.serving(**settings):
            await live_before_the_loss(api)
            (node,) = api.parts.caches.redis.primaries()
            assert node.standing.replication_id == ""
            redis.call("SAVE")
            await write_what_will_be_lost(api)

            redis.kill()
            redis.start()

            await eventually(lambda: answers(api))
            await assert_healed(site, api)

        redis.kill()
        redis.start()
        async with site.serving(**settings) as api:
            await assert_healed(site, api)
