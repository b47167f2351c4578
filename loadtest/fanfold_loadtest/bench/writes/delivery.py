"""CPU per delivery, while a worker drains a backlog of posts into full, live timelines.

No two authors share a follower, and they post in rotation. So a worker can write two posts to a
timeline at once only if it takes more posts at a time than there are authors.
"""

from collections.abc import AsyncIterator
from random import Random

from fanfold.v1.feed_pb2 import CreatePostRequest, Write
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import CALLS_IN_FLIGHT, FOLLOWERS_PER_POST, Plan
from fanfold_loadtest.bench.writes import checks, records, sending
from fanfold_loadtest.bench.writes.turns import Row, take_turns
from fanfold_loadtest.bench.writes.version import Version, both_versions, on_each

LAYOUTS = {"delivery_packed": "packed", "delivery_zset": "zset"}
_TIMELINES = 6_400
_POSTS_PER_TURN = 640
_TIMELINE_CAP = 800
# A sorted set takes several times the memory, and the time to build.
_ZSET_SHARE = 4


async def measure(plan: Plan, names: list[str]) -> AsyncIterator[Row]:
    for name in names:
        layout = LAYOUTS[name]
        timelines = round(_TIMELINES * plan.scale) // (_ZSET_SHARE if layout == "zset" else 1)
        audience = _Audience(authors=max(1, timelines // FOLLOWERS_PER_POST))
        authors = len(audience.followers)
        print(f"Building {len(audience.readers):,} timelines for {authors} authors", flush=True)
        async with both_versions(
            plan,
            timeline_layout=layout,
            timeline_cap=_TIMELINE_CAP,
            celebrity_threshold=len(audience.readers) + 1,
        ) as versions:
            await on_each(versions, audience.prepare)
            count = plan.in_steps(_POSTS_PER_TURN, step=authors)
            # The first push trims a timeline that was built full, so every author warms up.
            row = await take_turns(name, plan, versions, audience.turn, count, authors)
            await on_each(versions, audience.check)
        yield row


class _Audience:
    def __init__(self, authors: int) -> None:
        self._rng = rng = Random(0)
        self.followers = {
            records.new_id(rng): [records.new_id(rng) for _ in range(FOLLOWERS_PER_POST)]
            for _ in range(authors)
        }
        pairs = [(it, author) for author, some in self.followers.items() for it in some]
        # Or one author's followers would lie side by side in Postgres and in Redis.
        rng.shuffle(pairs)
        self.readers = [reader for reader, _ in pairs]
        # Everyone also follows one account whose old posts fill a timeline.
        veteran = records.new_id(rng)
        self._follows = records.old_follows([*pairs, *((it, veteran) for it in self.readers)])
        self._posts = records.old_posts([veteran] * _TIMELINE_CAP, rng)
        self._latest: dict[Version, list[CreatePostRequest]] = {}

    async def prepare(self, version: Version) -> None:
        await records.load(version, self._follows, self._posts)
        await version.warm(self.readers)

    async def turn(self, version: Version, count: int) -> Cost:
        authors, rng = [*self.followers] * (count // len(self.followers)), self._rng
        self._latest[version] = posts = [
            CreatePostRequest(author_id=it, post_id=records.new_id(rng), text=records.new_text(rng))
            for it in authors
        ]
        async with version.jobs_paused():
            await sending.singly(version, [Write(create_post=it) for it in posts], CALLS_IN_FLIGHT)
            before = version.meter.read()
        await version.finish_jobs()
        return version.meter.read().each(before, count * FOLLOWERS_PER_POST)

    async def check(self, version: Version) -> None:
        await checks.require_delivered(version, self.readers)
        for author, followers in self.followers.items():
            newest = {post.post_id for post in self._latest[version] if post.author_id == author}
            await checks.require_newest(version, self._rng.choice(followers), newest)
