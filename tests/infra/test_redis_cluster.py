"""Fanfold on a real Redis Cluster."""

import asyncio
import signal
from itertools import count, islice

import psutil
import pytest
from redis.crc import key_slot

from fanfold_loadtest.fleet.redis_cluster import running_cluster
from fanfold_server.infra.errors import SetupError
from tests.support.site import assert_in_order_but_for_catch_up, ids


@pytest.fixture
def cluster(tmp_path):
    with running_cluster(tmp_path, replicas=False) as cluster:
        yield cluster


async def test_every_flow_works_on_a_cluster(site, cluster, lasting_salts):
    api = await site.start(
        redis_url=f"redis://{cluster.nodes[0].address}",
        redis_timeout_seconds=30,
        celebrity_threshold=20,
        max_outboxes=2,
        exact_follows=2,
        timeline_cap=8,
        hot_post_rate=2,
        post_lru_seconds=0,
    )
    readers = ["}", "{}", "{a}b", "a:b", "读者", *(f"reader{n}" for n in range(10))]
    stars, friends = [f"star{n}" for n in range(5)], ["friend", "gone"]
    await api.make_famous(*stars, fans=20)
    await api.import_follows((reader, author) for reader in readers for author in [*stars, "gone"])
    for reader in readers:
        await api.home(reader)
        await api.follow(reader, "friend")
    for author in [*stars, *friends] * 4:
        await api.post(author)
    await api.delete("star0", (await api.profile("star0"))[0])
    await api.unfollow("}", "gone")
    await api.settle()

    for reader in readers:
        pages = await api.pages(reader, page_size=6)
        assert_in_order_but_for_catch_up(pages, await site.expected_feed(reader))
        assert not any(page.degraded for page in pages)
        ranked = await api.pages(reader, page_size=6, order="FEED_ORDER_RANKED")
        assert sorted(ids(*ranked)) == sorted(ids(*pages))
        assert not any(page.degraded for page in ranked)
    for node in cluster.nodes:
        assert node.call("KEYS", "*timeline*") and node.call("KEYS", "*hot*")
        assert "errorstat_CROSSSLOT" not in node.call("INFO", "errorstats")
    assert (await api.call("GetStatus")).set_aside_jobs == 0


@pytest.mark.extended
async def test_reads_and_writes_go_on_through_a_reshard(site, cluster):
    api = await site.start(redis_url=cluster.url, redis_timeout_seconds=30, post_lru_seconds=0)
    # The lowest slots are the ones that move.
    names = (f"mover{n}" for n in count())
    movers = list(islice((it for it in names if key_slot(api.keys.timeline(it)) < 200), 20))
    readers = [*movers, *(f"reader{n}" for n in range(20))]
    await api.import_follows((reader, "author") for reader in readers)
    await api.settle()
    await asyncio.gather(*map(api.home, readers))
    keys_before = [node.call("DBSIZE") for node in cluster.nodes]

    resharding = asyncio.create_task(asyncio.to_thread(cluster.reshard, 200))
    while not resharding.done():
        await api.post("author")
        assert not any(page.degraded for page in await asyncio.gather(*map(api.home, readers)))
    await resharding
    await api.settle()

    assert all(keys_before) and len(cluster.nodes[0].call("CLUSTER", "SLOTS")) == 4
    assert all(cluster.serving(api.keys.timeline(it)) == [cluster.nodes[1]] for it in movers)
    verdict = await api.call("VerifyFeeds")
    assert (verdict.checked_readers, verdict.difference_count) == (40, 0)


@pytest.mark.extended
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_a_dead_node_costs_readers_elsewhere_nothing_but_its_posts(site, cluster, ending):
    api = await site.start(redis_url=cluster.url, post_lru_seconds=0, hot_post_rate=1e9)
    dead = cluster.nodes[2]
    names = (f"reader{n}" for n in count())
    elsewhere = next(it for it in names if cluster.serving(api.keys.timeline(it)) != [dead])
    there = next(it for it in names if cluster.serving(api.keys.timeline(it)) == [dead])
    for reader in (elsewhere, there):
        await api.follow(reader, "author")
    posts = await api.post_many("author", 20)
    await api.settle()
    await api.home(elsewhere)
    on_the_dead = [
        it for it in posts if cluster.serving(api.keys.post(await site.position(it))) == [dead]
    ]

    psutil.Process(dead.pid).send_signal(ending)
    # Only a post that comes from Postgres can show this.
    await site.sql.execute("UPDATE fanfold.posts SET text = 'from Postgres'")

    for reader in (elsewhere, there):
        page = await api.home(reader)
        assert (ids(page), list(page.degraded)) == (posts, [])
        assert [it.post.post_id for it in page.items if it.post.text != "text"] == on_the_dead
    assert 0 < len(on_the_dead) < len(posts)


@pytest.mark.extended
async def test_a_cluster_takes_tls_and_a_password_and_skips_a_dead_seed(site, tmp_path, tls):
    with running_cluster(tmp_path, replicas=False, tls=tls, password="s3cret") as cluster:
        hosts = f"127.0.0.1:1,{cluster.nodes[1].address}"
        url = f"rediss+cluster://:s3cret@{hosts}?ssl_ca_certs={tls / 'ca.pem'}"
        async with site.serving(redis_url=url, redis_timeout_seconds=30) as api:
            posts = await api.post_many("author", 10)
            await api.settle()
            assert await api.scroll("author") == posts
        assert sum(len(node.call("KEYS", "*post4*")) for node in cluster.nodes) == 10

        for wrong in (url.replace("s3cret", "guess"), url.partition("?")[0]):
            with pytest.raises(SetupError, match="cannot use redis_url") as refusal:
                await site.start(redis_url=wrong)
            assert "s3cret" not in str(refusal.value) and "guess" not in str(refusal.value)
