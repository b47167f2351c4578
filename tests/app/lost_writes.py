"""A reader's feed, writes that Redis then loses, and the check that it has healed."""

from contextlib import suppress

import grpc

from fanfold_server.infra.redis.trust import Use
from tests.support.site import succeeds
from tests.support.waiting import eventually

SETTINGS = {"celebrity_threshold": 3, "post_lru_seconds": 0, "redis_timeout_seconds": 5}
FEED = ["pulled", "pushed", "old-pulled", "kept"]


async def live_before_the_loss(api):
    """Returns the reader's refresh token."""
    await api.make_famous("star")
    await api.follow("reader", "friend", "former", "blocked", "star")
    for author, post_id in [("friend", "kept"), ("friend", "deleted"), ("former", "unfollowed")]:
        await api.post(author, post_id)
    await api.post("blocked", "blocked")
    await api.post("star", "old-pulled")
    await api.settle()
    return (await api.home("reader")).refresh_token


async def write_what_will_be_lost(api):
    await api.post("friend", "pushed")
    await api.post("star", "pulled")
    await api.delete("friend", "deleted")
    await api.unfollow("reader", "former")
    await api.relate("Block", "reader", "blocked")
    await api.settle()


async def is_trusted(api):
    caches = api.parts.caches
    nodes = [*caches.redis.primaries(), *caches.post_redis.primaries()]
    return all(not node.is_down and node.standing.server.fit_for is Use.READING for node in nodes)


async def assert_healed(site, api):
    """No page may be wrong on the way."""

    async def has_healed():
        was_trusted = await is_trusted(api)
        with suppress(grpc.aio.AioRpcError):
            assert await api.scroll("reader") == FEED
            return was_trusted and await succeeds(api.post("prober")) and await is_trusted(api)

    await eventually(has_healed)
    await api.settle()
    verdict = await api.call("VerifyFeeds", user_ids=["reader", "friend", "star"])
    assert list(verdict.differences) == []
    assert await api.scroll("reader") == FEED


async def answers(api):
    try:
        return all([await node.send("PING") for node in api.parts.caches.redis.primaries()])
    except Exception:
        return False
