"""What a read costs, seen at Redis and Postgres."""

import asyncio
from collections import Counter
from types import SimpleNamespace
from unittest.mock import AsyncMock

import grpc
import pytest

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.app.jobs import job_handlers
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import stored_segments
from tests.support.site import ids, refusal
from tests.support.waiting import eventually


@pytest.mark.parametrize("exact_follows", [256, 0])
async def test_a_warm_read_makes_no_postgres_query(site, exact_follows):
    settings = {"celebrity_threshold": 3, "max_outboxes": 1, "exact_follows": exact_follows}
    api = await site.start(**settings)
    await api.make_famous("star", "deferred")
    await api.follow("reader", "friend", "deferred", "star")
    for author in ["friend", "star", "deferred", "reader"] * 3:
        await api.post(author)
    await api.settle()
    feed, profile = await api.scroll("reader", page_size=5), await api.profile("friend")
    # A new process has nothing of its own: all that it needs must be in Redis.
    fresh = await site.start(**settings)

    async with site.tables_locked():
        pages = await fresh.pages("reader", page_size=5, timeout=5)
        assert ids(*pages) == feed and not any(page.degraded for page in pages)
        assert await fresh.profile("friend", timeout=5) == profile
        cold = await refusal(fresh.home("fan-0", timeout=0.2))

    assert cold.code() == grpc.StatusCode.DEADLINE_EXCEEDED


async def test_a_page_past_the_cap_takes_one_query_though_it_drops_some_entries(site, monkeypatch):
    api = await site.start(timeline_cap=5)
    await api.follow("reader", "friend")
    strangers_post = await api.post("stranger")
    for run in range(10):
        await api.post_many("friend", 3, prefix=f"run-{run}")
        await api.reply("friend", strangers_post)
    await api.settle()
    past_the_cap = (await api.home("reader", page_size=8)).next_page_token
    monkeypatch.setattr(
        stored_segments, "newest", newest := AsyncMock(wraps=stored_segments.newest)
    )

    assert len((await api.home("reader", page_token=past_the_cap)).items) == 20
    assert newest.await_count == 1


async def test_the_lru_spares_redis_a_second_fetch(site, api):
    await api.post("reader")
    await api.settle()
    await api.home("reader")

    async with site.redis_commands() as commands:
        assert len(await api.scroll("reader")) == 1

    assert [command[1:] for command in commands if command[0] == "MGET"] == [
        [api.keys.viewer("reader").decode()]
    ]


async def test_traffic_alone_makes_a_post_hot_and_spreads_its_reads_over_its_salts(
    site, monkeypatch
):
    # All the reads fall in one second, however slow the machine.
    monkeypatch.setattr("fanfold_server.posts.cache.time", SimpleNamespace(monotonic=lambda: 1.0))
    api = await site.start(post_lru_seconds=0, hot_post_rate=5)
    await api.post("viral", "hot")
    await api.post("quiet", "cold")
    await api.settle()
    hot, cold = await site.position("hot"), await site.position("cold")

    async with site.redis_commands() as commands:
        for _ in range(3):
            assert await api.profile("quiet") == ["cold"]
        # One at a time, since reads that arrive together share a fetch.
        for _ in range(300):
            assert await api.profile("viral") == ["hot"]

    reads = Counter(key.encode() for command in commands if command[0] == "MGET" for key in command)
    salts = [api.keys.salted_post(hot, salt) for salt in range(16)]
    assert all(0 < reads[salt] < 300 / 4 for salt in salts)
    assert sum(reads[salt] for salt in salts) > 2 * reads[api.keys.post(hot)]
    assert reads[api.keys.post(cold)] == 3
    # As they were set: on a busy machine, some have expired by now.
    lifetimes = {it[1].encode(): it[-2:] for it in commands if it[0] == "SET"}
    assert [lifetimes[salt] for salt in salts] == [["PX", "15000"]] * 16

    await (await site.start()).delete("viral", "hot")
    assert await asyncio.gather(*(api.profile("viral") for _ in range(50))) == [[]] * 50


@pytest.mark.parametrize("lose_the_exact_set", [False, True])
async def test_a_bloom_false_positive_shows_nothing(site, lose_the_exact_set):
    api = await site.start(exact_follows=4, bloom_error_rate=0.5)
    authors = [f"author{n}" for n in range(40)]
    await api.import_follows(("reader", author) for author in authors)
    await api.settle()
    await api.home("reader")
    for author in authors:
        await api.post(author, author)
    await api.settle()
    for author in authors[:20]:
        await api.unfollow("reader", author)
    await api.settle()
    await api.home("reader", page_size=1)

    viewer = ViewerRecord("reader", await site.redis.get(api.keys.viewer("reader")))
    mistaken = [a for a in authors[:20] if viewer.may_follow(await site.number(a))]
    assert 0 < len(mistaken) < 20, "the filter must both err and refuse"
    assert len(await api.timeline("reader")) == 40
    if lose_the_exact_set:
        await site.redis.delete(api.keys.follows("reader"))

    assert await api.scroll("reader", page_size=100) == authors[:19:-1]


async def test_a_dormant_reader_is_skipped_and_rebuilt_on_return(site, api):
    await api.follow("active", "friend")
    await api.follow("dormant", "friend")
    await api.home("active")
    posts = await api.post_many("friend", 2)
    await api.settle()

    assert len(await api.timeline("active")) == 2
    assert not await site.redis.exists(api.keys.timeline("dormant"))
    assert await api.scroll("dormant") == posts


async def test_a_read_renews_the_timelines_expiry_and_a_push_does_not(site, api):
    await api.follow("reader", "friend")
    await api.home("reader")
    timeline = api.keys.timeline("reader")
    await site.redis.expire(timeline, 1_000)

    await api.post("friend")
    await api.settle()
    assert await site.redis.ttl(timeline) <= 1_000

    await api.home("reader")

    async def renewed():
        return await site.redis.ttl(timeline) == pytest.approx(30 * 86_400, abs=600)

    await eventually(renewed)


async def test_every_key_expires_and_any_of_them_can_be_lost(site):
    api = await site.start(
        celebrity_threshold=3,
        max_outboxes=1,
        exact_follows=1,
        post_lru_seconds=0,
        outbox_cache_seconds=0,
    )
    await api.make_famous("star", "deferred")
    await api.follow("reader", "friend", "deferred", "star")
    for author in ["friend", "star", "deferred", "reader", "friend"]:
        last = await api.post(author)
    await api.delete("friend", last)
    await api.settle()
    feed, profile = await api.scroll("reader"), await api.profile("friend")
    keys = await site.redis.keys()

    assert len({key.split(b":")[2] for key in keys}) == 10
    for key in keys:
        assert await site.redis.ttl(key) > 0
        await site.redis.delete(key)
        assert (await api.scroll("reader"), await api.profile("friend")) == (feed, profile)


async def test_fan_out_goes_in_chunks_and_resumes_where_it_stopped(site):
    api = await site.start(fanout_chunk=3, run_workers=False)
    fans = [f"fan-{n}" for n in range(8)]
    await api.make_famous("author", fans=8)
    await site.run_jobs(api)
    for fan in fans:
        await api.home(fan)
    await api.post("author", "post")
    (job,) = await site.take_jobs()

    async def die_after(job, progress):
        await jobs.checkpoint(site.sql, job.position, progress)
        raise SystemError

    parts = api.parts.caches, None, api.parts.notifier
    with pytest.raises(SystemError):
        await job_handlers(*parts, die_after, None, site.settings()).run(job)
    assert [await api.scroll(fan) for fan in fans] == [[]] * 5 + [["post"]] * 3

    async with site.redis_commands() as commands:
        await site.run_jobs(api)

    assert job.queue == "large"
    pushed_to = {command[1] for command in commands if command[0] == "SETRANGE"}
    assert pushed_to == {api.keys.timeline(fan).decode() for fan in fans[:5]}
    assert [await api.scroll(fan) for fan in fans] == [["post"]] * 8


async def test_a_false_positive_on_a_new_celebrity_does_not_make_them_a_source(site):
    api = await site.start(celebrity_threshold=3, exact_follows=0, bloom_error_rate=0.6)
    stars = [f"star{n}" for n in range(20)]
    await api.make_famous(*stars)
    await api.import_follows(("reader", f"friend{n}") for n in range(20))
    await api.settle()
    await api.home("reader")
    viewer = ViewerRecord("reader", await site.redis.get(api.keys.viewer("reader")))
    assert [star for star in stars if viewer.may_follow(await site.number(star))]
    for star in stars:
        await api.post(star)
    await api.settle()

    assert await api.scroll("reader") == []
    assert not await site.redis.keys("*outbox*")
