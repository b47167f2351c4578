"""Every reader comes back to an empty Redis at once."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import grpc
import pytest

from fanfold_loadtest.seeding import map_concurrently
from fanfold_server.timelines import stored_segments
from tests.support.clock import store_old_posts
from tests.support.holds import GATE, gate_closed
from tests.support.site import ids
from tests.support.waiting import eventually

QUERY_SLOTS, POOL = 4, 3
# As the setting `postgres_connections` promises.
CONNECTIONS_PER_SERVER = 5 + QUERY_SLOTS + 3 * POOL
# gRPC itself cancels what does not fit in its queue.
REFUSALS = {grpc.StatusCode[name] for name in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED")}
AUTHORS_WITH_POSTS = range(0, 5_000, 250)
PATIENCE_SECONDS = 120

_OBSERVE = f"""
SELECT (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'
        AND (classid, objid) = (0, {GATE})),
       (SELECT count(*) FROM pg_stat_activity WHERE application_name = 'fanfold')
"""


@pytest.fixture(autouse=True)
def feed_queries_share_the_gate(monkeypatch):
    """Postgres can then hold and count them, whether or not they took a query slot."""
    newest = stored_segments.newest

    async def gated(connection, *arguments):
        await connection.execute("SELECT pg_advisory_lock_shared($1)", GATE)
        segment = await newest(connection, *arguments)
        await connection.execute("SELECT pg_advisory_unlock_shared($1)", GATE)
        return segment

    monkeypatch.setattr(stored_segments, "newest", gated)


@asynccontextmanager
async def peaks_in_postgres(site):
    peaks = SimpleNamespace(queries=0, connections=0)
    observer, done = await site.connect(), asyncio.Event()

    async def observe():
        queries, connections = await observer.fetchrow(_OBSERVE)
        peaks.queries = max(peaks.queries, queries)
        peaks.connections = max(peaks.connections, connections)
        return done.is_set()

    observing = asyncio.create_task(eventually(observe, seconds=3 * PATIENCE_SECONDS))
    try:
        yield peaks
    finally:
        done.set()
        await observing


async def unless_refused(call):
    try:
        return await call
    except grpc.aio.AioRpcError as error:
        if error.code() not in REFUSALS:
            raise
        return None


async def seed(site, api, count):
    """Each reader's feed. The first follows 5,000 authors."""
    authors = [f"author-{n}" for n in AUTHORS_WITH_POSTS]
    chosen = {f"reader-{n}": [authors[n % len(authors)]] for n in range(count)}
    chosen["reader-0"] = [f"author-{n}" for n in range(4_998)]
    await api.import_follows(
        (reader, author) for reader, own in chosen.items() for author in [*own, "star", "friend"]
    )
    await api.settle()
    for age, author in enumerate(authors, 1):
        await store_old_posts(site, author, [age, 100 + age])
    await store_old_posts(site, "star", [50], pulled=True)
    everything = await site.expected_feed("reader-0")
    feeds = {}
    for reader, own in chosen.items():
        followed = {*own, "star"}
        feeds[reader] = [post for post in everything if post.rpartition("-")[0] in followed]
    return feeds


@pytest.mark.timeout(3 * PATIENCE_SECONDS)
@pytest.mark.extended
@pytest.mark.parametrize("readers", [1_500, pytest.param(10_000, marks=pytest.mark.long)])
async def test_cold_readers_use_the_whole_concurrency_limit_and_no_more_while_posting_goes_on(
    site, readers
):
    settings = {"rebuild_budget": QUERY_SLOTS, "postgres_connections": POOL, "poll_seconds": 0.05}
    servers = [await site.start(**settings, rebuild_wait_seconds=0.5) for _ in range(2)]
    feeds = await seed(site, servers[0], readers)
    await site.redis.flushall()
    first_pages = {}

    def read(reader):
        server = servers[int(reader.rpartition("-")[2]) % 2]
        return unless_refused(server.home(reader, page_size=100, timeout=PATIENCE_SECONDS))

    def post_news():
        call = servers[1].post("friend", "news", request_id="news", timeout=PATIENCE_SECONDS)
        return unless_refused(call)

    async def arrive(reader):
        first_pages[reader] = await read(reader)

    async def come_back(reader):
        async def whole_page():
            page = await read(reader)
            return page if page and not page.degraded else None

        return reader, ids(await eventually(whole_page))

    async with peaks_in_postgres(site) as peaks:
        async with gate_closed(site):
            stampede = asyncio.gather(*map(arrive, feeds))
            await eventually(lambda: peaks.queries >= QUERY_SLOTS, PATIENCE_SECONDS)
            await eventually(post_news, PATIENCE_SECONDS)
            await eventually(lambda: any(page and page.degraded for page in first_pages.values()))
        await stampede
        position = await site.position("news")
        await eventually(lambda: servers[0].parts.cluster.watermark > position)
        last_pages = dict(await map_concurrently(come_back, feeds))

    assert peaks.queries == QUERY_SLOTS
    assert peaks.connections <= len(servers) * CONNECTIONS_PER_SERVER
    for reader, page in first_pages.items():
        if page:
            shown = [post for post in ids(page) if post != "news"]
            assert set(shown) <= set(feeds[reader]) if page.degraded else shown == feeds[reader]
    assert last_pages == {reader: ["news", *feed] for reader, feed in feeds.items()}
