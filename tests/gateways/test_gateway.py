"""The example gateway, built with the race detector, before a real server."""

from contextlib import AsyncExitStack

import pytest
from yarl import URL

from tests.api.auth.credentials import AUTH, KEYS, token_for

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]

NO_TIMELINE = ["DEGRADED_REASON_TIMELINE_UNAVAILABLE"]


@pytest.fixture
async def api(site):
    """A reader who follows a friend and a star."""
    api = await site.start(celebrity_threshold=3)
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.call("UpdateUser", user_id="friend", payload=b"Ann")
    for post_id in ["star-1", "friend-1", "friend-2"]:
        await api.post(post_id[:-2], post_id)
    await api.settle()
    await api.home("reader")
    return api


@pytest.fixture
async def gateway(api, start_gateway):
    return await start_gateway(api.parts.address)


def shown(reply):
    assert reply.status == 200, reply.body
    return [item["post"]["post_id"] for item in reply.body["items"]]


def since(reply):
    return {"If-None-Match": reply.headers["ETag"]}


async def test_a_reader_pages_through_their_own_feed(gateway):
    first = await gateway.get("/home", "reader", page_size=2)
    second = await gateway.get("/home", "reader", page_token=first.body["next_page_token"])
    ranked = await gateway.get("/home", "reader", order="ranked")

    assert (shown(first), shown(second)) == (["friend-2", "friend-1"], ["star-1"])
    assert (first.content_type, second.body["next_page_token"]) == ("application/json", "")
    assert [list(page.body["users"]) for page in (first, second)] == [["friend"], ["star"]]
    assert first.body["users"]["friend"]["payload"] == "QW5u"
    assert sorted(shown(ranked)) == ["friend-1", "friend-2", "star-1"]
    assert shown(await gateway.get("/home", "stranger", user_id="reader")) == []


async def test_only_a_valid_jwt_names_a_reader(gateway):
    tokens = [
        "",
        token_for("reader", key="another secret" * 3),
        token_for("reader", key=None, algorithm="none"),
        token_for("reader", exp=1),
        token_for("reader", exp=None),
        token_for(None),
    ]
    for path in ["/home", "/home/news"]:
        for token in tokens:
            reply = await gateway.get(path, headers={"Authorization": f"Bearer {token}"})
            assert (reply.status, reply.body["reason"]) == (401, "NOT_SIGNED_IN")

    assert shown(await gateway.get("/home", headers={"Cookie": f"session={token_for('reader')}"}))


async def test_bad_input_is_a_400_that_names_its_field(gateway):
    bad = [("page_size", "many"), ("page_size", "-1"), ("order", "best"), ("page_token", "x")]
    for field, value in bad:
        reply = await gateway.get("/home", "reader", **{field: value})
        assert (reply.status, reply.body["field"]) == (400, field)
    foreign = await gateway.get("/home/news", "friend", since(await gateway.get("/home", "reader")))
    assert (foreign.status, foreign.body["field"]) == (400, "refresh_token")
    for path in ["/public/users/%ff/posts", "/public/users/friend/posts?page_token=%ff"]:
        assert (await gateway.get(URL(path, encoded=True))).status == 400
    assert (await gateway.get("/home/news", "reader")).status == 428


async def test_an_unchanged_feed_is_a_304_and_a_changed_one_gives_the_news(api, gateway):
    home = await gateway.get("/home", "reader")
    weak = {"If-None-Match": f"W/{home.headers['ETag']}"}
    for headers in [since(home), weak]:
        unchanged = await gateway.get("/home/news", "reader", headers)
        assert (unchanged.status, since(unchanged)) == (304, since(home))

    newest, older = await api.post_many("friend", 2, "news")
    await api.settle()

    first = await gateway.get("/home/news", "reader", since(home), page_size=1)
    token = first.body["next_page_token"]
    last = await gateway.get("/home/news", "reader", since(home), page_token=token)
    assert (shown(first), shown(last)) == ([newest], [older])
    assert (await gateway.get("/home/news", "reader", since(last))).status == 304


async def test_a_feed_with_unread_celebrities_is_never_a_304(site, api, start_gateway):
    narrow = await site.start(celebrity_threshold=3, max_outboxes=1)
    await api.make_famous("comet")
    await api.post("comet")
    await api.follow("reader", "comet")
    await api.settle()
    await narrow.settle()
    gateway = await start_gateway(narrow.parts.address)
    home = await gateway.get("/home", "reader")

    news = await gateway.get("/home/news", "reader", since(home))

    assert news.status == 200 and news.body["not_modified"] and news.body["next_page_token"]


async def test_refreshing_too_often_is_a_429(site, start_gateway):
    strict = await site.start(refresh_rate=0.001, refresh_burst=1)
    await strict.post("reader")
    gateway = await start_gateway(strict.parts.address)
    home = await gateway.get("/home", "reader")

    first, second = [await gateway.get("/home/news", "reader", since(home)) for _ in range(2)]

    assert (first.status, second.status) == (304, 429)
    assert int(second.headers["Retry-After"]) > 60


async def test_the_gateway_sends_its_key_and_does_not_blame_the_app_for_it(site, start_gateway):
    address = (await site.start(**AUTH)).parts.address
    keyed, keyless = await start_gateway(address, token=KEYS["read"]), await start_gateway(address)

    assert (await keyed.get("/home", "reader")).status == 200
    assert (await keyless.get("/home", "reader")).status == 502


async def test_only_the_public_view_of_a_public_account_may_be_cached(api, gateway):
    await api.relate("Block", "friend", "blocked")
    await api.set_private("star")
    await api.post("gone")
    await api.call("DeleteUser", user_id="gone")
    home = await gateway.get("/home", "reader")

    for viewer in [None, "blocked"]:
        public = await gateway.get("/public/users/friend/posts", viewer)
        assert shown(public) == ["friend-2", "friend-1"]
        assert public.headers["Cache-Control"] == "public, max-age=5"
    others = [
        private := await gateway.get("/public/users/star/posts", "reader"),
        await gateway.get("/public/users/gone/posts"),
        await gateway.get("/public/users/unknown/posts"),
        await gateway.get("/public/users/friend/posts", page_token="x"),
        await gateway.get("/home/news", "reader", since(home)),
        await gateway.get("/home"),
        home,
    ]
    assert shown(private) == []
    assert {reply.headers["Cache-Control"] for reply in others} == {"no-store"}


async def test_the_public_view_has_no_post_for_followers_or_for_a_private_group(api, gateway):
    await api.create_feed("friend", "club", visibility="PRIVATE")
    await api.join("club", "reader")
    await api.post("friend", "for-followers", audience="AUDIENCE_FOLLOWERS")
    await api.post("friend", "for-club", feed_ids=["club"])
    await api.settle()

    own = await api.profile("friend", viewer_id="reader")
    public = await gateway.get("/public/users/friend/posts", "reader", viewer_id="reader")

    assert own == ["for-club", "for-followers", "friend-2", "friend-1"]
    assert shown(public) == ["friend-2", "friend-1"]


async def test_a_kept_page_stands_in_for_a_first_page_that_lacks_posts(site, api, start_gateway):
    address = (await site.start(rebuild_wait_seconds=0.05)).parts.address
    gateway, forgetful = await start_gateway(address, "-keep=30s"), await start_gateway(address)
    whole = await gateway.get("/home", "reader")
    await forgetful.get("/home", "reader")
    await api.delete("friend", "friend-1")
    await api.post("friend", "news")
    await api.settle()

    async with site.query_slots_taken():
        await site.redis.delete(api.keys.timeline("reader"))
        kept = await gateway.get("/home", "reader")
        others = [
            await forgetful.get("/home", "reader"),
            await gateway.get("/home", "reader", page_size=5),
        ]
        refresh = await gateway.get("/home/news", "reader", since(whole))
    await api.settle()
    await api.home("reader")

    # The price of a kept page: it has the deleted post still.
    assert shown(kept) == shown(whole) == ["friend-2", "friend-1", "star-1"]
    assert kept.body["degraded"] == NO_TIMELINE and "Kept-Seconds" in kept.headers
    for reply in others:
        assert (shown(reply), reply.body["degraded"]) == (["star-1"], NO_TIMELINE)
    assert (shown(refresh), refresh.body["degraded"]) == ([], NO_TIMELINE)
    assert not any("Kept-Seconds" in reply.headers for reply in [whole, refresh, *others])
    assert shown(await gateway.get("/home/news", "reader", since(kept))) == ["news"]


async def test_in_an_outage_a_kept_page_is_shown_only_to_its_reader(site, api, start_gateway):
    async with AsyncExitStack() as stack:
        address = (await stack.enter_async_context(site.serving())).parts.address
        gateway, brief = [await start_gateway(address, f"-keep={it}") for it in ("30s", "1ms")]
        await gateway.get("/home", "reader", page_size=2)
        await api.relate("Mute", "reader", "friend")
        await api.post_many("star", 2, "late")
        await api.settle()
        latest = await gateway.get("/home", "reader", page_size=2)
        await brief.get("/home", "reader")

    kept = await gateway.get("/home", "reader", page_size=2)
    refused = [
        await gateway.get("/home", "friend", page_size=2),
        await gateway.get("/home", "reader", page_size=2, page_token=kept.body["next_page_token"]),
        await gateway.get("/home/news", "reader", since(kept), page_size=2),
        await brief.get("/home", "reader"),
    ]

    assert shown(kept) == shown(latest) == ["late-1", "late-0"]
    assert list(kept.body["users"]) == ["star"]
    assert kept.body["degraded"] == NO_TIMELINE
    for reply in refused:
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert address not in reply.body["message"]
