"""A fill reads Postgres, a write lands, and only then does the fill try to store."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from fanfold_server.graph import follows
from fanfold_server.posts import store as posts
from fanfold_server.posts.cache import Posts
from fanfold_server.timelines import stored_segments

pytestmark = pytest.mark.usefixtures("lasting_salts")

SETTINGS = {
    "celebrity_threshold": 3,
    "run_workers": False,
    # Nothing may pass by running out: not a lease, and not a copy in a process.
    "lease_seconds": 60,
    "post_lru_seconds": 0,
    "outbox_cache_seconds": 0,
    "hot_post_salts": 1,
}


@dataclass
class Fill:
    # From the key names, the star's number and the position of the friend's post. The first is
    # the key under test.
    keys: Callable
    query: tuple
    store: tuple
    write: Callable
    after: list
    read: Callable = lambda api: api.scroll("reader")
    hot_post_rate: float = 1e9


FILLS = {
    "timeline": Fill(
        keys=lambda keys, star, position: [keys.timeline("reader")],
        query=(stored_segments, "newest"),
        store=("timelines", "complete"),
        write=lambda api: api.post("friend", "new"),
        after=["new", "pulled", "pushed"],
    ),
    "viewer record": Fill(
        keys=lambda keys, star, position: [keys.viewer("reader")],
        query=(follows, "following"),
        store=("viewer_records", "store"),
        write=lambda api: api.unfollow("reader", "friend"),
        after=["pulled"],
    ),
    "post": Fill(
        keys=lambda keys, star, position: [keys.post(position)],
        query=(posts, "at_positions"),
        store=("post_values", "store"),
        write=lambda api: api.delete("friend", "pushed"),
        after=["pulled"],
    ),
    "salted post": Fill(
        keys=lambda keys, star, position: [keys.salted_post(position, 0)],
        query=(Posts, "_decoded", lambda _, __, keys: b":post4:" in keys[0]),
        store=("post_values", "store"),
        write=lambda api: api.delete("friend", "pushed"),
        after=["pulled"],
        hot_post_rate=1e-9,
    ),
    "outbox": Fill(
        keys=lambda keys, star, position: [keys.outbox(star)],
        query=(stored_segments, "outboxes"),
        store=("values", "store"),
        write=lambda api: api.post("star", "new"),
        after=["new", "pulled", "pushed"],
    ),
    "profile": Fill(
        keys=lambda keys, star, position: [keys.profile("friend")],
        query=(stored_segments, "newest"),
        store=("values", "store"),
        write=lambda api: api.post("friend", "new"),
        after=["new", "pushed"],
        read=lambda api: api.profile("friend"),
    ),
}


@pytest.mark.parametrize("key_is", ["kept", "lost", "lost and leased again"])
@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
async def test_a_slow_fill_cannot_store_what_it_read_before_a_write(site, hold, fill, key_is):
    slow, other = [await site.start(**SETTINGS, hot_post_rate=fill.hot_post_rate) for _ in range(2)]
    await other.make_famous("star")
    await other.follow("reader", "friend", "star")
    await other.post("friend", "pushed")
    await other.post("star", "pulled")
    await site.run_jobs(other)
    # A post can be hot from its second read on.
    for server in (slow, other) * 2:
        assert await fill.read(server) != fill.after
    keys = fill.keys(slow.keys, await site.number("star"), await site.position("pushed"))
    assert await site.redis.delete(*keys) == len(keys)

    stale_query = hold(*fill.query)
    reads = [asyncio.create_task(fill.read(slow))]
    await stale_query.reached()
    await fill.write(other)
    await site.run_jobs(other)
    if key_is != "kept":
        await site.redis.delete(*keys)
    fresh_query = None
    if key_is == "lost and leased again":
        fresh_query = hold(*fill.query)
        reads.append(asyncio.create_task(fill.read(other)))
        await fresh_query.reached()

    part, method = fill.store
    stale_store = hold(
        getattr(slow.parts.caches, part),
        method,
        when=lambda target, *_: target in ("reader", keys[:1]),
    )
    stale_query.release()
    await stale_store.reached()
    stale_store.release()
    if fresh_query:
        fresh_query.release()
    await asyncio.gather(*reads)

    assert await fill.read(other) == await fill.read(slow) == fill.after
