"""Importing and exporting users' payloads."""

from tests.support.histories import restore, snapshot
from tests.transfer.records import load, tally

USERS = "imported", "live", "logged"


async def payloads(api):
    await api.call("WaitForFanout")
    return [it.user.payload for it in (await api.call("BatchGetUsers", user_ids=USERS)).results]


def users(payload, **fields):
    return [{"user_id": it, "payload": payload} | fields for it in USERS]


async def test_an_import_corrects_a_payload_and_undoes_no_live_write_even_after_a_move(site, api):
    assert tally(await load(api, users=users(b"first"))) == (3, 0, {})
    assert tally(await load(api, users=users(b"first") + users(None))) == (0, 6, {})
    assert await payloads(api) == [b"first"] * 3
    await api.call("UpdateUser", user_id="live", payload=b"")
    await api.call("UpdateUser", user_id="logged", payload=b"five", source_version=5)
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api)) == []

    for server in (api, moved):
        assert tally(await load(server, users=users(b"second"))) == (1, 1, {1: "NEWER_WRITE"})
        await server.call("UpdateUser", user_id="logged", payload=b"four", source_version=4)
        assert await payloads(server) == [b"second", b"", b"five"]

    assert tally(await load(api, users=users(b"second", private=True))) == (3, 0, {})
    assert await payloads(api) == [b"second", b"", b"five"]
    await load(api, {"overwrite": True}, users=users(b"third"))
    assert await payloads(api) == [b"third"] * 3


async def test_large_payloads_fit_an_export_and_one_too_large_leaves_nobody_public(api):
    records = [{"user_id": f"user-{n}", "payload": b"x" * 8192} for n in range(600)]
    records[0] |= {"payload": b"x" * 8193, "private": True}

    assert tally(await load(api, users=records)) == (599, 0, {0: "INVALID_FIELD"})
    await api.call("DeleteUser", user_id="user-1")

    batches = await snapshot(api)
    exported = {it.user_id: it for batch in batches for it in batch.users}
    assert max(it.ByteSize() for it in batches) < 4 << 20
    assert exported["user-0"].private
    assert sum(len(it.payload) for it in exported.values()) == 598 * 8192


async def test_a_later_snapshot_takes_away_a_payload_that_has_been_cleared(site, api):
    await load(api, users=users(b"first"))
    moved = await site.start_another()
    await restore(moved, await snapshot(api))
    await api.call("UpdateUser", user_id="live", payload=b"")

    assert await restore(moved, await snapshot(api)) == []

    assert await payloads(moved) == [b"first", b"", b"first"]
