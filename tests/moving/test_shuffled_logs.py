"""A change log with versions leads to the feeds that its writes led to when they were made."""

import asyncio
import os
from random import Random

import pytest

from tests.moving.histories import USERS, everything_seen, live_through, replay

_SEEDS = int(os.environ.get("LOG_SEEDS", "4"))


def shuffled_and_repeated(log, seed):
    random = Random(seed)
    mixed = log + random.choices(log, k=len(log) // 2)
    random.shuffle(mixed)
    return mixed


async def keep_reading(api):
    """Live timelines must take in each change, where cold ones would be built at the end."""
    while True:
        for user in USERS:
            await api.home(user)
            await api.profile(user, viewer_id=user)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(it, marks=pytest.mark.extended) for it in range(1, _SEEDS))]
)
async def test_a_shuffled_repeated_log_gives_the_same_feeds_as_the_ordered_one(site, seed):
    settings = {"celebrity_threshold": 3, "postgres_connections": 4}
    original = await site.start(**settings)
    log = await live_through(original, seed, steps=300 if seed else 150)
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
