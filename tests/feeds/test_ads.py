import asyncio

import pytest
from grpc import StatusCode

from fanfold import AsyncClient
from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.ads_pb2 import Ad, SelectAdsRequest, SelectAdsResponse
from fanfold_loadtest.check import check_feeds
from tests.api.auth.credentials import AUTH, KEYS, bearer, token_for
from tests.feeds.scripted import PATIENT, numbered_ads, scripted_ads
from tests.support.site import ids, refusal
from tests.support.waiting import eventually

UNAVAILABLE = [pb.DEGRADED_REASON_ADS_UNAVAILABLE]


@pytest.fixture
async def ads():
    async with scripted_ads() as service:
        yield service


@pytest.fixture
def start(site, ads):
    return lambda **changes: site.start(**PATIENT | {"ads_address": ads.address} | changes)


def slots(page):
    return {slot: item.ad.ad_id for slot, item in enumerate(page.items, 1) if item.HasField("ad")}


def organic(page):
    return [item for item in page.items if not item.HasField("ad")]


async def test_ads_take_slots_3_and_11_and_are_asked_for_with_the_targeting(start, ads):
    api = await start()
    await api.post_many("reader", 12)

    page = await api.home("reader", page_size=12, ad_targeting={"country": "NZ"})

    assert slots(page) == {3: "ad-0", 11: "ad-1"}
    assert page.items[2] == pb.FeedItem(ad=Ad(ad_id="ad-0", text="Buy."))
    assert len(organic(page)) == 12 and not page.degraded
    assert ads.requests == [
        SelectAdsRequest(user_id="reader", targeting={"country": "NZ"}, count=2)
    ]


@pytest.mark.parametrize("order", [pb.FEED_ORDER_CHRONOLOGICAL, pb.FEED_ORDER_RANKED])
async def test_the_organic_items_are_the_same_with_ads_on_and_off(site, start, order):
    # Lengths whose frames take one, two and three bytes to say.
    on, off = await start(), await site.start()
    await off.follow("reader", "bakery")
    for number in range(23):
        await off.post("bakery", text="x" * (1, 200, 16_384)[number % 3])
    await off.settle()
    request = {"page_size": 10, "order": order}

    with_ads, without = await on.pages("reader", **request), await off.pages("reader", **request)

    assert [len(slots(page)) for page in with_ads] == [2, 2, 1]
    assert list(map(organic, with_ads)) == [list(page.items) for page in without]
    # Either server's tokens mean the same on the other.
    assert ids(*(await off.pages("reader", first=with_ads[0], **request))[1:]) == ids(*without[1:])
    await on.settle()
    await off.post("reader", "news")
    await off.settle()
    assert await off.scroll("reader", refresh_token=with_ads[-1].refresh_token) == ["news"]


async def test_a_slot_is_filled_only_if_the_page_has_the_items_before_it(start, ads):
    api = await start()
    filled = {}
    for posts in range(1, 10):
        await api.post("reader")
        filled[posts] = list(slots(await api.home("reader")))
    assert filled == {1: []} | {posts: [3] for posts in range(2, 9)} | {9: [3, 11]}

    for page_size in (1, 2, 8, 9):
        assert list(slots(await api.home("reader", page_size=page_size))) == filled[page_size]
    assert [request.count for request in ads.requests[-3:]] == [1, 1, 2]


async def test_the_slots_are_a_setting(start):
    api = await start(ad_slots="4,1,2,4")
    assert not (await api.home("reader")).items
    await api.post_many("reader", 2)
    assert slots(await api.home("reader")) == {1: "ad-0", 2: "ad-1", 4: "ad-2"}


async def test_ads_are_asked_for_while_the_feed_is_read(site, start, ads):
    api = await start()
    await api.post_many("reader", 2)
    await api.settle()
    await site.redis.flushall()

    async with site.tables_locked():
        reading = asyncio.create_task(api.home("reader"))
        await eventually(lambda: ads.requests)
        assert not reading.done()

    assert slots(await reading) == {3: "ad-0"}


async def test_a_page_with_no_room_for_an_ad_does_not_wait_for_one(start, ads):
    api = await start(ads_deadline_ms=60_000)
    ads.freeze()

    empty = await api.home("reader")
    await api.post("reader")
    await api.settle()
    short = await api.home("reader")
    unchanged = await api.home("reader", refresh_token=short.refresh_token)

    assert [len(page.items) for page in (empty, short, unchanged)] == [0, 1, 0]
    assert unchanged.not_modified and not (empty.degraded or short.degraded or unchanged.degraded)


@pytest.mark.parametrize("fault", ["frozen", "dead"])
async def test_a_frozen_or_dead_service_costs_only_the_ads(start, ads, fault):
    api = await start(ads_deadline_ms=40, breaker_failures=2)
    posts = await api.post_many("reader", 12)
    ads.freeze() if fault == "frozen" else await ads.stop()

    pages = await api.pages("reader", page_size=3)

    assert ids(*pages) == posts
    assert [list(page.degraded) for page in pages if page.items] == [UNAVAILABLE] * 4


async def test_ads_come_back_by_themselves(start, ads):
    api = await start(breaker_failures=1, breaker_seconds=0.01)
    await api.post_many("reader", 2)
    ads.answer = lambda _: StatusCode.INTERNAL
    assert list((await api.home("reader")).degraded) == UNAVAILABLE
    ads.answer = numbered_ads

    async def has_an_ad():
        return slots(await api.home("reader"))

    await eventually(has_an_ad)


async def test_ads_that_are_too_big_nameless_or_too_many_are_left_out(start, ads):
    api = await start()
    await api.post_many("reader", 12)
    good, big = Ad(ad_id="good"), Ad(ad_id="big", payload=bytes(18_000))

    for offered, shown in [
        ([big, good], {3: "good"}),
        ([good, Ad(text="No ID.")], {3: "good"}),
        ([good, good, Ad(ad_id="third")], {3: "good", 11: "good"}),
        ([], {}),
    ]:
        ads.answer = lambda _, offered=offered: SelectAdsResponse(ads=offered)
        page = await api.home("reader")
        assert slots(page) == shown and not page.degraded


async def test_each_read_of_a_batch_has_its_own_ads_and_errors(start, ads):
    api = await start()
    await api.post_many("reader", 2)
    many, long = {str(key): "" for key in range(65)}, {"interest": "é" * 2_045}
    requests = [{}, {"skip_ads": True}, {"ad_targeting": many}, {"ad_targeting": long}]

    reply = await api.call(
        "BatchGetHomeFeeds", requests=[{"user_id": "reader"} | each for each in requests]
    )

    plain, skipped, *refused = reply.results
    assert (slots(plain.feed), slots(skipped.feed)) == ({3: "ad-0"}, {})
    assert all(result.error.message.startswith("ad_targeting must") for result in refused)
    assert len(ads.requests) == 1


async def test_only_the_app_can_skip_ads(start):
    api = await start(**AUTH)
    plain = pb.GetHomeFeedRequest(user_id="reader")
    skipping = pb.GetHomeFeedRequest(user_id="reader", skip_ads=True)
    batch = pb.BatchGetHomeFeedsRequest(requests=[plain, skipping])

    for call, request in [(api.feeds.GetHomeFeed, skipping), (api.feeds.BatchGetHomeFeeds, batch)]:
        await call(request, metadata=bearer(KEYS["read"]))
        error = await refusal(call(request, metadata=bearer(token_for("reader"))))
        assert error.code() is StatusCode.PERMISSION_DENIED and "skip_ads" in error.details()


async def test_the_client_and_the_checkers_take_ads_in_their_stride(site, start):
    api = await start()
    posts = await api.post_many("reader", 3)
    await api.settle()

    async with AsyncClient(api.parts.address) as client:
        items = [item async for item in client.iter_home_feed("reader")]
        check = await check_feeds(client, site.urls["postgres_url"], ["reader"])
        verified = await client.verify_feeds(["reader"])

    assert [item.post.post_id or item.ad.ad_id for item in items] == [*posts[:2], "ad-0", posts[2]]
    assert not check.problems and not verified.differences
