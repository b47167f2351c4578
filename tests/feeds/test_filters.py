"""A request's filter, hidden reposts, and opening the home feed at a saved position."""

import time

from tests.support.site import code_of, ids

PHOTO = [{"url": "https://cdn.example/a.jpg", "content_type": "image/jpeg"}]


async def test_each_field_of_a_filter_works_on_every_kind_of_feed(api):
    await api.follow("reader", "friend")
    await api.post("stranger", "theirs", labels=["nsfw", "art"], attachments=PHOTO)
    for post_id, fields in {
        "plain": {},
        "photo": {"attachments": PHOTO, "labels": ["art"]},
        "reply": {"reply_to_post_id": "plain", "labels": ["Art"]},
        "quote": {"repost_of_post_id": "theirs"},
        "repost": {"repost_of_post_id": "theirs", "text": ""},
    }.items():
        await api.post("friend", post_id, feed_ids=["#topic"], **fields)
    await api.settle()

    for only, expected in [
        ({}, ["repost", "quote", "reply", "photo", "plain"]),
        ({"labels": ["art", "other"]}, ["repost", "photo"]),
        ({"excluded_labels": ["nsfw"]}, ["reply", "photo", "plain"]),
        ({"exclude_replies": True}, ["repost", "quote", "photo", "plain"]),
        ({"exclude_reposts": True}, ["quote", "reply", "photo", "plain"]),
        ({"only_media": True}, ["repost", "photo"]),
        ({"only_media": True, "excluded_labels": ["nsfw"]}, ["photo"]),
    ]:
        assert await api.scroll("reader", filter=only, page_size=2) == expected
        assert await api.profile("friend", filter=only, page_size=2) == expected
        assert await api.feed("#topic", filter=only, page_size=2) == expected
        for order in "FEED_ORDER_RANKED", "FEED_ORDER_POPULAR":
            assert sorted(await api.scroll("reader", filter=only, order=order)) == sorted(expected)


async def test_pages_are_full_when_one_post_in_a_hundred_passes(api):
    start = int(time.time()) - 20_000
    posts = [
        {
            "post_id": f"post-{n}",
            "author_id": "friend",
            "text": "x",
            "create_time": {"seconds": start + n},
            "labels": [] if n % 100 else ["rare"],
        }
        for n in range(10_100)
    ]
    await api.call("ImportRecords", records={"posts": posts})
    await api.follow("reader", "friend")
    await api.settle()
    asked = {"filter": {"labels": ["rare"]}, "page_size": 100}

    expected = [f"post-{n}" for n in range(10_000, 0, -100)]
    assert ids(await api.home("reader", **asked)) == expected
    assert ids(await api.call("GetProfileFeed", author_id="friend", **asked)) == expected
    assert ids(await api.call("GetFeed", **asked)) == expected
    assert len(ids(await api.home("reader", order="FEED_ORDER_RANKED", **asked))) == 100


async def test_a_token_cannot_skip_what_another_filter_left_out(api):
    await api.post_many("reader", 2)
    photos, texts = {"only_media": True}, {"exclude_reposts": True}
    plain = await api.home("reader", filter={})
    filtered = await api.home("reader", filter=texts, page_size=1)
    await api.post("reader", "photo", attachments=PHOTO)
    await api.post("reader", "text")

    assert await api.scroll("reader", filter=photos, refresh_token=plain.refresh_token) == ["photo"]
    for other in {}, photos:
        refresh = api.home("reader", filter=other, refresh_token=filtered.refresh_token)
        assert await code_of(refresh) == "INVALID_ARGUMENT"
        paging = api.home("reader", filter=other, page_token=filtered.next_page_token)
        assert await code_of(paging) == "INVALID_ARGUMENT"


async def test_hiding_an_accounts_reposts_keeps_its_quotes_and_others_reposts(api):
    await api.follow("reader", "noisy", "quiet")
    for original in "one", "two":
        await api.post("stranger", original)
    await api.repost("quiet", "one", "quiet-one")
    await api.repost("noisy", "one", "noisy-one")
    await api.repost("noisy", "two", "noisy-two")
    await api.post("noisy", "quote", repost_of_post_id="two")
    await api.settle()
    assert await api.scroll("reader") == ["quote", "noisy-two", "noisy-one"]

    await api.relate("UpdateFollow", "reader", "noisy", hide_reposts=True)
    await api.relate("UpdateFollow", "reader", "noisy", close_friend=True)

    assert await api.scroll("reader") == ["quote", "quiet-one"]
    assert (await api.relate("GetRelationship", "reader", "noisy")).hide_reposts
    assert len(await api.profile("noisy", viewer_id="reader")) == 3
    await api.relate("UpdateFollow", "reader", "noisy", hide_reposts=False)
    assert await api.scroll("reader") == ["quote", "noisy-two", "noisy-one"]


async def test_a_feed_opens_at_a_saved_post_and_a_refresh_gives_what_is_newer(site):
    api = await site.start(celebrity_threshold=2, timeline_cap=3, max_outboxes=1)
    await api.make_famous("star", "other-star")
    await api.follow("reader", "friend", "star", "other-star")
    authors = ["friend", "star", "other-star"] * 4
    made = [await api.post(author, f"post-{n}") for n, author in enumerate(authors)][::-1]
    await api.settle()

    pages = await api.pages("reader", start_post_id=made[5], page_size=2)

    assert sorted(ids(*pages)) == sorted(made[5:])

    assert sorted(await api.scroll("reader", refresh_token=pages[-1].refresh_token)) == sorted(
        made[:5]
    )
    await api.delete("friend", made[5])
    assert sorted(await api.scroll("reader", start_post_id=made[5])) == sorted(made[6:])
    assert await code_of(api.home("reader", start_post_id="unknown")) == "NOT_FOUND"
    ranked = api.home("reader", start_post_id=made[0], order="FEED_ORDER_RANKED")
    assert await code_of(ranked) == "INVALID_ARGUMENT"
