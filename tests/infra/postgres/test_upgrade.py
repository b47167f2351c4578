"""This release, started on what release 9af8ffe left behind. released/writes.py lists the data."""

import base64
from contextlib import closing

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.media.seaweed import running_seaweed
from fanfold_server.infra.errors import SetupError
from tests.infra.postgres.released.restore import CDN_URL, outside_postgres, store_as_released
from tests.infra.postgres.released.writes import FIRST_PAGES, WRITES
from tests.support.processes import ROOT
from tests.support.ranking import RANKED
from tests.support.site import code_of, ids

KEPT = outside_postgres()
UNNAMED = KEPT["post_ids"]["Unnamed"]
# The dump's deferred writes must not expire as it ages, and no job gets a second try.
SETTINGS = {"celebrity_threshold": 2, "deferred_write_days": 3650, "job_attempts": 1}
# Every kind of job that 9af8ffe has.
JOB_KINDS = {
    *("post", "restore", "release", "edit", "counts", "reaction", "signals", "follow", "viewers"),
    *("hides", "account", "reset", "imported_posts", "imported_counts", "rebuild"),
    *("check", "transcode", "sweep"),
}
_PENDING_KINDS = "SELECT ARRAY(SELECT kind FROM fanfold.jobs WHERE state = 'pending')"
_STATE = """
SELECT ARRAY(SELECT position FROM fanfold.jobs WHERE state = 'pending' ORDER BY 1),
       ARRAY(SELECT (position, revision) FROM fanfold.posts ORDER BY 1)
"""
_VERSION = "SELECT max(version) FROM fanfold.migrations"


async def finish_jobs(api):
    await api.call("WaitForFanout")
    await api.settle()
    assert (await api.call("GetStatus")).set_aside_jobs == 0


async def get(api, post_id, viewer=""):
    return await api.call("GetPost", post_id=post_id, viewer_id=viewer)


async def exported(api, kind):
    batches = api.call("ExportSnapshot", kinds=[f"RECORD_KIND_{kind.upper()}"])
    return [record async for batch in batches for record in getattr(batch.records, kind)]


@pytest.fixture
async def upgraded(site):
    await store_as_released(site.sql)
    api = await site.start(**SETTINGS)
    await finish_jobs(api)
    return api


async def test_a_retry_with_an_old_request_id_takes_effect_once(site):
    await store_as_released(site.sql)
    before = await site.sql.fetchrow(_STATE)
    # With no worker, since the janitor would forget request IDs that are so old.
    api = await site.start(**SETTINGS, run_workers=False)

    replies = {}
    for method, fields in WRITES:
        actor = fields.get("author_id") or fields.get("user_id")
        is_refused = actor in ("leaver", "gone") and method != "DeleteUser"
        if "request_id" in fields and not is_refused:
            replies[fields.get("text")] = await api.call(method, **fields)

    assert await site.sql.fetchrow(_STATE) == before
    assert replies["Unnamed"].post.post_id == UNNAMED
    assert await code_of(api.post("bakery", text="Other", request_id="6")) == "INVALID_ARGUMENT"
    await site.start(**SETTINGS)
    await finish_jobs(api)
    await assert_feeds_and_counts(api)


async def assert_feeds_and_counts(api):
    assert await api.scroll("ann") == [UNNAMED, "spelt", "tour", "rye"]
    assert await api.scroll("bob") == ["again"]
    assert await api.scroll("cat") == []
    assert await api.scroll("fay") == ["old"]
    rye = (await get(api, "rye")).post
    assert (rye.text, rye.attachments[0].url) == ("Dark rye", "https://cdn.example/rye.jpg")
    assert (rye.counts.reactions, rye.counts.replies) == (1, 1)
    tour = await api.counts("tour")
    assert (dict(tour.reactions_by_kind), tour.reposts, tour.quotes) == ({"wow": 1}, 1, 1)
    assert (await api.counts("old")).reactions == 1
    review = await api.counts("review")
    assert (review.reactions, review.replies) == (0, 0)


async def test_its_posts_are_public_and_can_be_ranked_by_popularity(upgraded):
    api = upgraded

    await api.react("newcomer", "old")
    await api.settle()

    popular = await api.feed("", order="FEED_ORDER_POPULAR")
    assert (await get(api, "rye")).post.audience == pb.AUDIENCE_PUBLIC
    assert {"rye", "tour"} <= set(popular) and "secret" not in popular
    assert popular.index("old") < popular.index(UNNAMED)


async def test_it_is_migrated_with_all_that_it_held(upgraded, site):
    api = upgraded

    migrations = list(ROOT.glob("server/**/migrations/*.sql"))
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.migrations") == len(migrations)
    await assert_feeds_and_counts(api)
    tour = await get(api, "tour", "bob")
    assert (tour.post.payload, tour.reaction) == (b"\x01", "wow")
    assert (await get(api, "review")).original.post_id == "tour"
    assert not await api.can_get("farewell") and not await api.can_get("secret", "bob")
    for user in ("gone", "leaver"):
        assert (await api.call("GetUser", user_id=user)).user.erased
    asked = await api.relate("GetRelationship", "bob", "diary")
    assert asked.following == pb.FOLLOW_STATE_REQUESTED
    assert (await api.relate("GetRelationship", "star", "cat")).blocking
    assert not await api.can_get("tour", "cat")
    assert (await api.relate("GetRelationship", "bob", "bakery")).muting
    friend = await api.relate("GetRelationship", "ann", "bakery")
    assert friend.close_friend and friend.affinity >= 3
    features = {it.user_id or it.post_id: it.features for it in await exported(api, "features")}
    assert features == {"ann": {"age": 30}, "rye": {"quality": 0.5}}
    (seen,) = await exported(api, "seen_posts")
    assert (seen.user_id, seen.post_id, seen.dwell.seconds) == ("ann", "rye", 4)
    ranked = await api.home("ann", explain=True, **RANKED)
    assert [it.post.post_id for it in ranked.items if it.explanation.seen] == ["rye"]

    await api.delete("bakery", "spelt", source_version=1)
    await api.post("bakery", "typo", source_version=2)
    await api.post("star", "encore")
    await api.call("WaitForFanout")
    assert await api.scroll("ann") == ["encore", UNNAMED, "tour", "rye"]


async def test_its_tokens_go_on_from_where_they_were(upgraded):
    api, tokens = upgraded, KEPT["tokens"]

    def next_page(name):
        method, fields = FIRST_PAGES[name]
        return api.call(method, **fields | {"page_size": 20, "page_token": tokens[name]})

    assert ids(await next_page("home")) == ["rye"]
    assert ids(await next_page("profile")) == ["rye"]
    assert ids(await next_page("replies")) == ["once", "own-2"]
    assert [it.user_id for it in (await next_page("followers")).follows] == ["ann"]
    assert await api.scroll("ann", refresh_token=tokens["refresh"]) == [UNNAMED, "spelt"]
    counted = await api.call("CountNewPosts", user_id="ann", refresh_token=tokens["refresh"])
    assert counted.new_posts.count == 2
    # A ranked order is kept only in the cache, which an upgrade empties.
    restarted = await next_page("ranked")
    assert restarted.may_repeat and pb.DEGRADED_REASON_RANKING_EXPIRED in restarted.degraded
    assert ids(restarted)[-2:] == ["tour", "rye"]


async def test_its_versions_still_win_and_its_deferred_writes_still_wait(upgraded):
    api = upgraded
    assert (await get(api, "phoenix")).post.text == "Risen"
    assert (await get(api, "late", "dee")).reaction == "like"

    await api.call("EditPost", author_id="log", post_id="kept", text="Stale", source_version=11)
    await api.delete("log", "phoenix", source_version=21)
    await api.follow("eve", "log", source_version=31)
    await api.relate("Unblock", "dee", "troll", source_version=40)
    await api.call("UpdateUser", user_id="vault", private=False, source_version=50)
    await api.call("Unreact", user_id="dee", post_id="kept", source_version=60)

    kept = await get(api, "kept", "dee")
    assert (kept.post.text, kept.reaction) == ("Edited", "love")
    assert await api.scroll("dee") == ["late", "phoenix", "kept"]
    assert (await api.relate("GetRelationship", "eve", "log")).following == pb.FOLLOW_STATE_NONE
    assert (await api.relate("GetRelationship", "dee", "troll")).blocking
    assert (await api.call("GetUser", user_id="vault")).user.private
    waiting = (await api.call("ListDeferredWrites")).writes
    kinds = sorted(it.write.WhichOneof("request") for it in waiting)
    assert kinds == ["create_post", "edit_post", "react", "set_features", "undo_repost"]

    await api.post("log", "awaited", source_version=80)
    await finish_jobs(api)
    await api.post("eve", "undone", text="", repost_of_post_id="awaited", source_version=85)
    await api.follow("eve", "log", source_version=33)

    awaited = await get(api, "awaited", "dee")
    assert (awaited.post.text, awaited.reaction) == ("Worth the wait", "wow")
    assert await api.replies("awaited") == ["too-soon"]
    assert "awaited" in [it.post_id for it in await exported(api, "features")]
    assert not await api.can_get("undone")
    assert not (await api.call("ListDeferredWrites")).writes
    following = (await api.relate("GetRelationship", "eve", "log")).following
    assert following == pb.FOLLOW_STATE_FOLLOWING


async def test_its_replies_get_their_roots_and_its_people_count_once_each(upgraded):
    api = upgraded

    assert await api.scroll("reader") == ["own-2", "own"]
    assert await api.profile("pal") == ["own-2", "own"]
    assert await api.profile("pal", viewer_id="owl") == ["own-2", "own", "part-1", "part-2"]

    async def worth():
        await api.call("WaitForFanout")
        best = (await api.home("reader", explain=True, **RANKED)).items[0]
        return best.post.post_id, round(2 ** (2 * best.explanation.engagement) - 1, 6)

    assert await worth() == ("own", 4)
    await api.delete("liker", "once")
    assert await worth() == ("own", 4)
    await api.delete("liker", "twice")
    assert await worth() == ("own", 1)
    counts = await api.counts("own")
    assert (counts.replies, counts.reactions) == (1, 1)


async def test_its_users_get_their_counts_and_its_threads_open(upgraded):
    api = upgraded

    async def counts(*user_ids):
        await api.call("WaitForFanout")
        results = (await api.call("BatchGetUsers", user_ids=user_ids)).results
        return [
            (it.user.counts.followers, it.user.counts.follows, it.user.counts.posts)
            for it in results
        ]

    async def thread(post_id, viewer=""):
        page = await api.call("GetThread", post_id=post_id, viewer_id=viewer)
        return [(it.post.post_id, it.depth, it.placeholder) for it in page.items], page.ancestors

    assert await counts("ann", "bob", "bakery", "star") == [
        (0, 2, 0),
        (0, 1, 1),
        (1, 0, 3),
        (2, 0, 1),
    ]
    assert await counts("diary", "archive", "log", "pal") == [
        (0, 0, 1),
        (1, 0, 1),
        (1, 0, 3),
        (1, 1, 4),
    ]
    assert (await thread("own"))[0] == [(it, 1, False) for it in ("own-2", "once", "twice")]
    # Its one reply was erased with its author.
    assert (await thread("review"))[0] == []
    # These replies are dated before their parents, and their thread's first post is deleted.
    assert (await thread("part-1", "owl"))[0] == [("part-2", 1, False)]
    _, above = await thread("part-2", "owl")
    assert [(it.post.post_id, it.placeholder) for it in above][1:] == [("part-1", False)]
    assert above[0].placeholder

    await api.unfollow("ann", "bakery")
    await api.reply("ann", "once", "new")
    await api.delete("liker", "once")
    assert await counts("ann", "bakery", "liker") == [(0, 1, 1), (0, 0, 3), (0, 0, 1)]
    below, _ = await thread("own")
    assert [it[1:] for it in below] == [(1, False), (1, True), (2, False), (1, False)]


async def test_it_is_not_migrated_while_the_older_release_runs(site):
    await store_as_released(site.sql)
    await site.sql.execute(
        "INSERT INTO fanfold.processes VALUES (gen_random_uuid(), now(), 'infinity', '{}', '{}')"
    )

    with pytest.raises(SetupError, match=r"stop its servers and workers \(1 still running"):
        await site.start()

    assert await site.sql.fetchval(_VERSION) == 4


async def test_the_dump_holds_an_unfinished_job_of_every_kind(site):
    await store_as_released(site.sql, with_media_jobs=True)

    assert set(await site.sql.fetchval(_PENDING_KINDS)) == JOB_KINDS


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_its_uploads_are_checked_transcoded_and_deleted(site, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    await store_as_released(site.sql, with_media_jobs=True)
    with running_seaweed(tmp_path) as seaweed, closing(seaweed.client()) as s3:
        settings = seaweed.settings() | SETTINGS | {"cdn_url": CDN_URL}
        bucket = settings["s3_bucket"]
        for key, content in KEPT["bucket"].items():
            s3.put_object(Bucket=bucket, Key=key, Body=base64.b64decode(content))

        async with site.serving(**settings) as api:
            await finish_jobs(api)
            shown = [(await get(api, it)).post.attachments[0] for it in ("photo", "video")]

        keys = {it["Key"] for it in s3.list_objects_v2(Bucket=bucket)["Contents"]}
    for attachment in shown:
        assert attachment.state == pb.UPLOAD_STATE_READY
        urls = attachment.url, attachment.thumbnail_url
        assert {url.removeprefix(f"{CDN_URL}/") for url in urls} <= keys
    discarded = f"incoming/{KEPT['discarded_upload_id']}"
    assert discarded in KEPT["bucket"] and discarded not in keys
