"""Ranked feeds with a ranker, from the caller's side."""

import pytest
from grpc import StatusCode

from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.ranker_pb2 import RankResponse
from tests.feeds.scripted import PATIENT, scripted_ranker
from tests.support.ranking import RANKED, first_page, see
from tests.support.site import ids
from tests.support.waiting import eventually

NEWEST_FIRST = list("fedcba")
# Only "c" has engagement, and the ranker likes what is early in the alphabet.
BY_STAGE_ONE = list("cfedba")
BY_THE_RANKER = list("abcdef")
UNAVAILABLE = (pb.DEGRADED_REASON_RANKER_UNAVAILABLE,)


def likes_the_alphabet(request):
    likes = [0.5 - 0.01 * BY_THE_RANKER.index(it.post_id) for it in request.candidates]
    return RankResponse(predictions=[{"like": like} for like in likes])


def fails(_):
    return StatusCode.INTERNAL


def reasons(*pages):
    return {tuple(page.degraded) for page in pages}


@pytest.fixture
async def ranker():
    async with scripted_ranker() as service:
        service.answer = likes_the_alphabet
        yield service


@pytest.fixture
def start(site, ranker):
    """Starts a server whose reader has the six posts, each by an author of its own."""

    async def with_posts(**changes):
        api = await site.start(**PATIENT | {"ranker_address": ranker.address} | changes)
        for post_id in BY_THE_RANKER:
            await api.follow("reader", f"author-{post_id}")
            await api.post(f"author-{post_id}", post_id)
        await api.react("stranger", "c")
        await api.settle()
        return api

    return with_posts


async def test_the_ranker_alone_changes_the_order_and_is_called_once_a_scroll(site, start, ranker):
    api, without = await start(), await site.start()

    pages = await api.pages("reader", page_size=2, explain=True, **RANKED)

    assert await first_page(without) == BY_STAGE_ONE
    assert ids(*pages) == BY_THE_RANKER and reasons(*pages) == {()}
    last = pages[-1].items[-1].explanation
    assert (last.stage, last.prediction.like) == (pb.RANKING_STAGE_RANKER, pytest.approx(0.45))
    assert await api.scroll("reader") == NEWEST_FIRST
    (request,) = ranker.requests
    assert [it.post_id for it in request.candidates] == BY_STAGE_ONE


async def test_each_chance_counts_by_its_weight_and_a_seen_post_still_sinks(start, ranker):
    api = await start()
    chances = {"a": {"dwell": 0.5}, "b": {"like": 0.5}, "d": {"reply": 0.5}}
    ranker.answer = lambda request: RankResponse(
        predictions=[chances.get(it.post_id, {}) for it in request.candidates]
    )
    assert await first_page(api) == list("dbacfe")

    await see(api, "reader", "d")

    assert await first_page(api) == list("badcfe")


async def test_it_is_given_only_the_best_of_what_the_reader_may_see(start, ranker):
    api = await start(ranker_candidates=3)
    await api.delete("author-f", "f")
    await api.relate("Mute", "reader", "author-e")

    assert await first_page(api) == list("bcda")
    assert [it.post_id for it in ranker.requests[0].candidates] == list("cdb")


@pytest.mark.parametrize("fault", ["failing", "frozen", "dead"])
@pytest.mark.parametrize(
    ("setting", "expected"),
    [({}, NEWEST_FIRST), ({"ranker_fallback": "stage1"}, BY_STAGE_ONE)],
    ids=["by default", "stage1"],
)
async def test_without_it_every_page_is_in_the_fallback_order_and_says_so(
    start, ranker, fault, setting, expected
):
    deadline = {"ranker_deadline_ms": 40} if fault == "frozen" else {}
    api = await start(breaker_failures=1, breaker_seconds=3_600, **setting, **deadline)
    if fault == "failing":
        ranker.answer = fails
    elif fault == "frozen":
        ranker.freeze()
    else:
        await ranker.stop()

    # The first scroll's call fails, and the second finds the breaker open.
    for _ in range(2):
        pages = await api.pages("reader", page_size=2, **RANKED)
        assert ids(*pages) == expected and reasons(*pages) == {UNAVAILABLE}
    assert len(ranker.requests) <= 1


@pytest.mark.parametrize(
    ("fallback", "degraded_order"), [("chronological", NEWEST_FIRST), ("stage1", BY_STAGE_ONE)]
)
async def test_the_breaker_recovers_by_itself_and_a_scroll_keeps_its_order_through_that(
    start, ranker, fallback, degraded_order
):
    api = await start(ranker_fallback=fallback, breaker_failures=1, breaker_seconds=0.01)
    await ranker.stop()
    first = await api.home("reader", page_size=2, **RANKED)
    await ranker.start()

    async def is_ranked_again():
        # A scroll of one page keeps no order, and so cannot push out the first's.
        return not (await api.home("reader", **RANKED)).degraded

    await eventually(is_ranked_again)

    assert await first_page(api) == BY_THE_RANKER
    pages = await api.pages("reader", first, page_size=2, **RANKED)
    assert ids(*pages) == degraded_order and reasons(*pages) == {UNAVAILABLE}


async def test_a_scroll_repeats_and_skips_nothing_when_the_breaker_trips_in_it(start, ranker):
    api = await start(rank_candidates=4, breaker_failures=2, breaker_seconds=3_600)
    first = await api.home("reader", page_size=2, **RANKED)

    ranker.answer = fails
    others = [await api.home("reader", page_size=2, **RANKED) for _ in range(3)]
    assert reasons(*others) == {UNAVAILABLE} and len(ranker.requests) == 3
    pages = await api.pages("reader", first, page_size=2, **RANKED)

    assert ids(*pages) == [*"cdef", *"ba"] and reasons(*pages) == {()}


async def test_the_apps_features_and_ours_reach_the_ranker(start, ranker):
    api = await start()
    await first_page(api)
    await api.call("SetFeatures", user_id="reader", features={"night_owl": 0.5})
    await api.call("SetFeatures", post_id="c", features={"quality": 0.25, "words": 7})
    await api.relate("UpdateFollow", "reader", "author-c", affinity=2, close_friend=True)

    await first_page(api)

    before, after = ranker.requests
    best, *others = after.candidates
    assert (after.user_id, after.user_features) == ("reader", {"night_owl": 0.5})
    assert (best.post_id, best.author_id) == ("c", "author-c")
    assert best.post_features == {"quality": 0.25, "words": 7}
    assert (best.features.reactions, best.features.affinity, best.features.close_friend) == (
        1,
        2,
        1,
    )
    assert not before.user_features and not any(it.post_features for it in others)

    await api.call("SetFeatures", user_id="reader")
    await api.call("SetFeatures", post_id="c")
    await first_page(api)

    cleared = ranker.requests[-1]
    assert not cleared.user_features and not cleared.candidates[0].post_features


async def test_a_repost_is_given_once_as_its_original(start, ranker):
    api = await start()
    await api.call("SetFeatures", post_id="a", features={"quality": 1})
    await api.repost("author-b", "a", "repost")

    assert await first_page(api) == ["repost", *"bcdef"]

    (given,) = (it for it in ranker.requests[0].candidates if it.post_id == "a")
    assert (given.author_id, given.post_features) == ("author-a", {"quality": 1})
    assert (given.features.is_repost, given.features.reposts) == (1, 1)
