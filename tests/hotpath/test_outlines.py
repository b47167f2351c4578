"""Older candidates are scored by what the process remembers of them, and never shown that way."""

from dataclasses import replace

import pytest
from hypothesis import given

from fanfold_server.feeds.ranking.features import ReaderFeatures
from fanfold_server.feeds.ranking.signals import Signals, encode
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.posts.model import Content, Post
from tests.hotpath.reading import Reading
from tests.hotpath.reference_feeds import Sight
from tests.hotpath.test_builder import assert_each_post_once
from tests.hotpath.values import WEIGHTS
from tests.hotpath.world import START, World, examples, name_of, worlds
from tests.support.site import ids

MINUTE = 60_000 << SEQUENCE_BITS


class Feed:
    """30 posts of one age, which have been ranked once, and have since left the LRU."""

    def __init__(self, age_minutes=120):
        self.world = world = World(0)
        world.deleted = world.just_deleted = world.private = world.celebrities = set()
        world.follows, world.blocks, world.mutes, world.new_privacy = {(1, 2)}, set(), set(), {}
        posts = [Post(START + n, str(n), 2, "user-2", Content("words"), False) for n in range(30)]
        world.posts = {post.position: post for post in posts}
        world.next_position = START + age_minutes * MINUTE
        self.reading = reading = Reading(world, post_cache_bytes=1 << 20)
        reading.size, reading.values.cap = 2, 800
        changes = {"rank_candidates": 20, "rank_shortlist": 2, "rank_author_share": 1}
        reading.settings = reading.settings.model_copy(update=changes)
        reading.values.signals = lambda _: Signals(encode(ReaderFeatures(1, [], b"", {})), WEIGHTS)
        self.fetched, find = [], reading.values.post
        reading.values.post = lambda position: self.fetched.append(position) or find(position)
        self.first_page(at=0)

    def change(self, number, **fields):
        self.world.posts[START + number] = replace(self.world.posts[START + number], **fields)

    def first_page(self, at):
        self.reading.now = at
        self.fetched.clear()
        page = self.reading.reply(self.reading.ranked("user-1"))
        assert not page.degraded
        return ids(page)


@pytest.mark.parametrize(("age_minutes", "seconds"), [(10, 10), (1_000, 60)])
def test_only_the_shortlist_is_fetched_until_the_outlines_expire(age_minutes, seconds):
    feed = Feed(age_minutes)
    feed.change(11, counts={"early:reaction": 9}, revision=1)
    feed.change(28, counts={"early:reaction": 1}, revision=1)

    assert feed.first_page(at=seconds - 1) == ["28", "29"] and len(feed.fetched) == 2
    assert feed.first_page(at=seconds + 1) == ["11", "28"]


def test_what_the_process_has_learnt_of_a_post_holds_at_once():
    feed = Feed()
    feed.change(11, counts={"early:reaction": 9}, revision=1)
    feed.reading.posts.put(START + 11, feed.reading.values.post(START + 11), 0)

    assert feed.first_page(at=6)[0] == "11"


def test_posts_that_were_deleted_since_use_up_no_candidates():
    feed = Feed()
    feed.change(0, counts={"early:reaction": 9})
    for number in range(10, 30):
        feed.change(number, deleted=True)

    assert feed.first_page(at=6)[0] == "0"


@examples(150)
@given(worlds)
def test_outlines_from_before_any_change_cause_no_leak_or_loss(world):
    reading, reader = Reading(world, post_cache_bytes=1 << 20), name_of(world.reader)
    reading.cluster.watermark += 120 * MINUTE
    reading.pages(reading.ranked, reader)

    world.change_accounts_and_posts()
    reading.now, reading.cluster.new_privacy = 30, {}

    sight = Sight(world, world.reader)
    assert_each_post_once(reading.pages(reading.explained, reader), sight, sight.home())
