"""A change log with versions leads to the feeds that its writes led to when they were made."""

import asyncio
import os
from contextlib import suppress

import grpc
import pytest

from tests.support.histories import (
    FEED_IDS,
    KINDS_WITH_FEEDS,
    USERS,
    export,
    feeds_seen,
    live_through,
    replay,
    restore,
    shuffled_and_repeated,
    snapshot,
)

_SEEDS = int(os.environ.get("LOG_SEEDS", "4"))


async def keep_reading(api):
    """Live timelines must take in each change, where cold ones would be built at the end."""
    while True:
        for user in USERS:
            await api.home(user)
            await api.profile(user, viewer_id=user)
            for feed_id in FEED_IDS:
                with suppress(grpc.aio.AioRpcError):
                    await api.call("GetFeed", feed_id=feed_id, viewer_id=user)


def differences(seen, expected):
    return {key: (seen[key], expected[key]) for key in expected if seen[key] != expected[key]}


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(_SEEDS))
async def test_a_shuffled_repeated_log_gives_the_same_feeds_as_the_ordered_one(site, seed):
    settings = {"celebrity_threshold": 3, "postgres_connections": 4}
    original = await site.start(**settings)
    log = await live_through(original, seed, range(450 if seed else 150), with_feeds=seed > 0)
    expected = await feeds_seen(original)
    assert sum(len(expected["home", user]) for user in USERS) > 20

    ordered = await site.start_another(**settings)
    await replay(ordered, log)
    assert not differences(await feeds_seen(ordered), expected)

    shuffled, mixed = await site.start_another(**settings), shuffled_and_repeated(log, seed)
    reading = asyncio.create_task(keep_reading(shuffled))
    try:
        await asyncio.gather(*(replay(shuffled, mixed[part::3]) for part in range(3)))
    finally:
        reading.cancel()
    assert not differences(await feeds_seen(shuffled), expected)
    assert (await shuffled.call("GetStatus")).held_writes == 0


@pytest.mark.extended
@pytest.mark.parametrize("overlap", [0, 40])
@pytest.mark.parametrize("seed", range(_SEEDS // 2))
async def test_a_snapshot_and_then_a_shuffled_log_give_the_same_feeds(site, api, seed, overlap):
    earlier = await live_through(api, seed, range(200), with_feeds=True)
    await api.call("WaitForFanout")
    moved = await site.start_another(celebrity_threshold=3)
    for kind in KINDS_WITH_FEEDS:
        await moved.call("ImportRecords", records={kind: await export(api, kind)})
    log = await live_through(api, -seed - 1, range(200, 320), after=earlier, with_feeds=True)

    await replay(moved, shuffled_and_repeated(log[len(earlier) - overlap :], seed))

    assert not differences(await feeds_seen(moved), await feeds_seen(api))


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(_SEEDS // 2))
async def test_a_replay_can_move_to_another_server_half_way(site, api, seed):
    log = await live_through(api, seed, range(400), with_feeds=True)
    first, second = await site.start_another(), await site.start_another()
    mixed = shuffled_and_repeated(log, seed)
    await replay(first, mixed[: len(mixed) // 2])
    await first.call("WaitForFanout")

    batches = await snapshot(first)
    assert "feed::" not in str(batches)
    assert await restore(second, batches) == []
    assert not differences(await feeds_seen(second), await feeds_seen(first))
    await replay(second, mixed[len(mixed) // 2 :])

    assert not differences(await feeds_seen(second), await feeds_seen(api))
