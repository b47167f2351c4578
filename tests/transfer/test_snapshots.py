"""ExportSnapshot, and the writes that are deferred."""

import asyncio

import grpc
import pytest

from fanfold import AsyncClient
from fanfold.v1 import admin_pb2 as pb
from fanfold_server.app import janitor
from tests.support.histories import (
    everything_seen,
    export,
    live_through,
    replay,
    restore,
    shuffled_and_repeated,
    snapshot,
    write,
)
from tests.support.site import refusal
from tests.support.waiting import eventually
from tests.transfer.records import load, pair, post, tally

# A snapshot keeps a lock on each table that it has read.
_OPEN_SNAPSHOTS = "SELECT count(*) FROM pg_locks WHERE relation = 'fanfold.hides'::regclass"
EARLY = [
    write("create_post", 2, author_id="fan", post_id="re", text="Yum", reply_to_post_id="rye"),
    write("react", 3, user_id="fan", post_id="rye", kind="wow"),
    write("unreact", 4, user_id="critic", post_id="rye"),
    write("undo_repost", 5, user_id="fan", post_id="rye"),
    write(
        "edit_post",
        6,
        author_id="bakery",
        post_id="rye",
        text="Edited",
        update_mask={"paths": ["text"]},
    ),
    write("set_features", 7, post_id="rye", features={"crust": 0.5}),
]


def by_version(writes):
    return sorted(writes, key=lambda it: getattr(it, it.WhichOneof("request")).source_version)


async def test_a_write_during_an_export_is_in_none_of_its_kinds(site, api):
    await api.react("reader", await api.post("bakery", "rye"))
    await api.settle()
    before = await snapshot(api)

    async with site.tables_locked("follow_requests"):
        exporting = asyncio.ensure_future(snapshot(api))
        await site.someone_waits_for_a_lock()
        await api.react("newcomer", await api.post("mill", "flour"))
        await api.delete("bakery", "rye")

    assert await exporting == before != await snapshot(api)


async def test_an_unfollow_outlasts_a_move_and_a_replay_of_the_follow_before_it(site, api):
    await api.unfollow("reader", "bakery", source_version=6)
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api)) == []

    await moved.follow("reader", "bakery", source_version=5)

    assert await export(moved, "follows") == []


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(3))
async def test_a_move_halfway_through_a_shuffled_log_changes_nothing(site, api, seed):
    log = shuffled_and_repeated(await live_through(api, seed, range(250 if seed else 100)), seed)
    first, second = [await site.start_another(celebrity_threshold=3) for _ in range(2)]
    await replay(first, log[: len(log) // 2])
    await first.call("WaitForFanout")
    batches = await snapshot(first)
    assert any(it.deferred_writes for it in batches)

    assert await restore(second, batches) == []
    for batch in batches:
        assert (await second.call("ImportRecords", records=batch)).loaded == 0
    await replay(second, log[len(log) // 2 :])

    assert await everything_seen(second) == await everything_seen(api)


async def test_a_follow_outlasts_a_move_while_the_unblock_before_it_is_still_to_come(site, api):
    await api.relate("Block", "bakery", "reader", source_version=1)
    await api.follow("reader", "bakery", source_version=3)
    moved, batches = await site.start_another(), await snapshot(api)
    assert await restore(moved, batches) == []

    await moved.relate("Unblock", "bakery", "reader", source_version=2)

    assert [it.user_id for it in await export(moved, "follows")] == ["reader"]


@pytest.mark.parametrize("overwrite", [False, True])
async def test_a_snapshot_brings_no_follow_across_a_live_block(site, api, overwrite):
    await api.follow("reader", "bakery", source_version=3)
    moved = await site.start_another()
    await moved.relate("Block", "bakery", "reader")

    refused = await restore(moved, await snapshot(api), overwrite=overwrite)

    assert refused == ["BLOCKED", "CONFLICT"]
    assert await export(moved, "follows") == []


async def test_a_version_is_not_taken_ahead_of_its_write(site, api):
    behind = await site.start_another()
    for server in (api, behind):
        await server.follow("reader", "bakery", source_version=5)
    await api.unfollow("reader", "bakery", source_version=6)

    assert await restore(behind, await snapshot(api)) == ["CONFLICT"]

    await behind.unfollow("reader", "bakery", source_version=6)
    assert await export(behind, "follows") == []


async def test_features_and_seen_posts_move_and_rank_as_before(site, api):
    await api.follow("reader", "bakery")
    for post_id in ("older", "seen"):
        await api.post("bakery", post_id)
    await api.call("SetFeatures", user_id="reader", features={"age": 0.1})
    await api.call("SetFeatures", post_id="seen", features={"crust": 2})
    seen = [{"post_id": "seen", "dwell": {"seconds": 3}}]
    await api.call("RecordImpressions", user_id="reader", impressions=seen)
    moved, ranked = await site.start_another(), {"order": "FEED_ORDER_RANKED"}
    batches = await snapshot(api)
    await restore(moved, batches[:3])
    await moved.call("WaitForFanout")
    assert await moved.scroll("reader", **ranked) == ["seen", "older"]

    assert await restore(moved, batches) == []
    await moved.call("WaitForFanout")

    assert await moved.call("ExportImpressions") == await api.call("ExportImpressions")
    assert await moved.scroll("reader", **ranked) == ["older", "seen"]
    await api.call("SetFeatures", user_id="reader", features={"age": 0.2})
    assert await restore(api, batches) == ["CONFLICT"]


async def test_a_bad_record_of_the_kinds_that_an_export_makes_is_refused_alone(api):
    follow = pair("reader", "bakery", kind="follow")
    bad = {
        "features": [{}, {"user_id": "a", "post_id": "b"}, {"user_id": "a", "features": {"": 1}}],
        "seen_posts": [{"user_id": "reader", "post_id": "rye"}],
        "versions": [
            follow,
            follow | {"kind": "hug"},
            follow | {"steps": [{"action": "hug"}]},
            follow | {"steps": [{"action": "end"}] * 2},
            follow | {"steps": [{"action": "found", "value": 9}]},
            {"user_id": "bakery", "kind": "text", "post_id": "rye", "write_time": {"seconds": 9}},
        ],
        "deferred_writes": [
            {},
            {"write": write("delete_user", 1, user_id="reader")},
            {"write": {"react": {"user_id": "reader", "post_id": "rye"}}},
            {"write": write("react", 1, user_id="\0", post_id="rye")},
        ],
    }
    for kind, records in bad.items():
        refused = dict.fromkeys(range(len(records)), "INVALID_FIELD")
        assert tally(await load(api, **{kind: records})) == (0, 0, refused)


async def test_a_reader_that_stops_or_goes_away_frees_its_snapshot(site):
    api = await site.start(slow_watcher_seconds=2)
    await load(api, posts=[post("rye")])
    await site.sql.execute(
        """INSERT INTO fanfold.posts (position, author, pulled, post_id, text)
           SELECT position + n, author, false, n::text, repeat('a', 16000)
           FROM fanfold.posts, generate_series(1, 600) AS n"""
    )

    async def open_snapshots_are(count):
        return await site.sql.fetchval(_OPEN_SNAPSHOTS) == count

    # With no window to grow into, the server soon has to wait for the reader.
    options = [("grpc.http2.bdp_probe", 0)]
    async with grpc.aio.insecure_channel(api.parts.address, options) as channel:
        stub = type(api.admin)(channel)
        stalled, vanished = (stub.ExportSnapshot(pb.ExportSnapshotRequest()) for _ in range(2))
        await asyncio.gather(stalled.read(), vanished.read())
        third = await refusal(stub.ExportSnapshot(pb.ExportSnapshotRequest()).read())
        await eventually(lambda: open_snapshots_are(2))
        vanished.cancel()
        await eventually(lambda: open_snapshots_are(0))

        async def the_rest():
            while await stalled.read() is not grpc.aio.EOF:
                pass

        assert "2 exports already" in third.details()
        assert "stopped reading" in (await refusal(the_rest())).details()

    batches = await snapshot(api, kinds=[pb.RECORD_KIND_POSTS])
    assert sum(len(it.posts) for it in batches) == 601
    assert max(it.ByteSize() for it in batches) < 4 << 20


async def test_deferred_writes_are_listed_as_they_were_sent_and_move(site, api):
    await replay(api, EARLY)

    async with AsyncClient(api.parts.address) as client:
        listed = [it async for it in client.iter_deferred_writes(page_size=2)]

    assert by_version(it.write for it in listed) == EARLY
    assert {it.awaited_post_id for it in listed} == {"rye"}
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api)) == []
    await moved.post("bakery", "rye", source_version=1)
    await moved.call("WaitForFanout")
    rye = (await moved.call("GetPost", post_id="rye")).post
    assert (rye.text, rye.counts.replies, rye.counts.reactions) == ("Edited", 1, 1)


async def test_a_deferred_write_is_dropped_once_it_is_old_unless_its_post_has_come(site):
    api = await site.start(run_workers=False)
    undone = write("create_post", 1, author_id="fan", post_id="shared", repost_of_post_id="rye")
    fresh = write("react", 8, user_id="newcomer", post_id="rye")
    await replay(api, [*EARLY, undone, fresh, write("react", 9, user_id="fan", post_id="come")])
    await api.post("bakery", "come")
    age = "UPDATE fanfold.held_writes SET hold_ms = hold_ms - $1 * 864e5 WHERE version <> 1"
    await site.sql.execute(age, 29)
    await site.sql.execute(age + " AND version <> 8", 2)

    await janitor.sweep(api.parts.caches.database, site.settings())

    left = by_version(it.write for it in (await api.call("ListDeferredWrites")).writes)
    assert [it.react.source_version for it in left] == [8, 9]
