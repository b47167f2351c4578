"""Two real servers in which nothing happens by itself: jobs, polls and time wait for the test.

Feeds are read and written only over gRPC. The patches here pause or watch the server's own code,
and never stand in for it.
"""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from unittest.mock import patch

import grpc

from fanfold_server.accounts import counts
from fanfold_server.app import janitor
from fanfold_server.app.process import Process
from fanfold_server.app.server import run_server
from fanfold_server.feeds import popular
from fanfold_server.graph.viewer_records import ViewerRecords
from fanfold_server.infra.cluster import state as cluster
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.tasks import Background
from fanfold_server.jobs import store as jobs
from fanfold_server.posts import cache as posts
from fanfold_server.timelines import outboxes, public, rebuild
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.timelines import Timelines
from tests.model.ledger import Ledger
from tests.model.model import MAX_OUTBOXES, REFRESH_MEMORY, REPOST_MEMORY, TIMELINE_CAP
from tests.support.clock import REAL_MS, set_clock
from tests.support.site import QUERY_SLOT_LOCK, Api, empty_site
from tests.support.waiting import PATIENCE_SECONDS

_NEVER_SECONDS = 86_400
_LIMITS = {
    "timeline_cap": TIMELINE_CAP,
    "max_outboxes": MAX_OUTBOXES,
    "refresh_memory": REFRESH_MEMORY,
    "repost_memory": REPOST_MEMORY,
    "outbox_cap": 3,
    "reaction_cap": 2,
    "rank_candidates": 6,
    "rank_shortlist": 2,
    "fanout_chunk": 2,
    "bloom_error_rate": 0.6,
    "hot_post_rate": 5,
    "hot_post_salts": 2,
    "post_lru_seconds": 0,
    "outbox_cache_seconds": 1,
    # This is by a clock of the test's own, on which it passes whenever any time does.
    "popular_seconds": 3_600,
    "run_workers": False,
    # A rebuild or an archive query gets one try, so that a refusal costs no waiting.
    "rebuild_budget": 4,
    "rebuild_wait_seconds": 1e-9,
    "lease_seconds": _NEVER_SECONDS,
    "postgres_timeout_seconds": 600,
    "redis_timeout_seconds": PATIENCE_SECONDS,
    "overload_seconds": 0,
}
# Past what the settings allow. Affinity that decayed would order outboxes by the machine's speed.
_STILL_TIME = {"poll_seconds": _NEVER_SECONDS, "affinity_half_life_days": 1e12}
# The first server uses a Bloom filter from two follows, and a hidden list from two blocks or mutes.
# Each reads the other's records.
_SERVERS = [{"exact_follows": 1}, {"exact_follows": 4}]

_UNFINISHED = """
SELECT (SELECT post_id FROM fanfold.posts WHERE position = (subject->>'position')::bigint),
       subject->>'user_id',
       (SELECT user_id FROM fanfold.users WHERE number = (subject->>'target')::integer)
FROM fanfold.jobs WHERE state = 'pending' AND kind IN ('post', 'follow')
"""
_RESET = """
DELETE FROM fanfold.posts; DELETE FROM fanfold.follows; DELETE FROM fanfold.jobs;
DELETE FROM fanfold.requests; DELETE FROM fanfold.pull_set; DELETE FROM fanfold.follow_requests;
DELETE FROM fanfold.hides; DELETE FROM fanfold.reactions; DELETE FROM fanfold.count_deltas;
DELETE FROM fanfold.changed_accounts; DELETE FROM fanfold.engagements;
DELETE FROM fanfold.live_writes; DELETE FROM fanfold.group_posts; DELETE FROM fanfold.popularity;
DELETE FROM fanfold.collected_posts; DELETE FROM fanfold.muted_keywords; DELETE FROM fanfold.feeds;
DELETE FROM fanfold.moderations; DELETE FROM fanfold.user_counts;
DELETE FROM fanfold.new_user_counts; DELETE FROM fanfold.users WHERE fanfold.is_feed(user_id);
SELECT setval(pg_get_serial_sequence('fanfold.users', 'number'), max(number)) FROM fanfold.users;
UPDATE fanfold.users SET private = false, deleted = false, erased = false, payload = ''
"""
# Otherwise the machine's speed would decide whether the watermark can pass the latest write.
_NEXT_MILLISECOND = """
UPDATE fanfold.clock SET ticked_ms = 0, floor_ms = greatest(floor_ms, fanfold.wall_ms()) + 1
"""

_current_stall = ContextVar("stall", default=None)


class Clock:
    """Stands for `time` where the in-process caches and the watermark read it."""

    now = 0

    def monotonic(self):
        return self.now

    time = monotonic


@dataclass(eq=False)
class Stall:
    """Work that is frozen between two of its steps, as in a process that is starved or dying."""

    pauses_to_pass: int
    # The reader whose timeline it has claimed, if any.
    rebuilding: str | None = None
    task: asyncio.Task | None = None
    frozen: asyncio.Future = field(default_factory=asyncio.Future)
    thawed: asyncio.Event = field(default_factory=asyncio.Event)
    # Fills that it would have left to the background, where no pause could find them.
    adopted: list = field(default_factory=list)


async def _pause():
    if stall := _current_stall.get():
        stall.pauses_to_pass -= 1
        if stall.pauses_to_pass == -1:
            stall.frozen.set_result(None)
            await stall.thawed.wait()


def _name(account_id):
    return account_id and (feed_of(account_id) or account_id)


async def outcome_of(call):
    """The reply, or the name of the status."""
    try:
        return await call
    except grpc.aio.AioRpcError as error:
        return error.code().name


class Driver:
    def __init__(self, site, stack):
        self.site = site
        self.reached = Counter()
        self.servers = []
        self.ledger = Ledger(site)
        self.stalls = []
        self.done_jobs = []
        self.slots_are_taken = False
        self.outbox_fetches = []
        # A feed's latest ranking can outlast the copy that its scrolls go on with.
        self.may_lack_a_ranking = False
        # Timelines that a frozen or dead rebuild may still hold.
        self._claimed = set()
        self._stack = stack
        self._clock = Clock()
        # Slower, so that a post is read often enough in one of its seconds to become hot.
        self._post_clock = Clock()
        self._ranking_clock = Clock()
        self._spawned = set()
        # Each server's worker's, by its caches.
        self._writers = {}
        self._held_calls = []
        self._held_author = None

    async def start(self, layout):
        self._patch(cluster, "time", self._clock)
        self._patch(outboxes, "time", self._clock)
        self._patch(public, "time", self._clock)
        self._patch(popular, "time", self._ranking_clock)
        self._patch(posts, "time", self._post_clock)
        self._patch(posts, "SALT_LIFETIME_SECONDS", _NEVER_SECONDS)
        # A reader waits for that one try to end, however slow the machine.
        self._patch(rebuild, "patience", lambda _: PATIENCE_SECONDS)
        # Before the servers start, since their pipelines keep the methods that they are given.
        self._instrument()
        for changes in _SERVERS:
            settings = self.site.settings(**_LIMITS, **changes, timeline_layout=layout)
            settings = settings.model_copy(update=_STILL_TIME)
            parts = await self._stack.enter_async_context(run_server(settings))
            channel = grpc.aio.insecure_channel(parts.address)
            self.servers.append(Api(parts, await self._stack.enter_async_context(channel)))
        self._slot_holder = await self.site.connect()
        self._commit_holder = await self.site.connect()
        await self.ledger.start()
        # The loops that the servers began with never end, and are nobody's to wait for.
        self._spawned.clear()

    async def reset(self):
        """The users stay, with their numbers, so that a replay meets the same false positives."""
        while self.stalls:
            await self.end_stall(self.stalls[0], kill=True)
        await self.take_query_slots(False)
        await self.release_commit()
        await self.quiesce()
        for server in self.servers:
            await server.parts.caches.rebuilds.queue_turned_away()
            server.parts.cluster.pull_set.clear()
        await self.site.sql.execute(_RESET)
        await self.ledger.reset()
        await self.flush()
        self.may_lack_a_ranking = False
        self.done_jobs.clear()
        await self.pass_time()

    async def quiesce(self):
        """Waits for the work that calls left behind, so that a replay takes the same course."""
        while self._spawned:
            done, _ = await asyncio.wait(self._spawned, timeout=PATIENCE_SECONDS)
            assert done, "background work does not end"
            self._spawned -= done
            for task in done:
                with suppress(Unavailable):
                    task.result()

    def may_degrade(self, user):
        return self.slots_are_taken or user in self._claimed

    # Time

    async def clock_ms(self):
        return await self.site.sql.fetchval("SELECT fanfold.wall_ms()")

    async def move_clock_to(self, time_ms):
        """Postgres's, which runs on from there. It never goes back, even for a new example."""
        ahead_ms = time_ms - await self.site.sql.fetchval(f"SELECT {REAL_MS}")
        await set_clock(self.site, f"{REAL_MS} + {ahead_ms}")

    def expire_outbox_caches(self):
        self._clock.now += _LIMITS["outbox_cache_seconds"]

    async def expire_salts(self):
        """A changed account is listed for as long as a salt may hold one of its old posts."""
        if salts := await self.site.redis.keys("ff:*:hot*"):
            await self.site.redis.delete(*salts)
        self._post_clock.now += 1
        expired = await self.site.sql.fetch(
            "DELETE FROM fanfold.changed_accounts WHERE isfinite(forget_time) RETURNING author"
        )
        self.reached["salts expired"] += len(salts)
        self.reached["changed accounts left to their cached posts"] += len(expired)

    async def poll(self, server):
        # A poll moves the watermark only if none has for half of the polling interval.
        await self.site.sql.execute(_NEXT_MILLISECOND)
        await server.parts.cluster.poll()
        await server.parts.caches.rebuilds.queue_turned_away()

    async def pass_time(self):
        """Afterwards both servers know all that has been fanned out."""
        first, second = self.servers
        await self.poll(first)
        await second.parts.cluster.poll()
        self._ranking_clock.now += _LIMITS["popular_seconds"]
        self.expire_outbox_caches()
        await asyncio.gather(first.parts.cluster.poll(), second.parts.cluster.poll())

    # Jobs

    async def pending_jobs(self):
        # A job that got as far as a checkpoint is claimed for a while.
        await self.site.sql.execute(
            "UPDATE fanfold.jobs SET run_at = '-infinity' WHERE progress IS NOT NULL"
        )
        return await self.site.take_jobs()

    async def run_jobs(self, server, chosen):
        finished = []
        for job in chosen:
            try:
                await server.parts.worker.handlers.run(job)
            except Unavailable:
                if not self._may_be_put_off(job):
                    raise
                self.reached["erasures put off by a commit"] += job.kind == "account"
            else:
                finished.append(job.position)
                self.done_jobs.append(job)
                resumed = job.kind == "post" and bool(job.progress)
                self.reached["fan-outs resumed from a checkpoint"] += resumed
        await jobs.finish(self.site.sql, finished)

    async def end_timed(self, server):
        await janitor.end_timed(server.parts.caches.database, self._writers[server.parts.caches])

    async def add_up_user_counts(self, server):
        await counts.compact(server.parts.caches.database)

    async def unfinished_writes(self):
        rows = await self.site.sql.fetch(_UNFINISHED)
        return {post_id or (_name(user), _name(target)) for post_id, user, target in rows}

    async def erased_feeds(self):
        """No call tells this, as GetUser does for a user."""
        rows = await self.site.sql.fetch("SELECT user_id FROM fanfold.users WHERE erased")
        return {feed_of(account_id) for (account_id,) in rows}

    def _may_be_put_off(self, job):
        if job.kind == "account":
            return job.subject["user_id"] == self._held_author
        return job.kind == "rebuild" and self.may_degrade(job.subject["user_id"])

    # Faults

    async def drop_key(self, kind, pick):
        """False if there is no key of the kind."""
        if keys := sorted(await self.site.redis.keys(f"ff:*:{kind}*")):
            await self._drop(keys[pick % len(keys)])
        return bool(keys)

    async def drop_timeline(self, user):
        await self._drop(self.servers[0].keys.timeline(user))

    async def flush(self):
        await self.site.redis.flushall()
        self.may_lack_a_ranking = True
        self._claimed.clear()

    async def expire_claims(self):
        for user in list(self._claimed):
            await self.drop_timeline(user)

    async def take_query_slots(self, spent):
        """As if other servers held every slot."""
        if spent and not self.slots_are_taken:
            take = "SELECT pg_advisory_lock($1, slot) FROM generate_series(1, $2) AS slot"
            await self._slot_holder.execute(take, QUERY_SLOT_LOCK, _LIMITS["rebuild_budget"])
        elif self.slots_are_taken and not spent:
            await self._slot_holder.execute("SELECT pg_advisory_unlock_all()")
        self.slots_are_taken = spent

    async def hold_commit(self, fields):
        """Sends one post to both servers. Each takes a position, then waits on the post's ID.

        Any later, and a new celebrity's post would hold the pull set's lock against other authors.
        """
        self._held_author = fields["author_id"]
        await self.site.sql.execute(_NEXT_MILLISECOND)
        await self._commit_holder.execute("BEGIN")
        await self._commit_holder.execute(
            "INSERT INTO fanfold.posts (position, author, pulled, post_id, text)"
            " SELECT 0, number, false, $2, '' FROM fanfold.users WHERE user_id = $1",
            *(fields["author_id"], fields["post_id"]),
        )
        self._held_calls = [server.call("CreatePost", None, **fields) for server in self.servers]
        await self.site.someone_waits_for_a_lock(len(self._held_calls))

    async def release_commit(self):
        """Each call's reply, or its error."""
        calls, self._held_calls, self._held_author = self._held_calls, [], None
        if calls:
            await self._commit_holder.execute("ROLLBACK")
        return [await outcome_of(call) for call in calls]

    async def stall_rebuild(self, server, user, after_query):
        await self.drop_timeline(user)
        work = server.parts.caches.rebuilds.rebuild(user, _NEVER_SECONDS)
        if stall := await self._stall(work, int(after_query)):
            stall.rebuilding = user
            self._claimed.add(user)
        return stall

    async def stall_fill(self, server, kind, name):
        """Freezes a fill that has read Postgres. `name` is a user's, post's or feed's ID."""
        caches = server.parts.caches
        match kind:
            case "viewer":
                key, work = server.keys.viewer(name), caches.viewers.fill(name)
            case "profile":
                key, work = server.keys.profile(name), caches.outboxes.fill_profile(name)
            case "outbox":
                self.expire_outbox_caches()
                author = await self.site.number(name)
                key, work = server.keys.outbox(author), caches.outboxes.read([author])
            case "post":
                position = await self.site.position(name)
                key, work = server.keys.post(position), caches.posts.hydrate([position])
            case "replies":
                position = await self.site.position(name)
                key, work = server.keys.replies(position), caches.outboxes.fill_replies([position])
            case "thread":
                # Readers wait for a fill that their own server shares, so this is another's.
                position = await self.site.position(name)
                key, work = server.keys.thread(position), caches.threads._fill(position)
            case "user":
                (key,), work = server.keys.users([name]), caches.users.fill([name])
            case "entries":
                key, work = server.keys.entries(name), caches.outboxes.fill_entries(name)
            case "reactions":
                key, work = server.keys.reactions(name), caches.reactions.to(name, [1])
            case "badge":
                (key,), work = server.keys.badges([name]), caches.badges.fill(name)
            case "hidden":
                await self._drop(server.keys.viewer(name))
                viewer = await caches.viewers.read(name)
                key, work = (
                    server.keys.hidden(name),
                    caches.hidden.peek([(viewer, (viewer.number,))]),
                )
        await self._drop(key)
        return await self._stall(work, 0)

    async def stall_job(self, server, job, pauses_to_pass):
        """The job stays pending, as when its worker's claim expires."""
        return await self._stall(server.parts.worker.handlers.run(job), pauses_to_pass)

    async def end_stall(self, stall, kill):
        self.stalls.remove(stall)
        if kill:
            stall.task.cancel()
        stall.thawed.set()
        with suppress(asyncio.CancelledError, Unavailable):
            await stall.task
        if stall.rebuilding and not any(it.rebuilding == stall.rebuilding for it in self.stalls):
            # Only a lease has a lifetime this short.
            key = self.servers[0].keys.timeline(stall.rebuilding)
            if not 0 < await self.site.redis.ttl(key) <= _NEVER_SECONDS:
                self._claimed.discard(stall.rebuilding)

    async def _stall(self, work, pauses_to_pass):
        """None if the work ended, or was refused, before it came to that pause."""
        stall = Stall(pauses_to_pass)

        async def run():
            _current_stall.set(stall)
            await work
            for fill in stall.adopted:
                await fill

        stall.task = asyncio.create_task(run())
        await asyncio.wait([stall.task, stall.frozen], return_when=asyncio.FIRST_COMPLETED)
        if not stall.frozen.done():
            with suppress(Unavailable):
                stall.task.result()
            return None
        self.stalls.append(stall)
        return stall

    async def _drop(self, key):
        await self.site.redis.delete(key)
        self.may_lack_a_ranking |= b":ranking" in key
        self._claimed -= {it for it in self._claimed if key == self.servers[0].keys.timeline(it)}

    # Instruments

    def _instrument(self):
        async def pause_before(call, *_):
            await _pause()
            return await call()

        async def pause_after(call, *_):
            result = await call()
            await _pause()
            return result

        async def count_false_positives(call, _):
            confirmed = await call()
            for (_, maybes), followed in confirmed.items():
                self.reached["Bloom false positives"] += len(maybes) - len(followed)
            return confirmed

        def note_fetch(call, authors):
            self.outbox_fetches.append(len(authors))
            return call()

        def note_writer(call, _, caches):
            self._writers.setdefault(caches, writer := call())
            return writer

        def note_task(call, work):
            if (stall := _current_stall.get()) and work.__qualname__.startswith("HiddenAuthors."):
                stall.adopted.append(asyncio.create_task(work))
                return stall.adopted[-1]
            task = call()
            # A Redis connection's task lasts as long as it does, and a write's as long as its call.
            if not work.__qualname__.startswith(("Node.", "GroupCommit.")):
                self._spawned.add(task)
            return task

        self._wrap(Timelines, "claim", pause_after)
        self._wrap(Timelines, "complete", pause_before)
        self._wrap(Timelines, "add", pause_before)
        self._wrap(Values, "store", pause_before)
        self._wrap(ViewerRecords, "store", pause_before)
        self._wrap(ViewerRecords, "confirm", count_false_positives)
        self._wrap(Outboxes, "peek", note_fetch)
        self._wrap(Process, "writer", note_writer)
        self._wrap(Background, "spawn", note_task)

    def _wrap(self, owner, name, around):
        method = getattr(owner, name)
        self._patch(owner, name, lambda it, *args: around(lambda: method(it, *args), *args))

    def _patch(self, owner, name, value):
        self._stack.enter_context(patch.object(owner, name, value))


@asynccontextmanager
async def driving(urls, layout):
    # Nothing here crashes Postgres, so no commit needs to wait for the disk.
    urls = urls | {"postgres_url": urls["postgres_url"] + "&synchronous_commit=off"}
    async with empty_site(urls) as site, AsyncExitStack() as stack:
        driver = Driver(site, stack)
        await driver.start(layout)
        try:
            yield driver
        finally:
            await driver.reset()
