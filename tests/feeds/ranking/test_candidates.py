"""Which posts a ranked feed weighs, and what counts for them. All at the default settings."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.ranking import RANKED, first_page


@pytest.fixture
async def api(site):
    return await site.start()


async def load(api, posts, **records):
    """Each post is (author, ID) and perhaps what it reposts. They are 50 ms apart, oldest first."""
    start = datetime.now(UTC) - timedelta(milliseconds=50 * len(posts))
    rows = [
        {"author_id": author, "post_id": post_id, "create_time": start + at * timedelta(0, 0.05)}
        | ({"repost_of_post_id": original[0]} if original else {"text": "text"})
        for at, (author, post_id, *original) in enumerate(posts)
    ]
    for batch in ({"posts": rows}, *({kind: it} for kind, it in records.items())):
        await api.call("ImportRecords", records=batch)
    await api.call("WaitForFanout")


def likes(post_id, count):
    return [{"user_id": f"fan{n}", "post_id": post_id} for n in range(count)]


async def engagement(api, post_id):
    """Its worth, from the points that it gets."""
    await api.settle()
    page = await api.home("reader", explain=True, **RANKED)
    (item,) = [it for it in page.items if it.post.post_id == post_id]
    return round(2 ** (2 * item.explanation.engagement) - 1, 6)


@pytest.mark.parametrize("count", [81, 500])
async def test_the_most_liked_post_is_first_though_it_is_the_oldest_candidate(api, count):
    await api.import_follows(("reader", f"friend{n}") for n in range(30))

    await load(api, [(f"friend{n % 30}", str(n)) for n in range(count)], reactions=likes("0", 200))

    assert (await first_page(api))[0] == "0"


@pytest.mark.parametrize("reposts", [20, 520], ids=["among the candidates", "filling them"])
async def test_an_author_whom_many_repost_gets_no_more_of_a_page_than_any_other(api, reposts):
    friends, others = [f"friend{n}" for n in range(20)], [f"other{n}" for n in range(20)]
    await api.import_follows(("reader", user) for user in [*friends, *others, "star"])
    posts = [("star", f"hit{n}") for n in range(reposts)] + [(it, it) for it in others]

    await load(api, posts + [(friends[n % 20], f"repost{n}", f"hit{n}") for n in range(reposts)])

    page = await api.home("reader", **RANKED)
    shown = [item.original.author_id or item.post.author_id for item in page.items]
    assert (len(shown), shown.count("star")) == (20, 3)


async def test_one_friends_reposts_of_many_authors_do_not_flood_a_page_either(api):
    await api.import_follows(("reader", f"friend{n}") for n in range(20))
    posts = [(f"{who}{n}", f"by-{who}{n}") for who in ("friend", "stranger") for n in range(1, 20)]

    await load(api, posts + [("friend0", f"repost{n}", f"by-stranger{n}") for n in range(1, 20)])

    assert sum("repost" in post_id for post_id in await first_page(api)) == 3


async def test_an_authors_own_replies_count_for_nothing_beside_others_likes(api):
    await api.follow("reader", "ann", "bob")
    await load(api, [("ann", "liked"), ("bob", "thread")], reactions=likes("liked", 25))
    for _ in range(15):
        await api.reply("bob", "thread")
    await api.react("bob", "thread")
    await api.post("bob", repost_of_post_id="thread")

    assert (await first_page(api))[0] == "liked"
    assert [await engagement(api, it) for it in ("liked", "thread")] == [25, 0]
    assert (await api.counts("thread")).replies == 15


async def test_another_person_counts_once_for_the_most_that_they_have_done(api):
    await api.post("reader", "post")
    await api.react("fan", "post")
    assert await engagement(api, "post") == 1
    quotes = [await api.post("fan", repost_of_post_id="post") for _ in range(2)]
    assert await engagement(api, "post") == 2
    first, second = [await api.reply("fan", "post") for _ in range(2)]
    await api.reply("leaver", "post")
    assert await engagement(api, "post") == 6

    await api.call("DeleteUser", user_id="leaver")
    await api.delete("fan", first)
    await api.call("WaitForFanout")
    assert await engagement(api, "post") == 3
    await api.call("TakeDownPost", post_id=second)
    assert await engagement(api, "post") == 2
    for quote in quotes:
        await api.delete("fan", quote)
    assert await engagement(api, "post") == 1
    await api.call("Unreact", user_id="fan", post_id="post")
    assert await engagement(api, "post") == 0


@pytest.mark.parametrize(
    ("total", "threshold"),
    [(600, 100), (950, 100), (600, 1)],
    ids=["in the timeline", "past its cap", "in an outbox"],
)
async def test_deleted_posts_use_up_no_candidates(site, total, threshold):
    api = await site.start(celebrity_threshold=threshold, post_lru_seconds=0)
    await api.follow("reader", "ann")
    await load(api, [("ann", str(n)) for n in range(total)], reactions=likes("0", 5))
    await api.home("reader")
    # What that many calls of DeletePost would leave: the entries, and no posts behind them.
    await site.sql.execute("UPDATE fanfold.posts SET deleted = true WHERE post_id::integer >= 50")
    await site.redis.delete(*await site.redis.keys("*:post4:*"))

    assert await first_page(api) == ["0", *map(str, range(49, 30, -1))]


async def test_hidden_posts_use_up_no_candidates(site):
    api = await site.start(rank_candidates=4)
    await api.follow("reader", "ann")
    posts = [(who, f"{who}{n}") for who in ("ann", "owl") for n in range(4)]
    reposts = [("ann", f"repost{n}", f"owl{n}") for n in range(3)]
    await load(api, posts + reposts, reactions=likes("ann0", 5))

    await api.set_private("owl")

    assert await first_page(api, page_size=1) == ["ann0"]
