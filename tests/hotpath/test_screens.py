"""Threads, includes and users against the reference, on small random worlds."""

from hypothesis import given
from hypothesis import strategies as st

from fanfold.v1 import feed_pb2
from fanfold_hotpath.users import UsersRead
from fanfold_server.accounts.profiles import user_message
from tests.hotpath.reading import EVERY_INCLUDE, Reading
from tests.hotpath.reference_feeds import Sight, subject_of
from tests.hotpath.test_builder import assert_presented, items_of, message_of, posts_on
from tests.hotpath.world import USERS, examples, name_of, number_of, worlds


def users_for(sight, users):
    world, reader, messages = sight.world, sight.reader, {}
    for user in filter(sight.finds, users):
        messages[name_of(user)] = message = user_message(world.profile_of(user))
        message.private = user in world.private
        if (reader, user) in world.follows:
            message.following = feed_pb2.FOLLOW_STATE_FOLLOWING
        elif (reader, user) in world.requests:
            message.following = feed_pb2.FOLLOW_STATE_REQUESTED
        elif reader not in (0, user):
            message.following = feed_pb2.FOLLOW_STATE_NONE
    return messages


def outline_of(items):
    return [(item.depth, None if item.placeholder else item.post.post_id) for item in items]


@examples(60)
@given(worlds, st.booleans(), st.sampled_from([0, 0, 0.1]))
def test_a_thread_is_the_references(world, asks_for_hidden, outages):
    reading, sight, reader = Reading(world), Sight(world, world.reader), name_of(world.reader)
    reading.values.outages, by_id = outages, {it.post_id: it for it in world.posts.values()}

    for named in world.posts.values():
        pages = reading.pages(
            reading.thread, reader, named.post_id, shows_hidden_replies=asks_for_hidden
        )

        assert (pages is not None) == sight.can_get(named)
        if pages is None:
            continue
        post, first = world.posts[subject_of(named)], pages[0]
        above = world.above(post)[::-1]
        began_it = [*above, post][0].author == world.reader
        with_hidden = asks_for_hidden and began_it
        assert_presented(first.focus, post, sight, set(), first.degraded)
        assert outline_of(first.ancestors) == [
            (0, it.post_id if sight.among_replies(it, with_hidden) else None) for it in above
        ]
        assert outline_of(items_of(pages)) == [
            (depth, it and it.post_id) for depth, it in sight.thread(post, with_hidden)
        ]
        for page in pages:
            assert len(page.items) <= reading.size
            for item in [*page.ancestors, *page.items]:
                if item.placeholder:
                    assert item == feed_pb2.FeedItem(placeholder=True, depth=item.depth)
                else:
                    shown = by_id[item.post.post_id]
                    assert_presented(item, shown, sight, sight.mutes, page.degraded)
                    assert item.hidden_reply == (shown.is_hidden_reply and began_it)


@examples(150)
@given(worlds, st.sampled_from(["home", "ranked"]), st.sampled_from([0, 0, 0.1]))
def test_includes_are_the_references_or_the_page_says_that_some_lack(world, order, outages):
    reading, sight = Reading(world), Sight(world, world.reader)
    reading.include, reading.values.outages = EVERY_INCLUDE, outages

    for page in reading.pages(getattr(reading, order), name_of(world.reader)):
        is_whole = feed_pb2.DEGRADED_REASON_INCLUDES_UNAVAILABLE not in page.degraded
        assert is_whole or outages
        named = set()
        for item, post in zip(page.items, posts_on([page], sight), strict=True):
            parent = [*world.above(world.posts[subject_of(post)]), None][0]
            if is_whole or item.HasField("parent"):
                assert item.parent == message_of(parent and sight.among_replies(parent) and parent)
            replies = list(map(message_of, sight.replies(post)))
            assert list(item.replies) == replies[: 3 if is_whole else len(item.replies)]
            shown = item.post, item.original, item.quoted, item.parent, *item.replies
            named |= {*(it.author_id for it in shown), *item.reposted_by} - {""}
        users = users_for(sight, map(number_of, named))
        assert dict(page.users) == {it: users[it] for it in (users if is_whole else page.users)}


@examples(100)
@given(worlds, st.booleans())
def test_users_are_the_references_from_redis_and_from_the_process(world, is_stranger):
    reader = 0 if is_stranger else world.reader
    reading, asked = Reading(world), ["no-such-user", *map(name_of, USERS)]

    for _ in range(2):
        assert reading.reply(UsersRead(name_of(reader), asked)) == users_for(
            Sight(world, reader), USERS
        )
