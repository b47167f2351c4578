"""The Lua writers keep a segment's promise: everything from its floor up."""

import random

import pytest

from fanfold_server.infra.redis.values import new_lease
from fanfold_server.timelines import outboxes
from fanfold_server.timelines.segments import ENTRY, floor_of, pack_segment
from fanfold_server.timelines.timelines import Claim

# Neighbours here differ only in bits that a double drops, and cross a 32-bit boundary.
POSITIONS = [(0x1A2B3C4D << 32) - 30 + step for step in range(60)]


@pytest.fixture(params=["zset", "packed"])
def layout(request):
    return request.param


@pytest.fixture
def start(site, layout):
    async def timelines(**settings):
        return (await site.start(timeline_layout=layout, **settings)).parts.caches.timelines

    return timelines


def segment_of(positions, floor=0):
    return pack_segment([(position, 7, 0) for position in sorted(positions, reverse=True)], floor)


async def head(timelines, depth):
    found, _ = await timelines.read([("reader", depth)])
    return found["reader", depth]


def assert_whole_above_its_floor(segment, written, cap):
    held = [position for position, _, _ in ENTRY.iter_unpack(segment[8:])]
    floor = floor_of(segment)
    above = sorted((position for position in written if position >= floor), reverse=True)
    assert [position for position in held if position >= floor] == above
    assert min(len(written), cap - cap // 16) <= len(above) and len(held) <= cap


@pytest.mark.parametrize("cap", [2, 16, 100])
async def test_a_timeline_takes_late_and_repeated_pushes(start, cap):
    timelines = await start(timeline_cap=cap)
    lease, written = new_lease(), set()
    await timelines.claim("reader", lease, 15)
    await timelines.complete("reader", lease, segment_of([]))

    for position in random.Random(cap).choices(POSITIONS, k=150):
        await timelines.add([(["reader"], segment_of([position]))])
        written.add(position)
        assert_whole_above_its_floor(await timelines.peek("reader"), written, cap)


@pytest.mark.parametrize("cap", [1, 8, 100])
async def test_an_outbox_takes_late_and_repeated_entries(site, api, cap):
    written = set()
    await site.redis.set("outbox", segment_of([]), ex=600)

    for position in random.Random(cap).choices(POSITIONS, k=150):
        await api.parts.caches.redis.run(
            outboxes._INSERT, [b"outbox"], cap, segment_of([position])[8:]
        )
        written.add(position)
        assert_whole_above_its_floor(await site.redis.get("outbox"), written, cap)

    assert await site.redis.ttl("outbox") > 0


async def test_a_building_timeline_is_unreadable_but_keeps_its_pushes(start):
    timelines, lease = await start(), new_lease()
    assert await timelines.claim("reader", lease, 15) is Claim.TAKEN
    assert await timelines.claim("reader", new_lease(), 15) is Claim.HELD_BY_ANOTHER

    await timelines.add([(["reader"], segment_of([30]))])
    assert await timelines.read([("reader", 10)]) == ({}, {("reader", 10)})
    assert await timelines.peek("reader") is None
    assert not await timelines.complete("reader", new_lease(), segment_of([]))
    assert await timelines.complete("reader", lease, segment_of([20, 10], floor=5))

    assert (await head(timelines, 10)).segment == segment_of([30, 20, 10], floor=5)
    assert (await head(timelines, 1)).floor == 5
    assert await timelines.claim("reader", new_lease(), 15) is Claim.READY


async def test_a_lease_that_outlasts_any_rebuild_is_dropped_by_a_read(start):
    timelines = await start()
    await timelines.claim("reader", new_lease(), 86_400)

    assert await timelines.read([("reader", 10)]) == ({}, {("reader", 10)})
    assert await timelines.claim("reader", new_lease(), 15) is Claim.TAKEN


async def test_the_largest_timeline_fits_luas_stack(start):
    timelines, lease = await start(timeline_cap=10_000), new_lease()
    await timelines.claim("reader", lease, 15)

    await timelines.complete("reader", lease, segment_of(range(1, 10_001)))

    assert (await head(timelines, 0)).segment == segment_of(range(1, 10_001))


@pytest.mark.parametrize("seed", range(4))
async def test_a_timeline_takes_backfills_among_its_pushes_and_reads_to_any_depth(
    site, start, seed
):
    timelines, lease, chance = await start(timeline_cap=48), new_lease(), random.Random(seed)
    await timelines.claim("reader", lease, 15)
    await timelines.complete("reader", lease, segment_of([]))
    written, highest_floor = set(), 0

    for _ in range(60):
        some = chance.sample(POSITIONS, chance.choice([0, 1, 1, 1, 5]))
        floor = chance.choice([0] * 9 + POSITIONS[:3])
        await timelines.add([(["reader"], segment_of(some, floor))])
        written, highest_floor = written | set(some), max(highest_floor, floor)
        depth = chance.choice([0, 1, 7, 100])
        source = await head(timelines, depth)

        floor = floor_of(source.segment)
        held = [at for at, _, _ in ENTRY.iter_unpack(source.segment[8:])]
        expected = sorted((at for at in written if at >= floor), reverse=True)
        assert [at for at in held if at >= floor] == expected
        assert floor >= source.floor >= highest_floor
        assert len(held) >= depth > 0 or floor == source.floor

    assert await site.redis.ttl((await site.redis.keys("*timeline*"))[0]) > 86_400


async def test_a_packed_timeline_takes_20_bytes_an_entry_at_most_while_pushes_go_on(site):
    api = await site.start(timeline_layout="packed")
    timelines = api.parts.caches.timelines
    await api.home("reader")

    for position in range(1, 1_100):
        await timelines.add([(["reader"], segment_of([position]))])
        if position > 800 and position % 7 == 0:
            entries = len(await timelines.peek("reader")) // ENTRY.size
            assert await site.redis.memory_usage(api.keys.timeline("reader")) <= 20 * entries
