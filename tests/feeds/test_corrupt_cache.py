"""A value in Redis that is truncated, garbage or of the wrong type is a cache miss.

Values have no checksums, so each cut here leaves one that is not well formed.
"""

from random import Random

import pytest

from fanfold.v1.feed_pb2 import DEGRADED_REASON_RANKING_EXPIRED
from tests.support.ranking import RANKED
from tests.support.site import code_of, ids
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("lasting_salts")

# The reader has a filter, a long hidden list and a late celebrity, and every post is hot.
SETTINGS = {
    "celebrity_threshold": 3,
    "max_outboxes": 1,
    "exact_follows": 0,
    "outbox_cache_seconds": 0,
    "post_lru_seconds": 0,
    "hot_post_rate": 1e-6,
    "hot_post_salts": 1,
}
KINDS = [
    *("viewer", "follows", "hidden", "reactions", "signals", "profile", "replies", "outbox"),
    *("post", "hot", "position"),
]
GARBAGE = b"\x7f" + Random(0).randbytes(66)


async def truncate(redis, key):
    match await redis.type(key):
        case b"string":
            await redis.set(key, (await redis.get(key))[:-3], keepttl=True)
        case b"list":
            for index, order in enumerate(await redis.lrange(key, 0, -1)):
                await redis.lset(key, index, order[:-3])
        case b"set":
            await redis.srem(key, *sorted(await redis.smembers(key))[:2])
        case b"zset":
            (newest,) = await redis.zrange(key, -2, -2)
            await redis.pipeline().zrem(key, newest).zadd(key, {newest[:-3]: 0}).execute()


async def fill_with_garbage(redis, key):
    kind = await redis.type(key)
    commands = {b"list": ["LPUSH", key], b"set": ["SADD", key], b"zset": ["ZADD", key, 0]}
    replacing = redis.pipeline().delete(key)
    await replacing.execute_command(*commands.get(kind, ["SET", key]), GARBAGE).execute()


async def change_the_type(redis, key):
    await redis.pipeline().delete(key).hset(key, "field", "value").execute()


damages = pytest.mark.parametrize("damage", [truncate, fill_with_garbage, change_the_type])
layouts = pytest.mark.parametrize(
    "layout", ["packed", pytest.param("zset", marks=pytest.mark.extended)]
)


class Story:
    """A reader who follows a friend and two celebrities, and has blocked a pest."""

    def __init__(self, site, api):
        self.site, self.api, self.rounds = site, api, 0
        self.home, self.profile, self.replies, self.liked = [], [], [], set()

    @classmethod
    async def begin(cls, site, layout="packed"):
        api = await site.start(timeline_layout=layout, **SETTINGS)
        await api.make_famous("star", "diva")
        await api.follow("reader", "friend", "star", "diva")
        await api.post("host", "topic")
        await api.post("pest", "insult")
        await api.reply("pest", "topic")
        await api.repost("friend", "insult")
        await api.relate("Block", "reader", "pest")
        story = cls(site, api)
        await story.write()
        await story.write()
        await story.assert_reads_are_true()
        return story

    async def write(self):
        """Changes what every kind of key should hold."""
        api, self.rounds = self.api, self.rounds + 1
        await api.follow("reader", f"friend-{self.rounds}")
        await api.relate("Mute", "reader", f"bore-{self.rounds}")
        await api.reply(f"bore-{self.rounds}", "topic")
        for author in ("star", "diva", f"friend-{self.rounds}", "friend"):
            self.home.insert(0, await api.post(author, f"{author}/{self.rounds}"))
        self.profile.insert(0, self.home[0])
        self.replies.insert(0, await api.reply("guest", "topic"))
        await api.react("reader", self.home[0])
        self.liked.add(self.home[0])
        await api.call("EditPost", author_id="host", post_id="topic", text=f"edit {self.rounds}")
        await api.settle()

    async def assert_reads_are_true(self):
        api = self.api
        for order in ({}, RANKED):
            pages = await api.pages("reader", page_size=4, **order)
            items = [item for page in pages for item in page.items]
            assert sorted(ids(*pages)) == sorted(self.home)
            assert all(item.post.text == "text" for item in items)
            assert {it.post.post_id for it in items if it.reaction == "like"} == self.liked
            assert not any(page.degraded or page.may_repeat for page in pages)
        assert await api.profile("friend", viewer_id="reader") == self.profile
        assert await api.replies("topic", viewer_id="reader") == self.replies
        topic = await api.call("GetPost", post_id="topic", viewer_id="reader")
        assert (topic.post.text, topic.reaction) == (f"edit {self.rounds}", "")
        assert not await api.can_get("insult", "reader")

    async def damage(self, kind, damage):
        """Returns the damaged keys, each with what it then holds."""
        keys = self.api.keys
        posts = [await self.site.position(post_id) for post_id in ("topic", self.home[0])]
        match kind:
            case "profile":
                named = [keys.profile("friend")]
            case "replies":
                named = [keys.replies(posts[0])]
            case "outbox":
                named = [keys.outbox(await self.site.number(it)) for it in ("star", "diva")]
            case "post":
                named = keys.posts(posts)
                await self.site.redis.delete(*[keys.salted_post(at, 0) for at in posts])
            case "hot":
                named = [keys.salted_post(at, 0) for at in posts]
            case "position":
                named = [keys.position("topic")]
            case "overflow":
                named = await self.site.redis.keys(keys.overflow("reader", "*"))
            case _:
                named = [getattr(keys, kind)("reader")]
        await eventually(lambda: self._all_hold_values(named))
        for key in named:
            await damage(self.site.redis, key)
        return {key: await self.site.redis.dump(key) for key in named}

    async def assert_healed(self, damaged):
        await eventually(lambda: self._all_hold_values(list(damaged)))
        for key, dump in damaged.items():
            assert await self.site.redis.dump(key) != dump, key
            assert await self.site.redis.ttl(key) > 0, key

    async def _all_hold_values(self, keys):
        """A hidden list is filled after the read that missed it has returned."""
        assert keys
        for key in keys:
            kind = await self.site.redis.type(key)
            if kind == b"none" or (kind == b"string" and await self._is_leased(key)):
                return False
        return True

    async def _is_leased(self, key):
        return await self.site.redis.getrange(key, 0, 0) == b"\xff"


@layouts
@damages
async def test_a_damaged_value_is_filled_again(site, layout, damage):
    story = await Story.begin(site, layout)

    for kind in KINDS:
        print("Damaging:", kind)
        damaged = await story.damage(kind, damage)
        await story.assert_reads_are_true()
        await story.assert_healed(damaged)

    await story.write()
    await story.assert_reads_are_true()


@layouts
@damages
async def test_a_damaged_timeline_is_rebuilt(site, layout, damage):
    story = await Story.begin(site, layout)

    damaged = await story.damage("timeline", damage)

    await story.assert_reads_are_true()
    await story.assert_healed(damaged)
    await story.write()
    assert (await story.api.timeline("reader"))[0] == await site.position(story.home[0])


@layouts
@damages
async def test_writes_and_their_fan_out_survive_damage_to_every_key(site, layout, damage):
    story = await Story.begin(site, layout)
    for kind in ["timeline", *reversed(KINDS)]:
        await story.damage(kind, damage)

    await story.write()

    await story.assert_reads_are_true()


@damages
async def test_a_damaged_overflow_is_merged_again_in_mid_scroll(site, damage):
    story = await Story.begin(site)
    await site.redis.delete(*await site.redis.keys(story.api.keys.overflow("reader", "*")))
    first = await story.api.home("reader", page_size=2)
    second = await story.api.home("reader", page_size=2, page_token=first.next_page_token)

    damaged = await story.damage("overflow", damage)

    rest = await story.api.pages("reader", second, page_size=2)
    assert sorted(ids(first, *rest)) == sorted(story.home)
    await story.assert_healed(damaged)


@damages
async def test_a_ranked_scroll_whose_order_is_damaged_starts_again_by_age(site, damage):
    story = await Story.begin(site)
    first = await story.api.home("reader", page_size=2, **RANKED)

    damaged = await story.damage("orders", damage)

    _, *rest = await story.api.pages("reader", first, page_size=2, **RANKED)
    assert sorted(ids(*rest)) == sorted(story.home)
    assert all(it.may_repeat and it.degraded == [DEGRADED_REASON_RANKING_EXPIRED] for it in rest)
    await story.assert_reads_are_true()
    await story.assert_healed(damaged)


@pytest.mark.parametrize("damage", [fill_with_garbage, change_the_type])
async def test_a_damaged_count_of_refreshes_refuses_none_and_counts_again(site, damage):
    api = await site.start(refresh_rate=0.001, refresh_burst=1)
    token = (await api.home("reader")).refresh_token
    await damage(site.redis, api.keys.refreshes("reader"))

    assert not (await api.home("reader", refresh_token=token)).degraded
    assert await code_of(api.home("reader", refresh_token=token)) == "RESOURCE_EXHAUSTED"
