"""The event log: one event for each change, and cursors that miss none."""

import asyncio
import time

import pytest
from pydantic.alias_generators import to_snake

from fanfold.v1.admin_pb2 import EventType
from fanfold_server.app import janitor
from fanfold_server.events import log
from tests.support.holds import HELD_TEXT, commits_held
from tests.support.notifications import Consumer, brief, page
from tests.support.site import code_of, refusal
from tests.support.waiting import eventually

GROUP, LIST, COLLECTION = (f"FEED_KIND_{it}" for it in ("GROUP", "LIST", "COLLECTION"))
HIDDEN = "MODERATION_STATE_HIDDEN"


def pair(user, target, **more):
    return {"user_id": user, "target_id": target, **more}


def on(feed_id, user="ada", **more):
    return {"user_id": user, "feed_id": feed_id, **more}


# Each is a write, and its event. Making one again changes nothing, or is refused.
STORY = [
    ("CreateFeed", {"owner_id": "ada", "feed_id": "club", "kind": GROUP}, "FEED_CREATED ada club"),
    ("CreateFeed", {"owner_id": "ada", "feed_id": "l", "kind": LIST}, "FEED_CREATED ada l"),
    ("CreateFeed", {"owner_id": "ada", "feed_id": "c", "kind": COLLECTION}, "FEED_CREATED ada c"),
    ("UpdateFeed", on("club", payload=b"secret"), "FEED_UPDATED ada club"),
    ("CreatePost", {"author_id": "ada", "post_id": "p", "text": "secret"}, "POST_CREATED ada p"),
    ("EditPost", {"author_id": "ada", "post_id": "p", "text": "secret!"}, "POST_EDITED ada p"),
    ("React", {"user_id": "ben", "post_id": "p"}, "REACTION_ADDED ben p"),
    ("React", {"user_id": "ben", "post_id": "p", "kind": "secret"}, "REACTION_CHANGED ben p"),
    ("Unreact", {"user_id": "ben", "post_id": "p"}, "REACTION_REMOVED ben p"),
    (
        "CreatePost",
        {"author_id": "ben", "post_id": "again", "repost_of_post_id": "p"},
        "POST_CREATED ben again",
    ),
    ("UndoRepost", {"user_id": "ben", "post_id": "p"}, "POST_DELETED ben again"),
    ("SetFeatures", {"post_id": "p", "features": {"secret": 0.1}}, "FEATURES_SET ada p"),
    ("SetFeatures", {"user_id": "ben", "features": {"secret": 0.1}}, "FEATURES_SET ben"),
    ("Follow", pair("ben", "ada"), "FOLLOWED ben ada"),
    ("UpdateFollow", pair("ben", "ada", affinity=0.1), "FOLLOW_UPDATED ben ada"),
    ("Unfollow", pair("ben", "ada"), "UNFOLLOWED ben ada"),
    ("Follow", on("#art", "ben"), "FOLLOWED ben #art"),
    ("Follow", on("club", "ben"), "FOLLOW_REQUESTED ben club"),
    ("RejectFollowRequest", on("club", target_id="ben"), "FOLLOW_REJECTED ada ben club"),
    ("UpdateUser", {"user_id": "eve", "private": True}, "USER_UPDATED eve"),
    ("Follow", pair("ben", "eve"), "FOLLOW_REQUESTED ben eve"),
    ("ApproveFollowRequest", pair("eve", "ben"), "FOLLOW_APPROVED eve ben"),
    ("RemoveFollower", pair("eve", "ben"), "FOLLOWER_REMOVED eve ben"),
    ("Follow", pair("cy", "ben"), "FOLLOWED cy ben"),
    ("Block", pair("ben", "cy"), "BLOCKED ben cy"),
    ("Unblock", pair("ben", "cy"), "UNBLOCKED ben cy"),
    ("Mute", on("#art", "ben"), "MUTED ben #art"),
    ("Unmute", on("#art", "ben"), "UNMUTED ben #art"),
    ("MuteKeyword", {"user_id": "ben", "keyword": "secret"}, "KEYWORD_MUTED ben"),
    ("UnmuteKeyword", {"user_id": "ben", "keyword": "secret"}, "KEYWORD_UNMUTED ben"),
    ("AddToFeed", on("l", author_id="ben"), "ADDED_TO_FEED ada ben l"),
    ("RemoveFromFeed", on("l", author_id="ben"), "REMOVED_FROM_FEED ada ben l"),
    ("AddToFeed", on("c", post_id="p"), "ADDED_TO_FEED ada p c"),
    ("RemoveFromFeed", on("c", post_id="p"), "REMOVED_FROM_FEED ada p c"),
    (
        "CreatePost",
        {"author_id": "ada", "post_id": "q", "text": "secret", "feed_ids": ["club"]},
        "POST_CREATED ada q",
    ),
    ("RemoveFromFeed", on("club", post_id="q"), "REMOVED_FROM_FEED ada q club"),
    ("DeletePost", {"author_id": "ada", "post_id": "q"}, "POST_DELETED ada q"),
    (
        "CreatePost",
        {"author_id": "ben", "post_id": "r", "text": "secret", "reply_to_post_id": "p"},
        "POST_CREATED ben r",
    ),
    ("HideReply", {"user_id": "ada", "post_id": "r", "hidden": True}, "REPLY_HIDDEN ada r"),
    ("HideReply", {"user_id": "ada", "post_id": "r"}, "REPLY_UNHIDDEN ada r"),
    ("Moderate", {"post_id": "r", "state": HIDDEN, "reason": "secret"}, "POST_MODERATED ben r"),
    ("Moderate", {"user_id": "cy", "state": HIDDEN}, "USER_MODERATED cy"),
    ("UpdateUser", {"user_id": "eve", "payload": b"secret"}, "USER_UPDATED eve"),
    ("DeleteFeed", on("club"), "FEED_DELETED ada club"),
    ("DeleteUser", {"user_id": "cy"}, "USER_DELETED cy"),
]
# These have no place in a batch, and take no version.
OTHERS = [
    (
        "RecordImpressions",
        {"user_id": "ben", "impressions": [{"post_id": "p"}]},
        "IMPRESSIONS_RECORDED ben",
    ),
    ("TakeDownPost", {"post_id": "p"}, "POST_DELETED ada p"),
    ("ImportRecords", {"records": {"follows": [pair("dee", "ada")]}}, "RECORDS_IMPORTED"),
]
# tests/media checks these.
OF_UPLOADS = {"UPLOAD_CREATED", "UPLOAD_UPDATED"}


@pytest.fixture
async def quiet(site):
    """It makes no notifications until it is told to."""
    return await site.start(run_workers=False, reaction_kinds="like,secret")


def expected(story):
    return [tuple(event.split()) for _, _, event in story]


async def test_every_type_fires_once_and_a_write_that_changes_nothing_has_none(site, quiet):
    consumer = Consumer(quiet)
    for (method, fields, _), event in zip(STORY + OTHERS, expected(STORY + OTHERS), strict=True):
        await quiet.call(method, **fields)
        await asyncio.gather(quiet.call(method, **fields), return_exceptions=True)
        assert await consumer.news() == [event], method

    await quiet.follow("ben", "ada")
    await site.run_jobs(quiet)
    seen = await page(quiet, "ada")
    for _ in range(2):
        await quiet.call("MarkNotificationsRead", user_id="ada", read_token=seen.read_token)
    assert await consumer.news() == [
        ("FOLLOWED", "ben", "ada"),
        ("NOTIFICATION_CREATED", "ada", "ben"),
        ("NOTIFICATIONS_READ", "ada"),
    ]

    events = await Consumer(quiet).events()
    documented = {name.removeprefix("EVENT_TYPE_") for name, number in EventType.items() if number}
    assert {brief(event)[0] for event in events} == documented - OF_UPLOADS
    assert len({event.event_id for event in events}) == len(events)
    assert all(abs(event.time.seconds - time.time()) < 3600 for event in events)
    assert "secret" not in str(await site.sql.fetch("SELECT events::text FROM fanfold.events"))


@pytest.mark.parametrize("identity", ["request_id", "source_version"])
async def test_a_batch_gives_the_same_events_and_sending_it_again_gives_none(quiet, identity):
    requests = [
        {to_snake(method): {**fields, identity: str(at) if identity == "request_id" else at}}
        for at, (method, fields, _) in enumerate(STORY)
    ]
    for _ in range(2):
        await quiet.call("BatchWrite", requests=requests)
        assert await Consumer(quiet).news() == expected(STORY)


async def test_a_write_that_is_rolled_back_has_no_event(site, quiet):
    async with commits_held(site):
        held = asyncio.create_task(code_of(quiet.post("ada", "p", HELD_TEXT)))
        await site.someone_waits_for_a_lock()
        waiting = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        await site.sql.execute(f"SELECT pg_terminate_backend(pid) FROM ({waiting}) AS waiting")
        assert await held == "UNAVAILABLE"

    assert await Consumer(quiet).news() == []


async def test_a_cursor_leads_to_a_commit_that_was_overtaken(site, quiet):
    consumer = Consumer(quiet)
    async with commits_held(site):
        late = asyncio.create_task(quiet.post("ada", "late", HELD_TEXT))
        await site.someone_waits_for_a_lock()
        await quiet.post("ben", "early")
        assert await consumer.news() == [("POST_CREATED", "ben", "early")]
    await late

    assert await consumer.news() == [("POST_CREATED", "ada", "late")]
    assert [it[2] for it in await Consumer(quiet, page_size=1).news()] == ["early", "late"]


async def test_readers_agree_on_the_order_while_many_write(site, quiet):
    other = await site.start(run_workers=False)
    writing = asyncio.gather(*(quiet.post_many(f"a{n}", 10) for n in range(4)))
    consumers = [(Consumer(it, page_size=7), []) for it in (quiet, other)]

    async def read_on(consumer, events):
        while True:
            was_done = writing.done()
            events += await consumer.news()
            if was_done:
                return events

    first, second = await asyncio.gather(*(read_on(*it) for it in consumers))
    assert first == second and len(set(first)) == 40
    for post_ids in await writing:
        assert [it[2] for it in first if it[2] in post_ids] == post_ids[::-1]


async def test_a_filter_looks_at_a_bounded_stretch_and_misses_nothing(quiet, monkeypatch):
    monkeypatch.setattr(log, "_EVENTS_AT_ONCE", 3)
    for number in range(3):
        await quiet.post_many("ada", 4, f"p{number}")
        await quiet.follow(f"fan-{number}", "ada")
    only = {"types": ["EVENT_TYPE_FOLLOWED"]}

    first = await quiet.call("ListEvents", **only)
    assert not first.events and not first.caught_up
    assert [it[1] for it in await Consumer(quiet, **only).news()] == ["fan-0", "fan-1", "fan-2"]


async def test_a_cursor_from_before_what_is_kept_is_an_error_and_never_a_gap(site, quiet):
    async def purge_all():
        await site.sql.execute("SELECT fanfold.number_events(100)")
        # A retention of under a millisecond.
        settings = site.settings(event_retention_days=1e-9)

        async def is_empty():
            await janitor.sweep(quiet.parts.caches.database, settings)
            return not await site.sql.fetchval("SELECT count(*) FROM fanfold.events")

        await eventually(is_empty)

    behind, level = Consumer(quiet), Consumer(quiet)
    assert await behind.news() == []
    await quiet.post("ada", "old")
    await level.news()
    await janitor.sweep(quiet.parts.caches.database, site.settings())
    assert len(await Consumer(quiet).news()) == 1
    await purge_all()
    await quiet.post("ada", "new")

    for call in behind.news(), quiet.call("WatchEvents", cursor=behind.cursor).read():
        error = await refusal(call)
        assert error.code().name == "OUT_OF_RANGE" and "dropped" in error.details()
    assert await level.news() == await Consumer(quiet).news() == [("POST_CREATED", "ada", "new")]


async def test_a_cursor_from_commits_that_postgres_has_lost_misses_no_later_event(site, quiet):
    consumer = Consumer(quiet)
    await quiet.post("ada", "kept")
    await consumer.news()
    newest = await site.sql.fetchval("SELECT newest FROM fanfold.event_log")
    await quiet.post_many("ada", 3, "lost")
    await consumer.news()
    await site.sql.execute("DELETE FROM fanfold.events WHERE number > $1", newest)
    await site.sql.execute("UPDATE fanfold.event_log SET newest = $1", newest)

    later = await quiet.post_many("ada", 4, "later")
    assert [it[2] for it in await consumer.news()] == later[::-1]


async def test_a_watch_sends_events_as_they_come_and_resumes(quiet):
    await quiet.post("ada", "before")
    stream = quiet.call("WatchEvents", from_now=True)
    opening = await stream.read()
    assert opening.caught_up and not opening.events
    await quiet.post("ada", "during")
    reply = await stream.read()
    stream.cancel()
    await quiet.post("ada", "after")

    stream = quiet.call("WatchEvents", cursor=reply.cursor, from_now=True)
    resumed = await stream.read()
    stream.cancel()
    assert [it.post_id for it in (*reply.events, *resumed.events)] == ["during", "after"]


async def test_a_cursor_of_another_installation_is_refused(site, quiet):
    cursor = (await (await site.start_another()).call("ListEvents")).cursor
    for fields in {"cursor": cursor}, {"cursor": "0"}, {"types": [0]}, {"page_size": -1}:
        assert await code_of(quiet.call("ListEvents", **fields)) == "INVALID_ARGUMENT"
