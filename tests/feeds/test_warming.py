"""WarmFeeds, and the record of who reads."""

from tests.support.site import code_of, refusal
from tests.support.waiting import eventually

DAY = 86_400


def idle_days(site):
    return site.sql.fetch(
        "SELECT user_id, round(extract(epoch FROM now() - read_time) / 86400)::int "
        "FROM fanfold.readers JOIN fanfold.users ON number = reader ORDER BY 1"
    )


async def set_idle(site, **days):
    for user_id, idle in days.items():
        await site.sql.execute(
            "INSERT INTO fanfold.readers VALUES ($1, now() - make_interval(days => $2))",
            await site.number(user_id),
            idle,
        )


async def test_readers_are_warmed_after_a_flush_without_counting_as_active(site):
    api = await site.start()
    await api.import_follows((it, "author") for it in ("today", "lately", "gone", "never"))
    posts = await api.post_many("author", 3)
    await api.settle()
    await api.home("today")
    await eventually(lambda: idle_days(site))
    await set_idle(site, lately=5, gone=20)
    await site.redis.flushall()

    reply = await api.call("WarmFeeds", active_days=7)
    again = await api.call("WarmFeeds", user_ids=["lately", "never", "nobody"])

    assert (reply.built, reply.next_page_token, reply.progress) == (2, "", 1)
    assert (again.built, again.already_warm, again.unknown) == (1, 1, 1)
    left = {it: await site.redis.ttl(api.keys.timeline(it)) for it in ("today", "lately", "never")}
    assert {it: round(ttl / DAY) for it, ttl in left.items()} == {
        "today": 30,
        "lately": 25,
        "never": 1,
    }
    assert not await site.redis.exists(api.keys.timeline("gone"))
    assert list(map(tuple, await idle_days(site))) == [("gone", 20), ("lately", 5), ("today", 0)]
    async with site.query_slots_taken():
        assert await api.scroll("lately") == posts

    async def has_returned():
        return ("lately", 0) in map(tuple, await idle_days(site))

    await eventually(has_returned)


async def test_warming_pages_through_every_active_reader(site):
    api = await site.start()
    await api.import_follows((f"reader{n}", "author") for n in range(250))
    await api.settle()
    await site.sql.execute("INSERT INTO fanfold.readers SELECT number, now() FROM fanfold.users")

    first = await api.call("WarmFeeds", active_days=1)
    last = await api.call("WarmFeeds", active_days=1, page_token=first.next_page_token)

    assert 0 < first.progress < 1 == last.progress and not last.next_page_token
    assert first.built + last.built == len(await site.redis.keys("*timeline*")) == 251


async def test_warming_keeps_to_the_rebuild_budget(site):
    api = await site.start(rebuild_wait_seconds=0.05)
    await api.follow("reader", "author")

    async with site.query_slots_taken():
        error = await refusal(api.call("WarmFeeds", user_ids=["reader"]))

    assert (error.code().name, "too many feeds" in error.details()) == ("UNAVAILABLE", True)
    assert not await api.parts.caches.timelines.peek("reader")


async def test_a_deleted_user_is_forgotten_as_a_reader(site, api):
    await api.post("reader")
    await api.home("reader")
    await eventually(lambda: idle_days(site))

    await api.call("DeleteUser", user_id="reader")
    await api.settle()

    assert await idle_days(site) == []
    assert (await api.call("WarmFeeds", user_ids=["reader"])).unknown == 1


async def test_bad_requests_are_refused(api):
    for fields in (
        {},
        {"active_days": float("nan")},
        {"active_days": 1, "user_ids": ["a"]},
        {"active_days": 1, "page_token": "forged"},
        {"user_ids": [""]},
        {"user_ids": ["a"] * 1_001},
    ):
        assert await code_of(api.call("WarmFeeds", **fields)) == "INVALID_ARGUMENT", fields
