"""Muted keywords, and mutes that end by themselves."""

import time

import pytest

from fanfold_server.app import janitor
from tests.support.site import code_of
from tests.support.waiting import eventually

# Each keyword, the texts that it hides, and those that it does not.
CASES = {
    "art": (
        ["Art!", "#art", "l'art", "\uff21\uff32\uff34", "a\u00adrt", "artです"],
        ["party", "arts", "art_", "ärt"],
    ),
    "c++": (["C++", "(c++20)"], ["c", "c+", "abc++", "c + +"]),
    "猫": (["黒猫です", "猫"], ["犬"]),
    "แมว": (["ฉันรักแมวมาก"], ["ฉันรักหมา"]),
    "고양이": (["고양이가 좋아"], ["고 양이"]),
    "Юг": (["ЮГ."], ["юглы"]),
    "किताब": (["यह किताब है"], ["किताबें"]),
    "straße": (["STRASSE"], ["strassen"]),
    "café": (["CAFE\u0301"], ["cafe"]),
    "istanbul": (["İSTANBUL"], []),
    " new  york": (["New\nYork's"], ["york new", "newyork", "new old york"]),
    "don't": (["Don\u2019t"], ["don t"]),
    "👍": (["ok👍🏽"], ["👎"]),
    ".*": (["a .* b"], ["a. b", "anything"]),
    "[a-z": (["[A-Z]"], ["b"]),
}


def soon(seconds):
    nanos = time.time_ns() + int(seconds * 1e9)
    return {"seconds": nanos // 10**9, "nanos": nanos % 10**9}


async def test_a_keyword_matches_whole_words_in_any_case_and_script_and_is_never_a_pattern(api):
    for keyword, (hidden, shown) in CASES.items():
        writes = [{"create_post": {"author_id": keyword, "text": it}} for it in hidden + shown]
        writes.append({"mute_keyword": {"user_id": f"muting {keyword}", "keyword": keyword}})
        await api.call("BatchWrite", requests=writes)

        page = await api.call("GetProfileFeed", author_id=keyword, viewer_id=f"muting {keyword}")
        assert [item.post.text for item in page.items] == shown[::-1]


async def test_a_keyword_hides_alt_text_reposts_and_quotes_on_every_server(site):
    one, other = await site.start(), await site.start()
    await one.follow("reader", "friend")
    await one.post("stranger", "original", text="a spoiler")
    await one.post("friend", "quote", repost_of_post_id="original")
    await one.repost("friend", "original", "repost")
    photo = {"url": "https://cdn.example/a.jpg", "content_type": "image/jpeg"}
    await one.post("friend", "photo", attachments=[photo, photo | {"alt_text": "Spoiler: a cat"}])
    await one.post("friend", "clean", text="new", attachments=[photo | {"alt_text": "york"}])
    await one.call("MuteKeyword", user_id="reader", keyword="new york")
    await one.post("stranger", "reply", text="spoiler", reply_to_post_id="clean")
    await one.post("reader", "own", text="my spoiler")
    await one.settle()
    assert len(await other.scroll("reader")) == 5

    await one.call("MuteKeyword", user_id="reader", keyword="SPOILER")

    for order in "FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_RANKED":
        assert sorted(await other.scroll("reader", order=order)) == ["clean", "own"]
    assert await other.replies("clean", viewer_id="reader") == []
    assert await other.can_get("quote", "reader")
    await one.call("UnmuteKeyword", user_id="reader", keyword="spoiler")
    assert len(await other.scroll("reader")) == 5


async def test_keywords_and_filters_reveal_nothing_of_a_hidden_original(api):
    await api.follow("reader", "friend")
    await api.post("shy", "original", text="a secret", labels=["secret"])
    await api.post("friend", "quote", repost_of_post_id="original")
    await api.set_private("shy")
    await api.call("MuteKeyword", user_id="reader", keyword="secret")
    await api.settle()

    (item,) = (await api.home("reader", filter={"excluded_labels": ["secret"]})).items
    assert item.post.post_id == "quote" and not item.HasField("original")


async def test_keywords_are_listed_newest_first_as_they_were_last_given(api):
    end = {"seconds": 253_402_300_799}
    for keyword in "one", "Two", "three", "TWO":
        await api.call("MuteKeyword", user_id="user", keyword=keyword, expire_time=end)

    first = await api.call("ListMutedKeywords", user_id="user", page_size=2)
    second = await api.call("ListMutedKeywords", user_id="user", page_token=first.next_page_token)

    assert [it.keyword for it in (*first.keywords, *second.keywords)] == ["three", "TWO", "one"]
    assert first.keywords[0].expire_time.ToDatetime().year == 9999
    for bad in (
        {"keyword": " \u200b"},
        {"keyword": "a\0"},
        {"keyword": "." * 33},
        {"keyword": "a", "expire_time": soon(-1)},
    ):
        assert await code_of(api.call("MuteKeyword", user_id="user", **bad)) == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("method", "muted"),
    [
        ("Mute", {"target_id": "friend"}),
        ("Mute", {"feed_id": "#topic"}),
        ("MuteKeyword", {"keyword": "text"}),
    ],
)
async def test_a_timed_mute_ends_with_no_job_even_if_the_timeline_was_built_during_it(
    site, method, muted
):
    api = await site.start(run_workers=False)
    await (api.join("#topic", "reader") if "feed_id" in muted else api.follow("reader", "friend"))
    await api.post("friend", "post", feed_ids=["#topic"])
    await api.call(method, user_id="reader", expire_time=soon(3_600), **muted)
    assert await api.scroll("reader") == []

    # A slow machine could pass a nearer time before a call arrived, but not before this statement.
    for table in "hides", "muted_keywords":
        await site.sql.execute(f"UPDATE fanfold.{table} SET expire_time = now() + interval '0.3 s'")
    await site.redis.unlink(api.keys.viewer("reader"))

    async def is_back():
        return await api.scroll("reader") == ["post"]

    await eventually(is_back)
    assert not (await api.call("ListMutes", user_id="reader")).accounts
    assert not (await api.call("ListMutedKeywords", user_id="reader")).keywords
    await janitor.sweep(api.parts.caches.database, site.settings())
    rows = "SELECT (SELECT count(*) FROM fanfold.hides) + count(*) FROM fanfold.muted_keywords"
    assert await site.sql.fetchval(rows) == 0


async def test_muting_again_replaces_the_time(api):
    await api.follow("reader", "friend")
    await api.post("friend", "post")
    await api.relate("Mute", "reader", "friend")
    await api.settle()
    assert await api.scroll("reader") == []

    await api.relate("Mute", "reader", "friend", expire_time=(end := soon(3_600)))
    await api.settle()

    (mute,) = (await api.call("ListMutes", user_id="reader")).accounts
    assert mute.expire_time.seconds == end["seconds"]
    # The timeline is ready for the mute's end.
    assert await api.timeline("reader") and await api.scroll("reader") == []
    await api.relate("Mute", "reader", "friend")
    assert not (await api.call("ListMutes", user_id="reader")).accounts[0].HasField("expire_time")
    assert (
        await code_of(api.relate("Mute", "reader", "friend", expire_time=soon(-1)))
        == "INVALID_ARGUMENT"
    )
