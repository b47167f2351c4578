"""The whole page builder against the reference, on small random worlds."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.v1 import feed_pb2
from fanfold_hotpath.home import NewPostsRead
from fanfold_hotpath.named import PostRead
from fanfold_hotpath.need import Unreadable
from fanfold_server.infra.cluster.late_posts import REACH
from fanfold_server.posts.messages import post_message
from tests.hotpath.reading import Reading, reply_of
from tests.hotpath.reference_feeds import Sight, subject_of
from tests.hotpath.world import USERS, examples, name_of, worlds

max_outboxes = st.sampled_from([1, 2, 30])
orders = st.sampled_from(["home", "ranked", "explained"])


def items_of(pages):
    return [item for page in pages for item in page.items]


def message_of(post, reaction=""):
    """An absent field reads as an empty Post. A reader's own reaction counts at least once."""
    if reaction and not post.counts.get(counter := f"reaction:{reaction}"):
        post = replace(post, counts={**post.counts, counter: 1})
    return post_message(post) if post else feed_pb2.Post()


def assert_presented(item, post, sight, mutes, degraded=()):
    assert item.post == message_of(post, "" if post.is_repost else item.reaction)
    original = sight.original_of(post, mutes)
    assert item.original == message_of(original, item.reaction if post.is_repost else "")
    if item.HasField("quoted") or feed_pb2.DEGRADED_REASON_INCLUDES_UNAVAILABLE not in degraded:
        assert item.quoted == message_of(sight.quoted_by(post))
    knows_reactions = feed_pb2.DEGRADED_REASON_REACTIONS_UNKNOWN not in degraded
    assert item.reaction == (sight.reaction_to(post) if knows_reactions else "")


def posts_on(pages, sight, named=0):
    """It also checks all that each item says of its post. `named` is a profile's author."""
    by_id, posts = {post.post_id: post for post in sight.world.posts.values()}, []
    for page in pages:
        for item in page.items:
            posts.append(post := by_id[item.post.post_id])
            assert_presented(item, post, sight, sight.mutes - {named}, page.degraded)
            assert item.reposted_by[:1] == [post.author_id] * post.is_repost
    return posts


def assert_each_post_once(pages, sight, expected):
    """But for one that was given as itself, which can come again in a `catch_up` repost."""
    posts, allowed = posts_on(pages, sight), sight.home_with_copies()
    assert [post for post in posts if post not in allowed] == []
    assert set(map(subject_of, posts)) == set(map(subject_of, expected))
    if not any(page.may_repeat for page in pages):
        given = {}
        for post, item in zip(posts, items_of(pages), strict=True):
            if earlier := given.get(subject_of(post)):
                assert item.catch_up and post.is_repost and not earlier.is_repost
            given[subject_of(post)] = post


@examples(300)
@given(worlds)
def test_a_home_feed_is_the_references_in_full_pages(world):
    reading, sight = Reading(world), Sight(world, world.reader)

    pages = reading.pages(reading.home, name_of(world.reader))

    assert posts_on(pages, sight) == sight.home()
    assert [item.feed_id for item in items_of(pages)] == list(map(sight.brought_by, sight.home()))
    assert all(len(page.items) <= reading.size and not page.degraded for page in pages)
    # With a small cap, a page may reach its limit on rounds first.
    assert reading.values.cap < 800 or all(len(it.items) == reading.size for it in pages[:-1])


@examples(100)
@given(worlds)
def test_a_repost_names_everyone_who_reposted_it_on_that_page(world):
    reading, sight = Reading(world), Sight(world, world.reader)
    reading.size = 100

    (page,) = reading.pages(reading.home, name_of(world.reader))

    reposts = [post for post in sight.home_with_copies() if post.is_repost]
    assert [item.reposted_by for item in page.items] == [
        [it.author_id for it in reposts if subject_of(it) == subject_of(post)]
        for post in sight.home()
    ]


@examples(150)
@given(worlds, st.sampled_from([1, 2]))
def test_late_celebrities_catch_up_and_the_rest_stays_in_order(world, max_outboxes):
    reading, sight = Reading(world, max_outboxes), Sight(world, world.reader)

    pages = reading.pages(reading.home, name_of(world.reader))

    assert_each_post_once(pages, sight, sight.home())
    posts = zip(posts_on(pages, sight), items_of(pages), strict=True)
    in_order = [post.position for post, item in posts if not item.catch_up]
    assert in_order == sorted(in_order, reverse=True)


@examples(300)
@given(worlds, max_outboxes, st.sampled_from(["ranked", "explained"]))
def test_a_ranked_feed_has_the_same_posts_once_each(world, max_outboxes, order):
    reading, sight = Reading(world, max_outboxes), Sight(world, world.reader)

    pages = reading.pages(getattr(reading, order), name_of(world.reader))

    assert_each_post_once(pages, sight, sight.home())
    assert not any(page.degraded or page.may_repeat for page in pages)
    is_explained = order == "explained"
    assert all(item.HasField("explanation") == is_explained for item in items_of(pages))


@examples(60)
@given(worlds)
def test_a_ranked_feed_is_in_the_order_of_its_scores_with_each_posts_engagement(world):
    reading, sight = Reading(world), Sight(world, world.reader)
    reading.size, reading.values.cap = 100, 800
    reading.settings = reading.settings.model_copy(
        update={"rank_author_share": 1, "rank_shortlist": 1}
    )

    (page,) = reading.pages(reading.explained, name_of(world.reader))

    scores = [item.explanation.score for item in page.items]
    assert scores == sorted(scores, reverse=True)
    for item, post in zip(page.items, posts_on([page], sight), strict=True):
        likes = world.posts[subject_of(post)].counts["early:reaction"]
        assert item.explanation.engagement == pytest.approx(0.5 * math.log2(1 + likes))


@examples(150)
@given(worlds, st.integers(0, 15), st.integers(0, 10))
def test_a_refresh_gives_what_is_new_and_the_count_says_how_much(world, new_posts, lag):
    reading, sight, reader = Reading(world), Sight(world, world.reader), name_of(world.reader)
    since = world.next_position
    reading.cluster.watermark = [since, *reversed(world.posts)][min(lag, len(world.posts))]
    earlier = reading.pages(reading.home, reader)
    reposted = [subject_of(post) for post in posts_on(earlier, sight) if post.is_repost]
    token = earlier[-1].refresh_token
    world.publish(new_posts)
    reading.cluster.watermark = world.next_position

    count, is_all, *_ = reading.reply(NewPostsRead(reader, 100, "", token))
    pages = reading.pages(reading.home, reader, refresh_token=token)
    ranked = reading.pages(reading.ranked, reader, refresh_token=token)

    expected = sight.home(since, reposted)
    assert posts_on(pages, sight) == expected
    assert_each_post_once(ranked, sight, expected)
    assert (count, is_all) == (len(expected), True)
    again = reading.reply(reading.home(reader, refresh_token=pages[-1].refresh_token))
    assert again.not_modified and not again.items


@examples(150)
@given(worlds, max_outboxes, orders, st.booleans())
def test_back_dated_posts_come_in_one_refresh_and_no_more(world, max_outboxes, order, lags):
    reading, sight = Reading(world, max_outboxes), Sight(world, world.reader)
    reader, kind = name_of(world.reader), getattr(reading, order)
    earlier = reading.pages(reading.home, reader)
    reposted = [subject_of(post) for post in posts_on(earlier, sight) if post.is_repost]
    since = world.next_position
    for _ in range(6):
        late = world.publish_late()
        reading.cluster.late_posts.note(late.arrival, late.position)
    reading.cluster.watermark = since if lags else world.next_position

    pages = reading.pages(kind, reader, refresh_token=earlier[-1].refresh_token)

    given = {subject_of(post) for post in posts_on(pages, sight)}
    news = sight.home(since, reposted)
    owed = {subject_of(post) for post in news if post.position >= since - REACH}
    assert owed <= given <= set(map(subject_of, news))
    # A post that was given as itself may come once more, as a repost.
    itself = {post.position for post in posts_on(pages, sight) if not post.is_repost}
    again = posts_on(reading.pages(kind, reader, refresh_token=pages[-1].refresh_token), sight)
    assert all(post.is_repost and subject_of(post) in itself for post in again)


@examples(60)
@given(worlds, st.sampled_from([False, False, False, True]))
def test_profiles_replies_and_single_posts_are_the_references(world, is_stranger):
    reader = 0 if is_stranger else world.reader
    reading, sight, user_id = Reading(world), Sight(world, reader), name_of(reader)

    for author in USERS:
        pages = reading.pages(reading.profile, user_id, name_of(author))
        assert posts_on(pages, sight, author) == sight.profile(author)
    for post in world.posts.values():
        pages = reading.pages(reading.replies, user_id, post.post_id)
        assert (pages and posts_on(pages, sight)) == sight.replies(post)
        reply = reading.reply(PostRead(user_id, post.post_id))
        assert (reply is not None) == sight.can_get(post)
        if reply:
            assert_presented(reply, post, sight, mutes=set())
    assert reading.reply(PostRead(user_id, "no-such-post")) is None


@examples(40)
@given(worlds, max_outboxes)
def test_a_batch_gives_the_same_replies_as_each_read_alone(world, max_outboxes):
    reading = Reading(world, max_outboxes)

    def reads():
        for reader in map(name_of, world.readers()):
            post_id = f"post-{world.seed % len(world.posts)}"
            yield from (reading.home(reader), reading.home(reader), reading.explained(reader))
            yield from (reading.replies(reader, post_id), PostRead(reader, post_id))
            yield reading.profile(reader, name_of(world.reader))

    def comparable(read):
        """A home feed's page token holds a random name."""
        reply = reply_of(read)
        if isinstance(reply, feed_pb2.GetHomeFeedResponse) and reply.next_page_token:
            reply.next_page_token = "more"
        return reply

    together = list(map(comparable, reading.finish(list(reads()))))

    assert together == [comparable(*reading.finish([read])) for read in reads()]


@examples(300)
@given(worlds, max_outboxes, orders, st.sampled_from([0.03, 0.15]))
def test_values_that_are_not_given_cause_no_leak_or_loss_at_home(
    world, max_outboxes, order, outages
):
    reading, sight = Reading(world, max_outboxes), Sight(world, world.reader)
    reading.values.outages = outages

    pages = reading.pages(getattr(reading, order), name_of(world.reader))

    assert_each_post_once(pages, sight, sight.home())


@examples(40)
@given(worlds)
def test_values_that_are_not_given_cause_no_leak_or_loss_elsewhere(world):
    reading, sight, reader = Reading(world), Sight(world, world.reader), name_of(world.reader)
    reading.values.outages = 0.15

    for author in USERS:
        pages = reading.pages(reading.profile, reader, name_of(author))
        assert posts_on(pages, sight, author) == sight.profile(author)
    for post in world.posts.values():
        pages = reading.pages(reading.replies, reader, post.post_id)
        assert (pages and posts_on(pages, sight)) == sight.replies(post)
        (read,) = reading.finish([PostRead(reader, post.post_id)])
        if not isinstance(read.error, Unreadable):
            assert (reply_of(read) is not None) == sight.can_get(post)
