"""The impression log, the app's features, and their export."""

import math

import pytest

from fanfold_server.feeds.ranking import impression_export as impressions
from tests.support.ranking import first_page, see
from tests.support.site import code_of, refusal


@pytest.fixture
async def api(site):
    api = await site.start(impression_cap=3)
    await api.follow("reader", "ann")
    await api.post_many("ann", 5, prefix="post")
    return api


async def exported(api, **fields):
    pages = [await api.call("ExportImpressions", **fields)]
    while token := pages[-1].next_page_token:
        pages.append(await api.call("ExportImpressions", page_token=token, **fields))
    return {(it.user_id, it.candidate.post_id): it for page in pages for it in page.impressions}


async def test_the_log_keeps_the_posts_that_a_reader_saw_last(api):
    for n in (4, 3, 2, 4, 0):
        await see(api, "reader", f"post-{n}")
    await see(api, "other", "post-3")

    assert await first_page(api) == [f"post-{n}" for n in (3, 1, 4, 2, 0)]
    assert len(await exported(api)) == 4


async def test_an_export_has_the_features_of_the_first_sight_and_what_the_reader_did(api):
    await api.react("stranger", "post-0")
    await api.relate("UpdateFollow", "reader", "ann", affinity=2, close_friend=True)
    await api.call("SetFeatures", user_id="reader", features={"age": 31})
    await api.call("SetFeatures", post_id="post-0", features={"quality": 0.5})
    await api.settle()
    await see(api, "reader", "post-0", "post-1", seconds=1)
    await api.react("reader", "post-0")
    await api.reply("reader", "post-1")
    await api.settle()
    for seconds in (7, 2):
        await see(api, "reader", "post-0", seconds=seconds)

    liked, answered = (await exported(api)).values()

    assert (liked.liked, liked.replied, liked.dwell.seconds) == (True, False, 7)
    assert (answered.liked, answered.replied, answered.dwell.seconds) == (False, True, 1)
    assert (liked.user_features, liked.candidate.post_features) == ({"age": 31}, {"quality": 0.5})
    given = {field.name: value for field, value in liked.candidate.features.ListFields()}
    assert given.pop("age_hours", 0) < 0.1
    assert given == {"reactions": 1, "early_reactions": 1, "affinity": 2, "close_friend": 1}


async def test_an_export_pages_by_count_and_by_size_past_what_is_deleted(api, monkeypatch):
    for reader in ("reader", "gone", "other"):
        await see(api, reader, "post-0", "post-1", "post-2")
    await api.delete("ann", "post-1")
    await api.call("DeleteUser", user_id="gone")
    expected = [(reader, f"post-{n}") for reader in ("reader", "other") for n in (0, 2)]

    assert list(await exported(api, page_size=2)) == expected
    monkeypatch.setattr(impressions, "_MAX_PAGE_BYTES", 1)
    assert len((await api.call("ExportImpressions")).impressions) == 1
    assert list(await exported(api)) == expected


async def test_a_repost_stands_for_its_original_and_unknown_posts_are_passed_over(api):
    repost = await api.repost("bob", "post-0")
    await api.delete("ann", "post-1")

    await see(api, "reader", repost, "post-0", "post-0", "post-1", "unknown")
    await see(api, "reader")

    assert list(await exported(api)) == [("reader", "post-0")]


async def test_deleting_erases_impressions_and_features(api, site):
    await see(api, "ann", "post-0")
    await api.call("SetFeatures", user_id="ann", features={"age": 31})
    await api.call("SetFeatures", post_id="post-0", features={"quality": 1})

    await api.call("DeleteUser", user_id="ann")
    await api.settle()

    left = """SELECT (SELECT count(*) FROM fanfold.impressions)
        + (SELECT count(features) FROM fanfold.users)
        + (SELECT count(features) FROM fanfold.posts)"""
    assert await site.sql.fetchval(left) == 0
    assert await code_of(see(api, "ann", "post-0")) == "FAILED_PRECONDITION"
    for post_id in ("post-0", "unknown"):
        assert await code_of(api.call("SetFeatures", post_id=post_id)) == "NOT_FOUND"


async def test_a_late_retry_of_set_features_undoes_nothing(api):
    first = {"post_id": "post-0", "features": dict.fromkeys("abcdefgh", 1), "request_id": "r"}
    await api.call("SetFeatures", **first)
    await api.call("SetFeatures", post_id="post-0", features={"z": 2})
    await api.call("SetFeatures", **first)
    await see(api, "reader", "post-0")

    assert (await exported(api))["reader", "post-0"].candidate.post_features == {"z": 2}
    assert not (await api.call("GetPost", post_id="post-0")).post.HasField("edit_time")


@pytest.mark.parametrize(
    ("method", "fields", "named"),
    [
        ("RecordImpressions", {"user_id": ""}, "user_id"),
        ("RecordImpressions", {"impressions": [{"post_id": "a"}] * 501}, "impressions"),
        ("RecordImpressions", {"impressions": [{"post_id": "a"}, {}]}, "impressions[1].post_id"),
        (
            "RecordImpressions",
            {"impressions": [{"post_id": "a", "dwell": {"nanos": -1}}]},
            "impressions[0].dwell",
        ),
        ("SetFeatures", {"user_id": ""}, "user_id"),
        ("SetFeatures", {"features": {"": 1}}, "features"),
        ("SetFeatures", {"features": {"a\0": 1}}, "features"),
        ("SetFeatures", {"features": {"a" * 65: 1}}, "features"),
        ("SetFeatures", {"features": {"a": math.nan}}, "features"),
        ("SetFeatures", {"features": {str(n): 1 for n in range(129)}}, "features"),
    ],
)
async def test_bad_input_is_refused_by_name(site, method, fields, named):
    api = await site.start()

    error = await refusal(api.call(method, **{"user_id": "reader", **fields}))

    assert error.code().name == "INVALID_ARGUMENT" and error.details().startswith(named)
