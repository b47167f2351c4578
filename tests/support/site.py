"""Servers inside the test's process, on real Postgres and Redis, called over real gRPC or HTTP."""

import asyncio
import uuid
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg
import grpc
from redis.asyncio import Redis

from fanfold.v1 import (
    admin_pb2,
    admin_pb2_grpc,
    feed_pb2,
    feed_pb2_grpc,
    testing_pb2,
    testing_pb2_grpc,
)
from fanfold_server.accounts import counts
from fanfold_server.app.server import run_server
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines.segments import ENTRY, FLOOR
from tests.support.http_channel import HttpChannel
from tests.support.proxy import proxy_to
from tests.support.spare_schema import bring_schema_out, put_schema_away
from tests.support.waiting import eventually

QUICK = {
    # Each poll costs about 3 ms of CPU, so a shorter interval makes a parallel run slower.
    "poll_seconds": 0.03,
    "outbox_cache_seconds": 0.01,
    "rebuild_wait_seconds": 10,
    "refresh_rate": 0,
    "drain_seconds": 0,
    "overload_seconds": 0,
}
QUERY_SLOT_LOCK = 0x46460002
_MAX_PAGES = 5_000


def ids(*pages):
    return [item.post.post_id for page in pages for item in page.items]


def assert_in_order_but_for_catch_up(pages, expected):
    assert sorted(ids(*pages)) == sorted(expected)
    in_order = [item.post.post_id for page in pages for item in page.items if not item.catch_up]
    kept = set(in_order)
    assert in_order == [post_id for post_id in expected if post_id in kept]


async def code_of(call):
    return (await refusal(call)).code().name


async def succeeds(call):
    """False if it is UNAVAILABLE."""
    try:
        await call
    except grpc.aio.AioRpcError as error:
        if error.code() != grpc.StatusCode.UNAVAILABLE:
            raise
        return False
    return True


async def refusal(call):
    try:
        reply = await call
    except grpc.aio.AioRpcError as error:
        return error
    raise AssertionError(f"the call succeeded: {reply}")


class Api:
    """One server, as a caller sees it. `parts` is for the tests that look inside."""

    def __init__(self, parts, channel):
        self.parts = parts
        self.channel = channel
        self.feeds = feed_pb2_grpc.FeedServiceStub(channel)
        self.admin = admin_pb2_grpc.AdminServiceStub(channel)

    @property
    def keys(self):
        return self.parts.caches.keys

    def call(self, method, timeout=30, metadata=(), **fields):
        stub, name = self.feeds if hasattr(self.feeds, method) else self.admin, f"{method}Request"
        request = getattr(feed_pb2, name, None) or getattr(admin_pb2, name)
        return getattr(stub, method)(request(**fields), timeout=timeout, metadata=metadata)

    async def post(self, author, post_id="", text="text", **fields):
        reply = await self.call(
            "CreatePost", author_id=author, post_id=post_id, text=text, **fields
        )
        return reply.post.post_id

    async def post_many(self, author, count, prefix=None):
        """The IDs, newest first."""
        made = [await self.post(author, f"{prefix or author}-{n}") for n in range(count)]
        return made[::-1]

    async def repost(self, author, original, post_id=""):
        return await self.post(author, post_id, text="", repost_of_post_id=original)

    async def reply(self, author, parent, post_id=""):
        return await self.post(author, post_id, reply_to_post_id=parent)

    async def react(self, user, post_id, **fields):
        await self.call("React", user_id=user, post_id=post_id, **fields)

    async def relate(self, method, user, target, **fields):
        return await self.call(method, user_id=user, target_id=target, **fields)

    async def set_private(self, user, private=True):
        await self.call("UpdateUser", user_id=user, private=private)

    async def delete(self, author, post_id, **fields):
        await self.call("DeletePost", author_id=author, post_id=post_id, **fields)

    async def follow(self, user, *targets, **fields):
        for target in targets:
            await self.call("Follow", user_id=user, target_id=target, **fields)

    async def unfollow(self, user, target, **fields):
        await self.call("Unfollow", user_id=user, target_id=target, **fields)

    async def import_follows(self, pairs):
        follows = [{"user_id": user, "target_id": target} for user, target in pairs]
        reply = await self.call("ImportRecords", records={"follows": follows})
        assert all(record.reason != "INVALID_FIELD" for record in reply.refused), reply
        return reply

    async def make_famous(self, *authors, fans=3):
        await self.import_follows((f"fan-{n}", author) for author in authors for n in range(fans))

    async def home(self, user, **fields):
        return await self.call("GetHomeFeed", user_id=user, **fields)

    async def pages(self, user, first=None, **fields):
        """Pages to the end, from the start or from a page already read."""
        return await self.to_the_end("GetHomeFeed", first, user_id=user, **fields)

    async def scroll(self, user, **fields):
        return ids(*await self.pages(user, **fields))

    async def profile(self, author, **fields):
        return ids(*await self.profile_pages(author, **fields))

    async def profile_pages(self, author, **fields):
        return await self.to_the_end("GetProfileFeed", author_id=author, **fields)

    async def replies(self, post_id, **fields):
        return ids(*await self.to_the_end("ListReplies", post_id=post_id, **fields))

    async def create_feed(self, owner, feed_id, kind="GROUP", visibility="PUBLIC", **fields):
        kind, visibility = f"FEED_KIND_{kind}", f"FEED_VISIBILITY_{visibility}"
        reply = await self.call(
            "CreateFeed",
            owner_id=owner,
            feed_id=feed_id,
            kind=kind,
            visibility=visibility,
            **fields,
        )
        return reply.feed

    async def on_feed(self, method, user, feed_id, **fields):
        return await self.call(method, user_id=user, feed_id=feed_id, **fields)

    async def join(self, feed_id, *users):
        for user in users:
            await self.on_feed("Follow", user, feed_id, approved=True)

    async def feed(self, feed_id, viewer="", **fields):
        return ids(*await self.feed_pages(feed_id, viewer, **fields))

    async def feed_pages(self, feed_id, viewer="", first=None, **fields):
        return await self.to_the_end("GetFeed", first, feed_id=feed_id, viewer_id=viewer, **fields)

    async def can_get(self, post_id, viewer=""):
        try:
            await self.call("GetPost", post_id=post_id, viewer_id=viewer)
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def counts(self, post_id):
        await self.settle()
        return (await self.call("GetPost", post_id=post_id)).post.counts

    async def reset(self):
        stub = testing_pb2_grpc.TestingServiceStub(self.channel)
        await stub.Reset(testing_pb2.ResetRequest(), timeout=30)

    async def timeline(self, user):
        """The positions in their cached timeline, whatever its layout. None if it is not ready."""
        segment = await self.parts.caches.timelines.peek(user)
        return segment and [position for position, _, _ in ENTRY.iter_unpack(segment[FLOOR.size :])]

    async def pending_jobs(self):
        return (await self.call("GetStatus")).pending_jobs

    async def settle(self):
        async def settled():
            return await self.pending_jobs() == 0

        await eventually(settled)

    async def is_full(self):
        """Whether `max_calls` calls are under way. The probe is invalid, so it takes no time."""
        return await code_of(self.home("")) == "RESOURCE_EXHAUSTED"

    async def to_the_end(self, method, first=None, **fields):
        pages = [first or await self.call(method, **fields)]
        while token := pages[-1].next_page_token:
            assert len(pages) < _MAX_PAGES, "the feed does not end"
            pages.append(await self.call(method, page_token=token, **fields))
            assert pages[-1].next_page_token != token, "the token did not move"
        return pages


class Site:
    """An empty installation."""

    def __init__(self, urls, sql, redis, stack):
        self.urls = urls
        self.sql = sql
        self.redis = redis
        self._stack = stack
        # Set it to False to have the first server run the migrations itself.
        self.uses_spare_schema = True
        # Set it to "proto" or "json" to call the servers over HTTP.
        self.http_encoding = ""
        self._first_start = asyncio.Lock()

    def settings(self, **changes):
        return Settings(**{**self.urls, "listen": "127.0.0.1:0", **QUICK, **changes})

    async def start(self, **changes):
        return await self._stack.enter_async_context(self.serving(**changes))

    @asynccontextmanager
    async def serving(self, can_reset=False, **changes):
        async with self._first_start:
            if self.uses_spare_schema and not {"postgres_url", "postgres_schema"} & set(changes):
                self.uses_spare_schema = False
                await bring_schema_out(self.sql, self.urls["postgres_url"])
        if self.http_encoding:
            changes["http_listen"] = "127.0.0.1:0"
        async with (
            run_server(self.settings(**changes), can_reset) as parts,
            self.channel_to(parts) as channel,
        ):
            yield Api(parts, channel)

    def channel_to(self, server):
        if self.http_encoding:
            return HttpChannel(server.http_address, self.http_encoding)
        return grpc.aio.insecure_channel(server.address)

    async def start_another(self, **changes):
        """A second empty installation, in a schema of its own."""
        schema = f"other_{uuid.uuid4().hex}"
        self._stack.push_async_callback(self.sql.execute, f"DROP SCHEMA IF EXISTS {schema} CASCADE")
        return await self.start(postgres_schema=schema, **changes)

    async def proxy(self, url_name):
        return await self._stack.enter_async_context(proxy_to(self.urls[url_name]))

    @asynccontextmanager
    async def query_slots_taken(self, slots=16):
        """As if other servers held every slot for rebuilds and archive queries."""
        connection = await self.connect()
        async with connection.transaction():
            take = "SELECT pg_advisory_xact_lock($1, slot) FROM generate_series(1, $2) AS slot"
            await connection.execute(take, QUERY_SLOT_LOCK, slots)
            yield

    async def connect(self):
        connection = await asyncpg.connect(self.urls["postgres_url"])
        self._stack.push_async_callback(connection.close)
        return connection

    async def position(self, post_id):
        return await self.sql.fetchval(
            "SELECT position FROM fanfold.posts WHERE post_id = $1", post_id
        )

    async def number(self, user_id):
        return await self.sql.fetchval(
            "SELECT number FROM fanfold.users WHERE user_id = $1", user_id
        )

    async def expected_feed(self, user_id):
        """The feed by its definition, with none of the server's queries."""
        rows = await self.sql.fetch(
            """SELECT post_id FROM fanfold.posts, fanfold.users AS reader
               WHERE reader.user_id = $1 AND NOT posts.deleted
                 AND (author = reader.number OR author IN (
                      SELECT followee FROM fanfold.follows WHERE follower = reader.number))
               ORDER BY position DESC""",
            user_id,
        )
        return [row[0] for row in rows]

    async def take_jobs(self):
        """For servers started with run_workers=False: the pending jobs, oldest first."""
        taken = await jobs.claim(self.sql, dict.fromkeys(Queue, 100_000), seconds=0)
        return sorted(taken, key=lambda job: job.position)

    async def run_jobs(self, api, taken=None):
        """With no jobs given, it makes the waiting notifications and users' counts too."""
        if taken is None:
            await api.parts.notifier.catch_up()
            await counts.compact(api.parts.caches.database)
        taken = await self.take_jobs() if taken is None else taken
        for job in taken:
            await api.parts.worker.handlers.run(job)
        await jobs.finish(self.sql, [job.position for job in taken])

    @asynccontextmanager
    async def tables_locked(self, tables="follows, posts, hides, reactions"):
        """Any query for a feed's data hangs inside this, and so fails its call's deadline."""
        connection = await self.connect()
        names = ", ".join(f"fanfold.{table.strip()}" for table in tables.split(","))
        async with connection.transaction():
            await connection.execute(f"LOCK {names}")
            yield

    async def someone_waits_for_a_lock(self, count=1):
        """Servers' polls and chores wait now and then, and do not count."""
        waiting = """
            SELECT count(*) >= $1 FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE NOT granted
              AND query !~ '[.](clock|check_history|advance_watermark|processes|redis_histories)'
              AND query !~ 'ORDER BY expire_ms|46460006'
        """
        await eventually(lambda: self.sql.fetchval(waiting, count))

    @asynccontextmanager
    async def redis_commands(self):
        """Yields a list that, on exit, holds each command that Redis ran, as a list of words."""
        seen, marker = [], "end-of-the-recording"
        async with (
            Redis.from_url(self.urls["redis_url"], encoding_errors="replace") as client,
            client.monitor() as monitor,
        ):
            yield seen
            await self.redis.echo(marker)
            async with asyncio.timeout(30):
                while marker not in (line := (await monitor.next_command())["command"]):
                    seen.append(line.split(" "))


@asynccontextmanager
async def empty_site(urls):
    async with AsyncExitStack() as stack:
        sql = await asyncpg.connect(urls["postgres_url"])
        stack.push_async_callback(sql.close)
        redis = await stack.enter_async_context(Redis.from_url(urls["redis_url"]))
        await put_schema_away(sql)
        await redis.flushall()
        yield Site(urls, sql, redis, stack)
