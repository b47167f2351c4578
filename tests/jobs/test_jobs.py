"""Jobs that repeat, come out of order or are slow."""

import asyncio
import math
from itertools import permutations

import pytest

from fanfold_server.posts import encoding as cached_posts
from fanfold_server.posts import store as posts
from fanfold_server.timelines.timelines import Timelines
from tests.support.site import ids
from tests.support.waiting import eventually

# More than their queues run at once, so that a queue shared with them would be full.
BULK_JOBS = 20


def named_in(job):
    return job.subject.get("user_ids") or [job.subject["user_id"]]


@pytest.mark.parametrize(
    ("calls", "feed"), [(["follow", "unfollow", "follow"], ["post"]), (["follow", "unfollow"], [])]
)
async def test_the_last_follow_or_unfollow_wins_in_every_order_of_their_jobs(site, calls, feed):
    api = await site.start(run_workers=False)
    await api.post("author", "post")
    await site.run_jobs(api)
    orders = {str(order): order for order in permutations([*range(len(calls))] * 2)}

    async def make_calls(reader):
        # Live and empty, so that only a backfill can bring the post.
        await api.home(reader)
        for call in calls:
            await getattr(api, call)(reader, "author")
            await api.home(reader)

    async def run_in_order(reader, jobs):
        own = [job for job in jobs if reader in named_in(job)]
        for index in orders[reader]:
            await api.parts.worker.handlers.run(own[index])
        return await api.scroll(reader)

    await asyncio.gather(*map(make_calls, orders))
    jobs = await site.take_jobs()

    assert {reader: await run_in_order(reader, jobs) for reader in orders} == dict.fromkeys(
        orders, feed
    )


@pytest.mark.parametrize("job_read_the_post", [False, True])
async def test_a_post_deleted_before_its_fan_out_never_comes_back(site, hold, job_read_the_post):
    api = await site.start(run_workers=False, post_lru_seconds=0)
    await api.follow("reader", "author")
    await site.run_jobs(api)
    await api.home("reader")
    await api.post("author", "regretted")
    (job,) = await site.take_jobs()
    key, run = api.keys.post(job.position), api.parts.worker.handlers.run

    if job_read_the_post:
        query = hold(posts, "at_positions")
        fan_out = asyncio.create_task(run(job))
        await query.reached()
        await api.delete("author", "regretted")
        query.release()
        await fan_out
    else:
        await api.delete("author", "regretted")
        await run(job)
    assert await site.redis.get(key) == cached_posts.encode(None)
    assert await api.scroll("reader") == []

    # With the tombstone lost too, only Postgres knows of the delete.
    await site.redis.delete(key)
    await run(job)
    assert await site.redis.get(key) == cached_posts.encode(None)
    assert len(await api.timeline("reader")) == job_read_the_post
    assert await api.scroll("reader") == await api.profile("author") == []


@pytest.mark.extended
async def test_a_small_authors_post_overtakes_imports_and_large_fan_outs(site, hold):
    api = await site.start(run_workers=False)
    await api.follow("reader", "small", "large")
    await site.run_jobs(api)
    token = (await api.home("reader")).refresh_token
    await api.make_famous("large", fans=24_998)
    for n in range(BULK_JOBS - 1):
        await api.import_follows([(f"imported-{n}", "other")])
    large_posts = await api.post_many("large", BULK_JOBS)

    imports = hold(Timelines, "discard", calls=math.inf)
    chunks = hold(
        Timelines, "add", when=lambda _, pushes, *__: len(pushes[0][0]) > 1, calls=math.inf
    )
    await site.start(lease_seconds=60)
    await imports.reached()
    await chunks.reached()
    await api.post("small", "news")

    async def news():
        return ids(await api.home("reader", refresh_token=token))

    assert await eventually(news) == ["news"]
    unfinished = "SELECT count(*) FROM fanfold.jobs WHERE state = 'pending' AND lane = $1"
    for queue in ("import", "large"):
        assert await site.sql.fetchval(unfinished, queue) == BULK_JOBS

    async def first_large_post_arrived():
        # The reader is the oldest follower, and so in the last chunk.
        return large_posts[-1] in await news()

    chunks.release()
    await eventually(first_large_post_arrived)
