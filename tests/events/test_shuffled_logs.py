"""A change log with versions leads to the feeds that its writes led to when they were made."""

import asyncio
import os

import pytest

from tests.support.histories import (
    KINDS,
    USERS,
    everything_seen,
    export,
    live_through,
    replay,
    shuffled_and_repeated,
)

_SEEDS = int(os.environ.get("LOG_SEEDS", "4"))


async def keep_reading(api):
    """Live timelines must take in each change, where cold ones would be built at the end."""
    while True:
        for user in USERS:
            await api.home(user)
            await api.profile(user, viewer_id=user)


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(_SEEDS))
async def test_a_shuffled_repeated_log_gives_the_same_feeds_as_the_ordered_one(site, seed):
    settings = {"celebrity_threshold": 3, "postgres_connections": 4}
    original = await site.start(**settings)
    log = await live_through(original, seed, range(300 if seed else 150))
    expected = await everything_seen(original)
    assert sum(len(expected["home", user]) for user in USERS) > 20

    ordered = await site.start_another(**settings)
    await replay(ordered, log)
    assert await everything_seen(ordered) == expected

    shuffled, mixed = await site.start_another(**settings), shuffled_and_repeated(log, seed)
    reading = asyncio.create_task(keep_reading(shuffled))
    try:
        await asyncio.gather(*(replay(shuffled, mixed[part::3]) for part in range(3)))
    finally:
        reading.cancel()
    assert await everything_seen(shuffled) == expected
    assert (await shuffled.call("GetStatus")).held_writes == 0


@pytest.mark.extended
@pytest.mark.parametrize("overlap", [0, 40])
@pytest.mark.parametrize("seed", range(_SEEDS // 2))
async def test_a_snapshot_and_then_a_shuffled_log_give_the_same_feeds(site, api, seed, overlap):
    earlier = await live_through(api, seed, range(150))
    await api.call("WaitForFanout")
    moved = await site.start_another(celebrity_threshold=3)
    for kind in KINDS:
        await moved.call("ImportRecords", records={kind: await export(api, kind)})
    log = await live_through(api, -seed - 1, range(150, 250), after=earlier)

    await replay(moved, shuffled_and_repeated(log[len(earlier) - overlap :], seed))

    assert await everything_seen(moved) == await everything_seen(api)
